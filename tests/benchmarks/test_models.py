"""One epoch, and one pass of scoring, for a model of each family."""

from collections.abc import Iterator
from pkgutil import resolve_name

import pytest

from recarena import Context
from recarena.execution import machine
from recarena.protocol.tasks import evaluate_ranking, evaluate_rating
from recarena.registry import Registry

FAMILIES = {
    "ranking": [
        "ease",
        "ials",
        "itemknn",
        "kclique",
        "bpr",
        "neumf",
        "sasrec",
        "gru4rec",
        "multivae",
    ],
    "rating": ["svd", "xgboost", "dual_dnn"],
}
each_family = pytest.mark.parametrize(
    ("task", "name"), [(t, name) for t, names in FAMILIES.items() for name in names]
)
_fitted = {}


def first_epoch(model, train, task):
    epochs = model.fit(train, Context(task=task, threads=machine.cores()))
    if isinstance(epochs, Iterator):
        next(epochs)
    return model


def untrained(name):
    return resolve_name(Registry().models.find(name).spec.target)()


@each_family
def test_epoch(benchmark, arena_of, dataset, task, name):
    arguments = untrained(name), arena_of(task).folds[0].tuning.known, task
    _fitted[name, dataset] = benchmark.pedantic(first_epoch, arguments, rounds=1)


@each_family
def test_scoring(benchmark, arena_of, dataset, task, name):
    stage = arena_of(task).folds[0].tuning
    model = _fitted.pop((name, dataset), None) or first_epoch(untrained(name), stage.known, task)
    if task == "rating":
        benchmark.pedantic(
            evaluate_rating, [model, stage.known, stage.holdout, ["rmse"], 3.5], rounds=1
        )
    else:
        benchmark.pedantic(
            evaluate_ranking,
            [model, stage.known, stage.holdout, "uniform100", ["ndcg@10"], {}],
            rounds=1,
        )
