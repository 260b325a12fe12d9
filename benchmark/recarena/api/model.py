"""The classes that plugins extend."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from recarena.api.arrays import Array
from recarena.api.inputs import Context, Queries, Train


class Component(ABC):
    """Something with typed parameters, read as `self.params`."""

    class Params(BaseModel):
        model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    params: Any

    def __init__(self, **params: Any) -> None:
        self.params = self.Params(**params)


class Model(Component):
    # The default search space, written as in a suite: {"size": [16, 32], "rate": {"low": .1, "high": 1}}
    search: ClassVar[Mapping[str, Any]] = {}
    # False where a user is only an embedding, so rows revealed after training change no score.
    reads_history: ClassVar[bool] = True

    @abstractmethod
    def fit(self, train: Train, context: Context) -> Iterator[float] | None:
        """Learn from the training rows. A generator yields each epoch's loss, and is ready to score then."""

    @abstractmethod
    def score(self, queries: Queries, items: Array) -> Array:
        """Item indices [B, C] -> scores [B, C]; in the rating task, ratings."""

    def score_all(self, queries: Queries) -> Array | None:
        """Scores of every item [B, n_items], where the model has a faster way to them than `score`."""
        return None

    def rate(self, queries: Queries, items: Array) -> Array | None:
        """Ratings [B, C] from a model that ranks by something else, for `mape@k`."""
        return None

    def item_vectors(self) -> Array | None:
        """Learned item embeddings [n_items, D], for re-rankers."""
        return None

    def remarks(self, queries: Queries) -> list[str]:
        """Sentences for the board about how the test's users were served."""
        return []

    def snapshot(self) -> Self:
        """A copy that further training leaves alone. The harness keeps the best epoch with it."""
        return deepcopy(self)


class Reranker(Component):
    @property
    def depth(self) -> int:
        """How many of a model's best items it wants to see."""
        return 100

    def fit(self, train: Train, model: Model, context: Context) -> None:
        """Prepare to re-rank the lists of a fitted model."""

    @abstractmethod
    def rerank(self, queries: Queries, items: Array, scores: Array) -> Array:
        """Shortlists [B, N], best first -> the same items in a new order. Short lists end in -1."""
