"""One epoch, and one pass of scoring, for a model of each family."""

import pytest
from helpers import make, per_user

from recarena import Context
from recarena.execution import machine
from recarena.execution.fitting import epochs
from recarena_plugins.baselines.ridge import MOST_DENSE_ITEMS

RANKING = [
    "ease",
    "ials",
    "itemknn",
    "slist",
    "kclique",
    "bpr",
    "neumf",
    "sasrec",
    "gru4rec",
    "multivae",
]
RATING = ["svd", "xgboost", "dual_dnn"]
TASK_OF = dict.fromkeys(RANKING, "ranking") | dict.fromkeys(RATING, "rating")

_fitted = {}  # by `test_epoch`, to spare `test_scoring` the same fit


@pytest.fixture
def experiment(experiment_for, name):
    experiment = experiment_for(TASK_OF[name])
    train = experiment.folds[0].tuning.known
    if name == "kclique" and not len(train.user_features):
        pytest.skip("the users have no attributes")
    if name == "ease" and train.n_items > MOST_DENSE_ITEMS:
        pytest.skip("it takes minutes, so `make bench-scale` has it")
    return experiment


def first_epoch(model, experiment):
    context = Context(task=experiment.protocol.task.name, threads=machine.cores())
    next(epochs(model, experiment.folds[0].tuning.known, context))
    return model


@pytest.mark.parametrize("name", TASK_OF)
def test_epoch(benchmark, experiment, dataset, name):
    _fitted[name, dataset] = benchmark.pedantic(first_epoch, [make(name), experiment], rounds=1)


@pytest.mark.parametrize("name", TASK_OF)
def test_scoring(benchmark, experiment, dataset, name):
    model = _fitted.pop((name, dataset), None) or first_epoch(make(name), experiment)
    metrics = [experiment.protocol.main_metric.name]
    benchmark.pedantic(per_user, [model, experiment, metrics], rounds=1)
