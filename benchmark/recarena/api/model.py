"""The contracts of models and re-rankers. In shapes, B counts queries and C candidates."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

from recarena.api.arrays import Array
from recarena.api.component import Component
from recarena.api.inputs import Context, Queries, Train


class Model(Component):
    """A recommender. Write `fit` and `score`; the rest is optional.

    Attributes:
        search: The default search space, written as in a suite, such as
            `{"size": [16, 32], "rate": {"low": 0.1, "high": 1}}`.
        portfolio: Settings of searched parameters that suit other kinds of data than the defaults.
            A search of the default space tries them next.
        least_epochs: Set it, by the first yield at the latest, if `fit` has no end of its own
            under `context.stops_fit`. It then trains for at least so many epochs, and until
            validation has converged.
        reads_history: False where a user is only an embedding, so that rows revealed after
            training change no score. The board names such models.
    """

    search: ClassVar[Mapping[str, Any]] = {}
    portfolio: ClassVar[Sequence[Mapping[str, Any]]] = ()
    least_epochs: int | None = None
    reads_history: ClassVar[bool] = True

    @abstractmethod
    def fit(self, train: Train, context: Context) -> Iterator[float] | None:
        """Learn from the training rows.

        Args:
            train: The rows, which are read-only.
            context: The seed, the device and the other facts of this job.

        Returns:
            Nothing, or a generator that yields each epoch's loss. The model must be ready to
                score at each yield, and may be stopped there.
        """

    @abstractmethod
    def score(self, queries: Queries, items: Array) -> Array:
        """Score each query's candidates. A score must not depend on the rest of the batch.

        Args:
            queries: B users, with their histories.
            items: Item indices, [B, C].

        Returns:
            Finite scores, [B, C], where higher is better. In the rating task they are ratings.
        """

    def score_all(self, queries: Queries) -> Array | None:
        """Score every item, where the model has a faster way to do that than `score`.

        Returns:
            Scores, [B, n_items], or None to have `score` called.
        """
        return None

    def rate(self, queries: Queries, items: Array) -> Array | None:
        """Predict ratings, in a model that ranks by something else. `mape@k` reads them.

        Returns:
            Ratings of the items, [B, C], or None if the model has none.
        """
        return None

    def item_vectors(self) -> Array | None:
        """Offer learned embeddings to re-rankers.

        Returns:
            A vector for each item, [n_items, D], or None if the model has none.
        """
        return None

    def remarks(self, queries: Queries) -> list[str]:
        """Tell the board how the test's queries were served.

        Returns:
            Whole sentences.
        """
        return []

    def snapshot(self) -> Self:
        """Keep the model as it is now. The harness keeps the best epoch this way.

        Returns:
            A copy that further training leaves alone.
        """
        return deepcopy(self)


class Reranker(Component):
    """A second stage that puts the top of any model's lists in a new order."""

    @property
    def depth(self) -> int:
        """How many of a model's best items it wants to see."""
        return 100

    def fit(self, train: Train, model: Model, context: Context) -> None:
        """Prepare to re-rank.

        Args:
            train: The rows that the model learned from.
            model: The fitted model whose lists will come.
            context: The seed and the other facts of this job.
        """

    @abstractmethod
    def rerank(self, queries: Queries, items: Array, scores: Array) -> Array:
        """Put each shortlist in a new order.

        Args:
            queries: B users, with their histories.
            items: Their shortlists, best first, [B, depth]. A short one ends in -1.
            scores: The model's scores of those items, [B, depth].

        Returns:
            The same items, [B, depth].
        """
