"""Everything that a model is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.features import Features
from recarena.api.specs import Task
from recarena.errors import CannotRun

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NEW_USER = -1  # the index of a user from outside the dataset


@dataclass(frozen=True)
class Context:
    seed: int = 0
    device: str = "cpu"
    task: Task = "ranking"
    threads: int = 1
    memory: float = float("inf")  # bytes that this job may take
    exclude_seen: bool = True  # whether the evaluation masks the items that a user already has

    def reserve(self, n_bytes: float, purpose: str) -> None:
        """Call before a large allocation: the model is skipped, with the reason, if it would not fit."""
        if n_bytes > self.memory:
            raise CannotRun(
                f"{purpose} will not fit in memory: it takes {n_bytes / 2**30:,.1f} GB, and each worker has "
                f"{self.memory / 2**30:,.1f} GB. Use fewer workers or a smaller model, or filter the data"
            )


@dataclass(frozen=True, eq=False)
class Queries:
    """Users to score for, each with the revealed rows that precede the target, oldest first."""

    users: Array
    histories: Ragged
    ratings: Ragged
    times: Ragged
    user_features: Features  # a row for each query

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Array) -> "Queries":
        return Queries(
            self.users[rows],
            self.histories[rows],
            self.ratings[rows],
            self.times[rows],
            self.user_features.take(rows),
        )

    def head(self, lengths: Array) -> "Queries":
        """The same users, as they were after their first `lengths[i]` rows."""
        return self._cut(lambda rows: rows.head(lengths))

    def tail(self, lengths: Array | int) -> "Queries":
        """The same users, with only their latest `lengths[i]` rows."""
        return self._cut(lambda rows: rows.tail(lengths))

    def _cut(self, cut: Callable[[Ragged], Ragged]) -> "Queries":
        return Queries(
            self.users, cut(self.histories), cut(self.ratings), cut(self.times), self.user_features
        )


@dataclass(frozen=True, eq=False)
class Train:
    """Read-only training rows, sorted by user and then by time."""

    n_users: int
    n_items: int
    users: Array
    items: Array
    ratings: Array  # all 1 where the data has none
    times: Array  # row numbers where the data has none
    user_features: Features
    item_features: Features
    ticks_per_second: int = 1  # 1000 where times are milliseconds

    def __len__(self) -> int:
        return len(self.users)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, so snapshots of a model can share it

    @cached_property
    def by_user(self) -> Queries:
        """Each user's whole training history."""
        items, ratings, times = (
            Ragged.grouped(values, self.users, self.n_users)
            for values in (self.items, self.ratings, self.times)
        )
        return Queries(np.arange(self.n_users), items, ratings, times, self.user_features)

    @cached_property
    def item_counts(self) -> Array:
        return np.bincount(self.items, minlength=self.n_items)

    @cached_property
    def positions(self) -> Array:
        """For each row, how many rows of the same user precede it."""
        return self.by_user.histories.places()[1]

    def before(self, rows: Array) -> Queries:
        """Queries whose targets are the given training rows."""
        return self.by_user.take(self.users[rows]).head(self.positions[rows])

    def matrix(self) -> "csr_array":
        """Users by items, with 1 where there is a training row."""
        return self._indicator(self.users, self.items, self.n_users)

    def profiles(self, queries: Queries) -> "csr_array":
        """Queries by items, with 1 for every item in the history or in that user's training rows."""
        trained = self.by_user.histories[queries.users]
        trained = trained.head(trained.lengths * (queries.users != NEW_USER))
        rows, items = np.hstack([trained.flat(), queries.histories.flat()])
        return self._indicator(rows, items, len(queries))

    def _indicator(self, rows: Array, items: Array, n_rows: int) -> "csr_array":
        from scipy.sparse import csr_array

        places = (rows.astype(np.int32), items.astype(np.int32))
        matrix = csr_array((np.ones(len(rows), np.float32), places), shape=(n_rows, self.n_items))
        matrix.data[:] = 1  # repeats were summed
        return matrix
