"""`make peers-neural`: the time to the same quality on MovieLens, beside other libraries.

    python tests/benchmarks/against_neural.py PEER_PYTHON [CONTEST ...]

The peers are RecTools, RecBole and Surprise. Both sides get the same split and
candidates, run one after the other, and may use every core.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from commands import BENCH, bench, measured, write_suite

RANKING = {"candidates": ["uniform100"], "metrics": ["ndcg@10"]}
RATING = {"task": "rating", "split": {"valid": 0.01}, "metrics": ["rmse"]}
ONE_EPOCH = {"epochs": 1, "dropout": 0.0}
ITS_BEST = 1.0  # out of reach, so the peer stops 10 epochs past its best


@dataclass(frozen=True)
class Contest:
    suite: dict
    model: str
    params: dict  # short training that should reach the target, chosen on validation
    target: float  # the test figure at which the peer stops
    variants: tuple = ({}, {"precision": "float32"})
    dataset: str = "ml-1m"


CONTESTS = {
    "rectools_sasrec": Contest(RANKING, "sasrec", ONE_EPOCH, 0.59),
    "recbole_sasrec": Contest(RANKING, "sasrec", ONE_EPOCH, 0.60),
    "recbole_bpr": Contest(RANKING, "bpr", {"epochs": 8}, 0.41),
    "recbole_neumf": Contest(RANKING, "neumf", {"epochs": 4}, 0.41),
    "recbole_multivae": Contest(RANKING, "multivae", {"epochs": 16}, ITS_BEST, dataset="ml-100k"),
    "recbole_lightgcn": Contest(RANKING, "lightgcn", {"epochs": 4}, ITS_BEST, dataset="ml-100k"),
    "recbole_narm": Contest(RANKING, "narm", {"epochs": 4}, ITS_BEST, dataset="ml-100k"),
    "recbole_bert4rec": Contest(RANKING, "bert4rec", {"epochs": 6}, ITS_BEST, dataset="ml-100k"),
    "surprise_svd": Contest(RATING, "svd", {"epochs": 3}, 0, ({},)),
}


def hold(name, peer_python, folder):
    contest = CONTESTS[name]
    for number, variant in enumerate(contest.variants):
        models = [{"model": contest.model, "params": contest.params | variant}]
        suite = write_suite(folder, dataset=contest.dataset, models=models, **contest.suite)
        ours = measured(BENCH, "run", suite, "--out", folder / str(number))
        row = pd.read_csv(folder / str(number) / "leaderboard.csv").iloc[0]
        figure = row[contest.suite["metrics"][0]]
        tell(f"RecArena {contest.model} {variant}", figure, row["fit_seconds"], ours)

    bench("split", suite, "--out", folder)
    script = Path(__file__).resolve().with_name("peers") / "neural.py"
    theirs = measured(peer_python, script, name, folder, str(contest.target), cwd=folder)
    lines = theirs.output.splitlines()
    epochs = [json.loads(line) for line in lines if line.startswith('{"seconds"')]
    best = max(range(len(epochs)), key=lambda number: epochs[number]["figure"])
    for number in sorted({best, len(epochs) - 1}):
        epoch = epochs[number]
        tell(f"{name}, epoch {number + 1}", epoch["figure"], epoch["seconds"], theirs)


def tell(who, figure, seconds, cost):
    shown = "unscored" if figure is None else f"{figure:.4f}"
    total = f"{cost.seconds:.1f} s in all, {cost.megabytes:,.0f} MB"
    print(f"{who}: {shown} after {seconds:.2f} s of training; {total}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or CONTESTS:
        with TemporaryDirectory() as folder:
            hold(name, Path(sys.argv[1]).absolute(), Path(folder))
