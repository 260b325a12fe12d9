"""The test's lists of 100 from the whole catalogue, with the model's own scoring."""

import pytest
from helpers import fitted

from recarena.evaluation.lists import top_lists


def rank_all(benchmark, model, experiment):
    stage = experiment.folds[0].testing
    benchmark.pedantic(top_lists, [model, stage.cases, None, stage.known.n_items, 100], rounds=1)


@pytest.mark.parametrize("name", ["pop", "itemknn", "ials"])
def test_full_ranking(benchmark, experiment_for, name):
    experiment = experiment_for("ranking")
    rank_all(benchmark, fitted(name, experiment), experiment)


def test_full_ranking_of_tied_scores(benchmark, experiment_for):
    experiment = experiment_for("ranking")
    model = fitted("pop", experiment)
    model.counts[:] = 1
    rank_all(benchmark, model, experiment)


@pytest.mark.parametrize("name", ["neumf", "cfn", "transformer_kmeans"])
@pytest.mark.parametrize("dataset", ["ml-100k", "ml-1m"])
def test_full_ranking_with_a_pass_for_each_pair(benchmark, experiment_for, dataset, name):
    experiment = experiment_for("ranking")
    rank_all(benchmark, fitted(name, experiment, epochs=1), experiment)
