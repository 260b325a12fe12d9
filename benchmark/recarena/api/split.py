"""The contract of a split."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from recarena.api.arrays import Array
from recarena.api.component import Component
from recarena.api.randomness import mix, pair_keys, salt
from recarena.text import reading_order

Targets = Literal["all", "successive", "last", "random"]
"""How a user's held-out targets become cases. See `Parts`."""


@dataclass(frozen=True, eq=False)
class Parts:
    """One fold. Every row that neither mask holds is a training row.

    Attributes:
        test: Booleans, [rows]: the test rows.
        valid: Booleans, [rows]: the validation rows. A row in both masks is a test row.
        description: A sentence for the board.
        targets: With `all`, a user gets one list, and is shown no row of the same part. With
            `successive`, each target is a case that is shown all of the user's earlier rows.
            `last` and `random` keep one such case for each user. The rating task ignores this.
        scored: Booleans, [rows], where some held-out rows should only be history.
        new_items_only: Whether only the items of a part's own rows are ranked for it.
    """

    test: Array
    valid: Array
    description: str = ""
    targets: Targets = "all"
    scored: Array | None = None
    new_items_only: bool = False


@dataclass(frozen=True, eq=False)
class Log:
    """All of a dataset's rows after its filters, sorted by user and then by time.

    Attributes:
        users: User indices, [rows].
        items: Item indices, [rows].
        ratings: [rows]. All are 1 where the data has none.
        times: Whole numbers, [rows]. They are row numbers where the data has no times.
        ticks_per_second: 1000 where times are milliseconds.
        has_times: Whether the data has a time column.
        has_order: False where neither times nor row order say what came first.
        has_item_features: Whether anything is known of the items but their rows.
        is_target: Booleans, [rows]. False for a row that is only history, such as a view.
        steps: Rising numbers, [rows]. The rows of one basket, which share a user, a session and a
            time, have one number. Any other row has its own.
        sessions: Rising numbers, [rows], one for each session or basket. None if there are none.
        user_ids: The original id of each user index, as text.
        item_ids: The original id of each item index, as text.
        given: The parts of ready-made `train`, `valid` and `test` files. Else no row is held out.
        seed: The split's `seed`.
    """

    users: Array
    items: Array
    ratings: Array
    times: Array
    ticks_per_second: int
    has_times: bool
    has_order: bool
    has_item_features: bool
    is_target: Array
    steps: Array
    sessions: Array | None
    user_ids: Array
    item_ids: Array
    given: Parts
    seed: int
    _user_keys: Array
    _item_keys: Array

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def user_counts(self) -> Array:
        """The number of rows of each user, [n_users]."""
        return np.bincount(self.users)

    @cached_property
    def n_later(self) -> Array:
        """For each row, how many rows of the same user follow it, [rows]."""
        ends = np.cumsum(self.user_counts)
        return np.asarray(ends[self.users] - np.arange(len(self)) - 1)

    def shuffled_rows(self, purpose: str = "split") -> Array:
        """Row numbers in a random order that is the same on every machine.

        Args:
            purpose: Any text. Each gives another order.

        Returns:
            A permutation, [rows], in which the repeats of a user and an item stand together.
        """
        keys = pair_keys(
            purpose, self.seed, self._user_keys[self.users], self._item_keys[self.items]
        )
        return np.argsort(keys, kind="stable")

    def shuffled_users(self, purpose: str = "split") -> Array:
        """User indices in such an order, [n_users]."""
        return np.argsort(mix(salt(purpose, self.seed), self._user_keys))

    def shuffled_items(self, purpose: str = "split") -> Array:
        """Item indices in such an order, [n_items]."""
        return np.argsort(mix(salt(purpose, self.seed), self._item_keys))

    def users_by_id(self) -> Array:
        """User indices in the order of their ids, with 9 before 10, [n_users]."""
        return np.array(reading_order(self.user_ids.tolist()))


class Split(Component):
    """Gives each row to training, validation or the test. The harness makes the cases."""

    @abstractmethod
    def split(self, log: Log) -> Parts | Sequence[Parts]:
        """Divide the rows. Validation should be drawn the way that the test is.

        Args:
            log: All the rows.

        Returns:
            One fold, or a list of folds. Each is tuned apart, and their results are pooled.
        """

    @property
    def n_folds(self) -> int:
        """How many folds there will be. It only helps to choose the number of workers."""
        return 1
