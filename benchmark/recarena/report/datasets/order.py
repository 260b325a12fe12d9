"""Whether the order of a dataset's rows matters."""

from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array
from recarena.api.randomness import mix, salt
from recarena.data.dataset import TRAIN, Dataset
from recarena.report.datasets.transitions import CUTOFF, LEAST_ROWS, transition_gains
from recarena.report.grids import Cell, Grid

MOST_ROWS = 1_500_000  # to count transitions in
MOST_SCORED_USERS = 40_000
_NOTABLE_LOSS = 0.05  # a share of the score
_LARGE_LOSS = 0.15
_STANDARD_ERRORS = 2  # that a loss must pass, so as not to be chance


class NoOrderError(Exception):
    """The dataset's order cannot be measured. The message says why."""


@dataclass(frozen=True, eq=False)
class OrderScores:
    """NDCG@10 of transition counts, for each scored user, under three orders of the same rows.

    Attributes:
        file: With equal times in the order of the file.
        hashed: With equal times in a hashed order; None where no two times are equal.
        shuffled: With each user's rows shuffled.
        n_users: How many users the transitions were counted over.
        is_sample: Whether those are only a sample of the users.
    """

    file: Array
    hashed: Array | None
    shuffled: Array
    n_users: int
    is_sample: bool

    def grid(self) -> Grid:
        """The three means."""
        orders = {
            "the file's order": self.file,
            "hashed ties": self.hashed,
            "shuffled histories": self.shuffled,
        }
        rows = [[Cell(name), _mean_cell(gains)] for name, gains in orders.items()]
        counted = f" of a sample of {self.n_users:,}" if self.is_sample else ""
        title = f"transition counts, {len(self.file):,} users{counted}"
        return Grid("", [title, f"NDCG@{CUTOFF}"], rows)

    def verdict(self) -> str:
        """One sentence on what the figures mean."""
        by_time = self.file if self.hashed is None else self.hashed
        if not self.file.any() and not by_time.any():
            return "Transition counts find no target here, so they cannot tell if order matters."
        if loss := _clear_loss(by_time, self.shuffled):
            matters = "matters" if loss >= _LARGE_LOSS else "matters a little"
            sentence = f"Order {matters}: shuffling the histories takes {loss:.0%} off the score"
        else:
            sentence = "Order shows no clear effect: shuffling the histories does not clearly hurt"
        if loss := _clear_loss(self.file, by_time):
            sentence += (
                f"; {loss:.0%} of the score in the file's order comes from how the file lists "
                "rows of equal time"
            )
        return f"{sentence}."


def measure_order(file: Dataset, hashed: Dataset | None, masks_seen: bool) -> OrderScores:
    """Score transition counts under each order.

    Args:
        file: The dataset, read with `ties: file`.
        hashed: The same with `ties: hash`, or None if it has no ties.
        masks_seen: Whether a user's seen items are left out of the ranking.

    Raises:
        NoOrderError: There is no order to measure.
    """
    if not file.has_order:
        raise NoOrderError("the data has no order")
    if file.rows.sessions is not None and not file.has_times:
        raise NoOrderError("the rows come in baskets or sessions, with no times to order them")
    n_rows = np.bincount(file.rows.users[_is_usable(file)], minlength=len(file.user_ids))
    # Users are numbered in the order of their hashes, so the first ones are a random sample.
    is_counted = (n_rows > 0) & (np.cumsum(n_rows) - n_rows < MOST_ROWS)
    is_scored = is_counted & (n_rows >= LEAST_ROWS)
    is_scored &= np.cumsum(is_scored) <= MOST_SCORED_USERS
    if not is_scored.any():
        raise NoOrderError(f"no user has {LEAST_ROWS} rows")

    def gains(dataset: Dataset, shuffle: bool = False) -> Array:
        taken = np.flatnonzero(_is_usable(dataset) & is_counted[dataset.rows.users])
        users = dataset.rows.users[taken]
        if shuffle:
            # A key for each place, not for each item: repeats of an item must not end up together.
            keys = mix(salt("shuffled histories", 0), np.arange(len(taken)))
            taken = taken[np.lexsort((keys, users))]
        items = dataset.rows.items[taken]
        return transition_gains(users, items, is_scored, len(dataset.item_ids), masks_seen)

    return OrderScores(
        file=gains(file),
        hashed=None if hashed is None else gains(hashed),
        shuffled=gains(file, shuffle=True),
        n_users=int(is_counted.sum()),
        is_sample=bool(n_rows[~is_counted].any()),
    )


def _is_usable(dataset: Dataset) -> Array:
    """A ready-made test stays out, and so do its histories, which hold each other's targets."""
    rows = dataset.rows
    is_usable: Array = rows.parts == TRAIN
    if dataset.has_cases:
        is_usable &= ~np.isin(rows.users, rows.users[~is_usable])
    return is_usable


def _mean_cell(gains: Array | None) -> Cell:
    if gains is None:
        return Cell("no ties")
    return Cell(f"{gains.mean():.4f}", gains.mean())


def _clear_loss(before: Array, after: Array) -> float:
    """The share of the mean score that is lost, or 0 if that is small or could be chance."""
    losses = before - after
    standard_error = losses.std() / np.sqrt(len(losses))
    least = max(_NOTABLE_LOSS * before.mean(), _STANDARD_ERRORS * standard_error)
    if losses.mean() <= least:
        return 0.0
    return float(losses.mean() / before.mean())
