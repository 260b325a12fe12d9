import os
import shutil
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
from recarena.evaluation.metrics import measure_users
from recarena.execution.fitting import epochs
from recarena.recipes import Recipe
from recarena.registry import Registry
from recarena.store.fingerprints.data import DataKeys
from recarena.suite.choices import named_metric
from recarena.suite.file import SuiteFile
from recarena.suite.preparing import experiment_of

ROOT = Path(__file__).parents[1]
BENCH = shutil.which("bench", path=Path(sys.executable).parent)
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


def experiment(dataset, **settings):
    file = SuiteFile({"dataset": dataset, "models": ["pop"], **settings})
    with file.placing_mistakes():
        return experiment_of(file.suite(), REGISTRY)


def told(data):
    """What the board says of an experiment."""
    return " ".join(data.describe())


def identity(data):
    return DataKeys.of(data).identity


def stage_keys(data):
    return DataKeys.of(data).folds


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


def fitted(name, data, seed=0, **params):
    model = make(name, **params)
    context = Context(seed=seed, task=data.protocol.task.name)
    list(epochs(model, data.folds[0].tuning.known, context))
    return model


def per_user(model, data, metrics, candidates=None):
    """The test's results for each user, by the metric's name."""
    task, fold = data.protocol.task, data.folds[0]
    metrics = [named_metric(metric, task, REGISTRY) for metric in metrics]
    depth = max(named.metric.k for named in metrics)
    candidates = candidates or data.protocol.candidate_names[0]
    predictions = task.predict(model, fold.tuning.known, fold.testing, candidates, depth, True)
    return measure_users(task, metrics, predictions, fold.testing.cases, fold.tuning.known)


def figures(model, data, *metrics, candidates=None):
    results = per_user(model, data, metrics, candidates).values()
    infos = [named_metric(metric, data.protocol.task, REGISTRY).info for metric in metrics]
    return [info.figure(values) for info, values in zip(infos, results, strict=True)]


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


def with_random_weights(model, train, spread):
    """A network ready to score, whose biases and norms are no longer plain zeros and ones."""
    import torch  # most tests need none

    model.prepare(train, Context())
    model.network.eval()
    with torch.no_grad():
        for weight in model.network.parameters():
            weight.add_(spread * torch.randn_like(weight))
    return model
