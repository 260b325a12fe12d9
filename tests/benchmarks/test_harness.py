"""The harness's steps, apart from any model."""

import numpy as np
import pytest
from helpers import REGISTRY, per_user

from recarena import Model
from recarena.evaluation.statistics import Sample, compare_all
from recarena.protocol.negatives import sample_negatives
from recarena.protocol.splits import split_rows
from recarena.recipes import Recipe
from recarena.suite.preparing import dataset_of
from recarena.suite.schema import Suite


class Ready(Model):
    """Its scores cost nothing."""

    def fit(self, train, context):
        self.scores = np.random.default_rng(0).random((1024, train.n_items), np.float32)

    def score(self, queries, items):
        return self.scores[: len(items), : items.shape[1]]

    def score_all(self, queries):
        return self.scores[: len(queries)]


def test_reading(benchmark, dataset):
    suite = Suite(dataset=dataset, models=["pop"])
    benchmark.pedantic(dataset_of, [suite, REGISTRY], rounds=3)


@pytest.mark.parametrize("task", ["ranking", "rating"])
def test_splitting(benchmark, experiment_for, task):
    experiment = experiment_for(task)
    benchmark.pedantic(split_rows, [experiment.dataset, experiment.protocol], rounds=3)


@pytest.mark.parametrize("name", ["uniform", "popular"])
def test_sampling(benchmark, experiment_for, name):
    fold = experiment_for("ranking").folds[0]
    sampler = Recipe(REGISTRY.samplers.find(name).spec.target, {"size": 100}).make()
    arguments = [sampler, name, fold.testing.cases, fold.tuning.known]
    benchmark.pedantic(sample_negatives, arguments, rounds=3)


@pytest.mark.parametrize("candidates", ["uniform100", "full"])
def test_ranking_and_metrics(benchmark, experiment_for, candidates):
    experiment = experiment_for("ranking")
    model = Ready()
    model.fit(experiment.folds[0].tuning.known, context=None)
    benchmark.pedantic(per_user, [model, experiment, ["hr@10", "ndcg@10"], candidates], rounds=5)


@pytest.mark.parametrize("n_users", [943, 138_000])
def test_statistics_of_twelve_models(benchmark, n_users):
    samples = [Sample(table) for table in np.random.default_rng(0).random((12, 3, n_users))]

    def compare_and_estimate():
        compare_all(samples)
        for sample in samples:
            sample.estimate()

    benchmark.pedantic(compare_and_estimate, rounds=3)
