"""Batches and negatives. A batch is an array of training row numbers."""

import math

import numpy as np

from recarena.api.arrays import Array
from recarena.api.inputs import Train

_MAX_BITS = 2**31  # of the bitmap of seen pairs; past it they are found by binary search
_MAX_REDRAWS = 20  # so that a user who has seen every item cannot stall training


def row_batches(n_rows: int, size: int, rng: np.random.Generator) -> list[Array]:
    """Shuffle rows into one epoch's batches.

    Args:
        n_rows: How many rows there are.
        size: The most rows in a batch.
        rng: The source of the order.

    Returns:
        Arrays of row numbers, of nearly equal size, which hold every row once.
    """
    return np.array_split(rng.permutation(n_rows), math.ceil(n_rows / size))


def window_batches(
    train: Train, length: int, size: int, rng: np.random.Generator, first: int = 0
) -> list[Array]:
    """Cut histories into windows of consecutive rows, and shuffle those into one epoch's batches.

    Windows of like length share a batch, so little of it is padding. Shapes are few, since each
    new one compiles a kernel.

    Args:
        train: The training rows.
        length: The most rows in a window. Longer histories are cut at a random offset.
        size: About how many rows a batch has.
        rng: The source of the offsets and the order.
        first: How many rows to leave out at the start of each history.

    Returns:
        Arrays [windows, width] of row numbers, right-padded with -1.
    """
    starts, ends = _cut_windows(train, length, first, rng)
    widths = np.minimum(_rounded_up(ends - starts), length)
    batches = []
    for width in np.unique(widths):
        windows = rng.permutation(np.flatnonzero(widths == width))
        rows = starts[windows, None] + np.arange(width)
        rows = np.where(rows < ends[windows, None], rows, -1)
        per_batch = max(1, size // width)
        # A remainder of up to half a batch joins the batch before it.
        cuts = range(per_batch, len(rows) - per_batch // 2, per_batch)
        batches += np.split(rows, cuts)
    return [batches[number] for number in rng.permutation(len(batches))]


def _cut_windows(
    train: Train, length: int, first: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each window's first row, and the row after its last."""
    counts = train.by_user.histories.lengths
    needs_cuts = counts - first > length
    offsets = np.where(needs_cuts, rng.integers(length, size=len(counts)), 0)  # [n_users]
    positions = train.positions - first
    is_cut = (positions > 0) & ((positions + offsets[train.users]) % length == 0)
    starts = np.flatnonzero((positions == 0) | is_cut)
    next_starts = np.append(starts[1:], len(train))
    history_ends = np.cumsum(counts)[train.users[starts]]
    return starts, np.minimum(next_starts, history_ends)


def _rounded_up(lengths: Array) -> Array:
    """Each length raised to the next of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    exponents = np.log2(lengths).astype(np.int64)
    steps = 2 ** np.maximum(exponents - 1, 0)  # 2 for lengths of 4 to 7, 4 for 8 to 15, ...
    return np.asarray((lengths + steps - 1) // steps * steps)


def unpadded_indices(batch: Array) -> Array:
    """Index the cells of a batch that are not padding, repeating some so that shapes stay few.

    For example, `[[7, 8, 9], [4, -1, -1]]` gives `[0, 1, 2, 3, 0, 1]`.

    Args:
        batch: Row numbers [windows, width], padded with -1.

    Returns:
        Indices into `batch.ravel()`, [windows * width].
    """
    return np.resize(np.flatnonzero(batch >= 0), batch.size)


class Proposal:
    """The proposal distribution of a sampled softmax: sets of distinct items, often popular ones.

    Args:
        train: The training rows. An item's weight is sqrt(its count + 1).
        size: How many items a set has, at most all.

    Attributes:
        probabilities: That of each item's being in a set, [n_items]. They sum to `size`.
    """

    def __init__(self, train: Train, size: int) -> None:
        self.size = min(size, train.n_items)
        weights = np.sqrt(train.item_counts + 1.0)
        # We need the scale at which min(scale * weight, 1) sums to `size`. If the k heaviest items
        # are capped at 1, it is (size - k) / (the others' weight). The right k gives the largest.
        n_capped = np.arange(self.size)
        uncapped_weight = np.cumsum(np.sort(weights))[::-1][n_capped]
        scale = np.max((self.size - n_capped) / uncapped_weight)
        self.probabilities: Array = np.minimum(weights * scale, 1)
        self._bounds = np.cumsum(self.probabilities)[:-1]

    def draw(self, n_sets: int, rng: np.random.Generator) -> Array:
        """Draw by systematic sampling: points 1 apart along the cumulative probabilities.

        Args:
            n_sets: How many sets. They are staggered, so together they cover the catalogue evenly.
            rng: The source of the offsets.

        Returns:
            Item indices [n_sets, size], ascending in each set.
        """
        offsets = (rng.permutation(n_sets) + rng.uniform(1e-5, 1 - 1e-5)) / n_sets
        return np.searchsorted(self._bounds, np.arange(self.size) + offsets[:, None])


class NegativeSampler:
    """Draws items outside a user's training rows.

    Args:
        train: The training rows.
    """

    def __init__(self, train: Train) -> None:
        self.n_items = train.n_items
        pairs = train.users * train.n_items + train.items
        self._is_bitmap = train.n_users * train.n_items <= _MAX_BITS
        if self._is_bitmap:  # pair p is bit p % 8 of byte p // 8
            self._seen = np.zeros(train.n_users * train.n_items // 8 + 1, np.uint8)
            bits = (1 << (pairs & 7)).astype(np.uint8)
            np.bitwise_or.at(self._seen, pairs >> 3, bits)
        else:
            self._seen = np.sort(pairs)

    def __deepcopy__(self, memo: object) -> "NegativeSampler":
        return self  # it never changes

    def has_seen(self, users: Array, items: Array) -> Array:
        """Look pairs up in the training rows.

        Args:
            users: User indices [N].
            items: Item indices [N].

        Returns:
            Booleans [N]: the user has a training row of the item.
        """
        pairs = users * self.n_items + items
        if self._is_bitmap:
            bits = (self._seen[pairs >> 3] >> (pairs & 7)) & 1
            return np.asarray(bits, bool)
        nearest = self._seen.take(np.searchsorted(self._seen, pairs), mode="clip")
        return np.asarray(nearest == pairs)

    def draw(self, users: Array, count: int, rng: np.random.Generator) -> Array:
        """Draw uniform negatives, with replacement.

        Args:
            users: User indices [B].
            count: How many negatives each gets.
            rng: The source of the draws.

        Returns:
            Item indices [B, count]. A user who has seen nearly everything may get seen items.
        """
        users = np.repeat(users, count)
        items = rng.integers(self.n_items, size=len(users))
        redo = np.flatnonzero(self.has_seen(users, items))
        for _ in range(_MAX_REDRAWS):
            if not len(redo):
                break
            items[redo] = rng.integers(self.n_items, size=len(redo))
            redo = redo[self.has_seen(users[redo], items[redo])]
        return items.reshape(-1, count)
