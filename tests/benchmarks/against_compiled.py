"""`make peers-compiled`: core-seconds to the same Recall@20 as irspack, rusket and implicit.

    python tests/benchmarks/against_compiled.py PEER_PYTHON [DATASET ...]

Both sides get the same split and one core, rank all items, and fit their last model on the
training and validation rows.
"""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from commands import BENCH, ONE_CORE, bench, measured, write_suite

RANDOM = {"split": {"method": "random", "valid": 0.1, "test": 0.2}}
SPLITS = {"ml-1m": RANDOM, "gowalla": {}, "amazon-toys": RANDOM}
TUNED = {
    "ml-1m": ["ials", "itemknn", "ease"],
    "gowalla": ["ials", "itemknn"],
    "amazon-toys": ["ials", "itemknn"],
}
PEERS_OF = {
    "ials": ["irspack_als", "rusket_als", "implicit_als"],
    "bpr": ["rusket_bpr", "implicit_bpr"],
}
EPOCHS = (2, 3, 4, 6, 8, 12, 16, 24)
NEAR = 0.995  # the share of a figure that counts as reaching it


@dataclass(frozen=True)
class Result:
    figure: float
    seconds: float

    def __str__(self):
        return f"{self.figure:.4f} in {self.seconds:.2f} s"


@dataclass(frozen=True)
class Contests:
    dataset: str
    peer_python: Path
    folder: Path

    def suite(self, model, **settings):
        protocol = {"candidates": "full", "metrics": "recall@20", "refit": True} | SPLITS[
            self.dataset
        ]
        return write_suite(
            self.folder, dataset=self.dataset, models=[model], **protocol, **settings
        )

    def ours(self, model, **settings):
        """The board's row, and the core-seconds of the whole command."""
        with TemporaryDirectory() as out:
            cost = measured(BENCH, "run", self.suite(model, **settings), "--out", out)
            return pd.read_csv(f"{out}/leaderboard.csv").iloc[0], cost.core_seconds

    def theirs(self, name):
        """The peer's reports, and the core-seconds of the whole command."""
        script = Path(__file__).resolve().with_name("peers") / "compiled.py"
        cost = measured(self.peer_python, script, name, self.folder)
        reports = re.findall(r'\{"figure".*\}', cost.output)  # among irspack's progress bars
        return [json.loads(report) for report in reports], cost.core_seconds

    def tuning(self, model):
        """20 trials, from the file to the test figure."""
        row, seconds = self.ours(model, tuning=20)
        self.tell(f"tuning {model}", Result(row["recall@20"], seconds))
        (report,), seconds = self.theirs(f"tune_{model}")
        self.tell(f"irspack's tuning of {model}", Result(report["figure"], seconds))

    def fitting(self, model):
        """Each peer's shortest fit that comes near its best figure, and ours to the highest."""
        level = 0
        for name in PEERS_OF[model]:
            reports, _ = self.theirs(name)
            best = max(report["figure"] for report in reports)
            first = next(report for report in reports if report["figure"] >= NEAR * best)
            self.tell(name, Result(first["figure"], first["seconds"]))
            level = max(level, NEAR * best)
        for epochs in EPOCHS:
            row, _ = self.ours({"model": model, "params": {"epochs": epochs}})
            self.tell(f"{model}, {epochs} epochs", Result(row["recall@20"], row["fit_seconds"]))
            if row["recall@20"] >= level:
                break

    def tell(self, who, result):
        print(f"{self.dataset}, {who}: {result}", flush=True)

    def hold_all(self):
        bench("split", self.suite("pop"), "--out", self.folder)
        for model in PEERS_OF:
            self.fitting(model)
        for model in TUNED[self.dataset]:
            self.tuning(model)


if __name__ == "__main__":
    os.environ |= ONE_CORE
    for dataset in sys.argv[2:] or SPLITS:
        with TemporaryDirectory() as folder:
            Contests(dataset, Path(sys.argv[1]).absolute(), Path(folder)).hold_all()
