"""The harness's steps, apart from any model."""

import numpy as np
import pytest

from recarena import Model
from recarena.evaluation.statistics import Sample, compare_all
from recarena.protocol.candidates import CandidateRule
from recarena.protocol.splits import split
from recarena.protocol.tasks import evaluate_ranking
from recarena.reading.loading import load
from recarena.registry import Registry


class Ready(Model):
    """Its scores cost nothing."""

    def fit(self, train, context):
        self.scores = np.random.default_rng(0).random((1024, train.n_items), np.float32)

    def score(self, queries, items):
        return self.scores[: len(items), : items.shape[1]]

    def score_all(self, queries):
        return self.scores[: len(queries)]


def test_reading(benchmark, arena_of):
    suite = arena_of().suite
    benchmark.pedantic(load, [suite.dataset, suite.filters, suite.split, Registry()], rounds=3)


@pytest.mark.parametrize("task", ["ranking", "rating"])
def test_splitting(benchmark, arena_of, task):
    benchmark.pedantic(split, [arena_of(task).dataset, arena_of(task).suite.split], rounds=3)


@pytest.mark.parametrize("name", ["uniform100", "popular100"])
def test_sampling(benchmark, arena_of, name):
    benchmark.pedantic(
        arena_of().folds[0].testing.holdout.with_negatives,
        [name, CandidateRule.parse(name)],
        rounds=3,
    )


@pytest.mark.parametrize("candidates", ["uniform100", "full"])
def test_ranking_and_metrics(benchmark, arena_of, candidates):
    fold, model = arena_of().folds[0], Ready()
    model.fit(train := fold.tuning.known, None)
    arguments = model, train, fold.testing.holdout, candidates, ["hr@10", "ndcg@10"], {}
    benchmark.pedantic(evaluate_ranking, arguments, rounds=5)


@pytest.mark.parametrize("n_users", [943, 138_000])
def test_statistics_of_twelve_models(benchmark, n_users):
    samples = [Sample(table) for table in np.random.default_rng(0).random((12, 3, n_users))]
    benchmark.pedantic(
        lambda: (compare_all(samples), [sample.estimate() for sample in samples]), rounds=3
    )
