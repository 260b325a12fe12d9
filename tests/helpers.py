import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from recarena import Context, Model
from recarena.evaluation.metrics import Metric
from recarena.execution.fitting import epochs
from recarena.protocol.experiment import Arena
from recarena.protocol.tasks import evaluate_ranking, evaluate_rating
from recarena.registry import Registry
from recarena.suite.file import SuiteFile
from recarena.suite.inspection import Recipe

ROOT = Path(__file__).parents[1]
BENCH = str(Path(sys.executable).with_name("bench"))
DATA = os.environ.get("BENCH_DATA")
REGISTRY = Registry()


def needs_data(name):
    return pytest.mark.skipif(
        not (DATA and Path(DATA, name).is_dir()), reason=f"BENCH_DATA holds no {name}"
    )


def random_rows(n_users=60, n_items=50, length=12, seed=0):
    """Distinct items for each user, popular ones more often, with many tied times."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(3, n_items + 3)
    items = [rng.choice(n_items, length, False, chances / chances.sum()) for _ in range(n_users)]
    return pd.DataFrame(
        {
            "user": np.repeat(np.arange(n_users), length).astype(str),
            "item": np.concatenate(items).astype(str),
            "rating": rng.integers(1, 6, n_users * length),
            "time": 978300000 + np.tile(np.arange(length) // 2, n_users) * 86400,
        }
    )


def histories(**of_user):
    """`histories(ann="a b c")`: rows in the order given."""
    rows = [
        (user, item, n) for user, items in of_user.items() for n, item in enumerate(items.split())
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def arena(dataset, **settings):
    return Arena.of(
        SuiteFile({"dataset": dataset, "models": ["pop"], **settings}).suite(), REGISTRY
    )


def with_features(tables):
    return {"path": tables.ratings, "users": tables.users, "items": tables.items}


def listed(dataset, mask=slice(None)):
    """A dataset's rows in original ids, sorted by user and otherwise in its own order."""
    rows = dataset.rows
    columns = (
        dataset.user_ids.names[rows.users],
        dataset.item_ids.names[rows.items],
        rows.ratings,
        rows.times,
    )
    return sorted(
        zip(*(column[mask].tolist() for column in columns), strict=True), key=lambda row: row[0]
    )


def make(name, **params):
    return Recipe(REGISTRY.models.find(name).spec.target, params).make()


def fitted(name, arena, seed=0, **params):
    model = make(name, **params)
    list(epochs(model, arena.folds[0].tuning.known, Context(seed=seed, task=arena.suite.task)))
    return model


def per_user(model, arena, metrics, candidates=None):
    fold = arena.folds[0]
    if arena.suite.task == "rating":
        return evaluate_rating(
            model, fold.tuning.known, fold.testing.holdout, metrics, arena.suite.liked
        )
    candidates = candidates or arena.suite.candidates[0]
    return evaluate_ranking(model, fold.tuning.known, fold.testing.holdout, candidates, metrics)


def figures(model, arena, *metrics, candidates=None):
    return [
        Metric.parse(name).figure(values)
        for name, values in per_user(model, arena, metrics, candidates).items()
    ]


class Scorer(Model):
    """A model from a function."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def fit(self, train, context):
        pass

    def score(self, queries, items):
        return self.function(queries, items)


def write_suite(folder, rows=None, **settings):
    folder.mkdir(exist_ok=True)
    (random_rows() if rows is None else rows).to_csv(folder / "ratings.csv", index=False)
    (folder / "suite.yaml").write_text(
        yaml.safe_dump({"dataset": {"path": "ratings.csv"}, **settings})
    )
    return folder / "suite.yaml"


@dataclass
class Result:
    status: int
    out: str
    err: str


def bench(*arguments, **options):
    """The real command, in a process of its own."""
    done = subprocess.run(
        [BENCH, *map(str, arguments)], capture_output=True, text=True, timeout=280, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def board(folder):
    return pd.read_csv(folder / "leaderboard.csv").set_index("model")


def without_costs(frame):
    return frame.drop(columns=["fit_seconds", "score_seconds", "peak_mb"])
