"""What a task owns: its defaults, how held-out rows become cases, and how a model is judged."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases, Stage
from recarena.api.inputs import Train
from recarena.api.metric import BaseMetric, Ratio
from recarena.api.model import Model
from recarena.api.specs import Need, TaskName


@dataclass(frozen=True, eq=False)
class Predictions:
    """The product of a fit. Every metric is computed from this, with no model at hand.

    Attributes:
        items: Each case's best items, [cases, depth], ending in -1 where there are too few. The
            rating task has a depth of 0.
        scores: Their scores, which only re-rankers read. They are not stored.
        ratings: The predicted rating of each target, if there are any. In a task with lists,
            it is NaN for a target that is not listed.
    """

    items: Array
    scores: Array | None = None
    ratings: Ragged | None = None

    def take(self, rows: Array) -> "Predictions":
        ratings = None if self.ratings is None else self.ratings[rows]
        return Predictions(self.items[rows], ratings=ratings)

    def without_scores(self) -> "Predictions":
        return replace(self, scores=None)


@dataclass(frozen=True)
class Task(ABC):
    """Ranking, rating or cold start. The rest of the harness asks the task, and never its name.

    Attributes:
        liked: The least rating that counts as liked.
    """

    name: ClassVar[TaskName]
    default_split: ClassVar[str]
    default_metrics: ClassVar[tuple[str, ...]]
    needs: ClassVar[tuple[Need, ...]] = ()
    predicts: ClassVar[Literal["lists", "ratings"]]  # lists have candidate sets and re-rankers
    sets_cold_users_apart: ClassVar[bool] = False
    least_gain: ClassVar[float] = 0.005  # the share of a validation score that counts as progress

    liked: float

    @property
    def identity(self) -> str:
        """What two boards' tasks must share to be merged."""
        return self.name

    def describe(self) -> list[str]:
        """Sentences for the board."""
        return []

    @abstractmethod
    def case_starts(self, users: Array) -> Array:
        """Booleans: which of the held-out rows, with these users, is the first target of a case."""

    @abstractmethod
    def predict(
        self,
        model: Model,
        train: Train,
        stage: Stage,
        candidate_set: str,
        depth: int,
        with_ratings: bool,
    ) -> Predictions:
        """Ask a model, which learned from `train`, about each of a stage's cases."""

    @abstractmethod
    def measure(
        self, metrics: Sequence[BaseMetric], predictions: Predictions, cases: Cases, train: Train
    ) -> list[Array | Ratio]:
        """What each metric makes of the predictions."""

    def shown_scores(self, scores: Array, train: Train) -> Array:
        """A model's scores as a user should see them."""
        return scores
