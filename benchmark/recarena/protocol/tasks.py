"""The three tasks."""

from collections.abc import Sequence
from typing import ClassVar, cast

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases, Stage
from recarena.api.inputs import Train
from recarena.api.metric import BaseMetric, Lists, Metric, RatingMetric, Ratings, Ratio
from recarena.api.model import Model
from recarena.api.specs import TaskName
from recarena.api.task import Predictions, Task
from recarena.evaluation.lists import ratings_of_targets, top_lists
from recarena.evaluation.scoring import batches, clipped, scores_of

_RATINGS_IN_A_BATCH = 4096


class Ranking(Task):
    """A user gets one list, and all of that user's held-out items count as hits."""

    name: ClassVar[TaskName] = "ranking"
    default_split = "leave_one_out"
    default_metrics = ("hr@10", "ndcg@10")
    predicts = "lists"
    sets_cold_users_apart = True

    def case_starts(self, users: Array) -> Array:
        return np.asarray(np.diff(users, prepend=-1) != 0)

    def predict(
        self,
        model: Model,
        train: Train,
        stage: Stage,
        candidate_set: str,
        depth: int,
        with_ratings: bool,
    ) -> Predictions:
        candidates = stage.candidates.get(candidate_set)
        items, scores = top_lists(model, stage.cases, candidates, train.n_items, depth)
        ratings = ratings_of_targets(model, stage.cases, items, train) if with_ratings else None
        return Predictions(items, scores, ratings)

    def measure(
        self, metrics: Sequence[BaseMetric], predictions: Predictions, cases: Cases, train: Train
    ) -> list[Array | Ratio]:
        lists = {}  # by k, so that metrics share the search for hits
        for k in {metric.k for metric in metrics}:
            items = predictions.items[:, : min(k, train.n_items)].astype(np.int64)
            lists[k] = Lists(items, cases, predictions.ratings)
        return [cast(Metric, metric).measure(lists[metric.k], train) for metric in metrics]


class ColdStart(Ranking):
    """Ranking for held-out users, who are known only by their attributes."""

    name = "cold_start"
    default_split = "users"
    default_metrics = ("precision@10", "ndcg@10")
    sets_cold_users_apart = False


class Rating(Task):
    """Each held-out row is a case, whose rating the model predicts."""

    name = "rating"
    default_split = "random"
    default_metrics = ("rmse", "mae")
    needs = ("ratings",)
    predicts = "ratings"
    least_gain = 0.001  # good and poor errors are only a few percent apart

    @property
    def identity(self) -> str:
        return f"rating, liked from {self.liked:g}"

    def describe(self) -> list[str]:
        return [
            "Predictions are clipped to the range of the training ratings. "
            f"Liked means {self.liked:g} or more."
        ]

    def case_starts(self, users: Array) -> Array:
        return np.ones(len(users), bool)

    def predict(
        self,
        model: Model,
        train: Train,
        stage: Stage,
        candidate_set: str,
        depth: int,
        with_ratings: bool,
    ) -> Predictions:
        cases = stage.cases
        targets = cases.targets.values[:, None]
        predicted = np.empty(targets.shape)
        for rows in batches(len(cases), 1, most=_RATINGS_IN_A_BATCH):
            predicted[rows] = scores_of(model, cases.queries.take(rows), targets[rows])
        no_lists = np.empty((len(cases), 0), np.int32)
        return Predictions(no_lists, ratings=Ragged.of_matrix(clipped(predicted, train)))

    def measure(
        self, metrics: Sequence[BaseMetric], predictions: Predictions, cases: Cases, train: Train
    ) -> list[Array | Ratio]:
        assert predictions.ratings is not None
        actual = cases.ratings.values.astype(np.float64)
        ratings = Ratings(predictions.ratings.values, actual, self.liked, cases)
        return [cast(RatingMetric, metric).measure(ratings, train) for metric in metrics]

    def shown_scores(self, scores: Array, train: Train) -> Array:
        return clipped(scores, train)


TASKS: dict[TaskName, type[Ranking | Rating]] = {
    task.name: task for task in (Ranking, Rating, ColdStart)
}
