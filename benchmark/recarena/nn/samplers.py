"""Batches and negatives. A batch is an array of training row numbers."""

import numpy as np

from recarena.api.arrays import Array
from recarena.api.inputs import Train

_MOST_BITS = 2**31  # of the table of seen pairs; past it they are searched for


def row_batches(n_rows: int, size: int, rng: np.random.Generator) -> list[Array]:
    """Every row once, in random order, in batches of nearly equal size."""
    return np.array_split(rng.permutation(n_rows), -(-n_rows // size))


def window_batches(
    train: Train, length: int, size: int, rng: np.random.Generator, first: int = 0
) -> list[Array]:
    """Histories, from position `first` on, cut into windows at a fresh offset.

    A batch is [windows, width] with about `size` rows, right-padded with -1. Windows of like length
    share a batch, so little of it is padding, and shapes are few, since each new one compiles a kernel.
    """
    counts = train.by_user.histories.lengths
    is_cut = counts - first > length
    offsets = np.where(is_cut, rng.integers(length, size=len(counts)), 0)
    places = train.positions - first
    starts = np.flatnonzero(
        (places == 0) | ((places > 0) & ((places + offsets[train.users]) % length == 0))
    )
    ends = np.minimum(np.append(starts[1:], len(train)), np.cumsum(counts)[train.users[starts]])
    grain = 2 ** np.maximum(np.log2(ends - starts).astype(np.int64) - 1, 0)
    widths = np.minimum(
        -(-(ends - starts) // grain) * grain, length
    )  # 1, 2, 3, 4, 6, 8, 12, 16 ...
    batches = []
    for width in np.unique(widths):
        windows = rng.permutation(np.flatnonzero(widths == width))
        rows = starts[windows, None] + np.arange(width)
        rows = np.where(rows < ends[windows, None], rows, -1)
        count = max(1, size // width)
        batches += np.split(rows, range(count, len(rows) - count // 2, count))
    return [batches[number] for number in rng.permutation(len(batches))]


def filled(batch: Array) -> Array:
    """Places in a flattened window batch: the real ones, repeated to its full size, which keeps shapes few."""
    return np.resize(np.flatnonzero(batch >= 0), batch.size)


class Proposal:
    """Draws sets of `size` distinct items, popular ones more often, and knows each item's chance."""

    def __init__(self, train: Train, size: int) -> None:
        self.size = min(size, train.n_items)
        weights = np.sqrt(train.item_counts + 1.0)
        # Scale the weights so that, once capped at 1, they sum to `size`.
        ordered = np.sort(weights)[::-1]
        scales = (self.size - np.arange(self.size)) / np.cumsum(ordered[::-1])[::-1][: self.size]
        self.chances: Array = np.minimum(weights * scales.max(), 1)
        self._bounds = np.cumsum(self.chances)[:-1]

    def draw(self, n_sets: int, rng: np.random.Generator) -> Array:
        """[n_sets, size]. The sets are staggered, so together they cover the catalogue evenly."""
        offsets = (rng.permutation(n_sets) + rng.uniform(1e-5, 1 - 1e-5)) / n_sets
        return np.searchsorted(self._bounds, np.arange(self.size) + offsets[:, None])


class NegativeSampler:
    """Draws items outside a user's training rows."""

    def __init__(self, train: Train) -> None:
        self.n_items = train.n_items
        pairs = train.users * train.n_items + train.items
        self._is_table = train.n_users * train.n_items <= _MOST_BITS
        if self._is_table:
            self._seen = np.zeros(train.n_users * train.n_items // 8 + 1, np.uint8)
            np.bitwise_or.at(self._seen, pairs >> 3, (1 << (pairs & 7)).astype(np.uint8))
        else:
            self._seen = np.sort(pairs)

    def __deepcopy__(self, memo: object) -> "NegativeSampler":
        return self  # it never changes

    def has_seen(self, users: Array, items: Array) -> Array:
        pairs = users * self.n_items + items
        if self._is_table:
            return np.asarray(self._seen[pairs >> 3] >> (pairs & 7) & 1, bool)
        return np.asarray(self._seen.take(np.searchsorted(self._seen, pairs), mode="clip") == pairs)

    def draw(self, users: Array, count: int, rng: np.random.Generator) -> Array:
        """Uniform negatives [users, count]. Redraws are limited, so a user who has seen all cannot stall it."""
        users = np.repeat(users, count)
        items = rng.integers(self.n_items, size=len(users))
        redo = np.flatnonzero(self.has_seen(users, items))
        for _ in range(20):
            if not len(redo):
                break
            items[redo] = rng.integers(self.n_items, size=len(redo))
            redo = redo[self.has_seen(users[redo], items[redo])]
        return items.reshape(-1, count)
