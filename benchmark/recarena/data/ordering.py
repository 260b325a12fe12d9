"""The order of each user's rows."""

from dataclasses import replace
from typing import Literal

import numpy as np

from recarena.api.arrays import Array, read_only
from recarena.data.dataset import PART_NAMES, TEST, TRAIN, Dataset, Rows
from recarena.errors import InputError

Ties = Literal["hash", "file"]
_TIES_NOTES = {
    "hash": "Equal times are ordered by a seeded hash of the ids (`ties: hash`).",
    "file": "Equal times keep their order in the file (`ties: file`).",
}
_LEAST_STEPS = 20  # so many rising ids in a row are no accident


def in_order(dataset: Dataset, ties: Ties, seed: int, ordered: bool | None) -> Dataset:
    """Sort the rows by user, and then by time, by row order or, failing both, at random."""
    if dataset.has_times:
        if ordered is False:
            raise InputError("`ordered: false` is for data with no time column")
        return dataset.keeping(_time_order(dataset, ties, seed)).noting(_TIES_NOTES[ties])
    if ordered or (ordered is None and not _are_sets(dataset)):
        note = "The data has no time column: row order stands for time."
        return dataset.keeping(np.argsort(dataset.rows.users, kind="stable")).noting(note)
    rows = dataset.rows
    order = np.lexsort((dataset.row_keys("order", seed), rows.parts, rows.users))
    shuffled = replace(rows.take(order), times=read_only(np.arange(len(rows))))
    note = "The data has no order, so each user's rows are shuffled (`ordered: false`)."
    return replace(dataset, rows=shuffled, has_order=False).noting(note)


def _are_sets(dataset: Dataset) -> bool:
    """Whether ready-made train and test files hold sets of items, and not sequences.

    A sequence is followed by one target, and does not stand in the order of its ids.
    """
    rows = dataset.rows
    if set(np.flatnonzero(np.bincount(rows.parts))) != {TRAIN, TEST}:
        return False
    if np.bincount(rows.users[rows.parts == TEST]).max() > 1:
        return True
    trained = rows.take(rows.parts == TRAIN)
    trained = trained.take(np.argsort(trained.users, kind="stable"))
    places = np.argsort(dataset.item_ids.in_reading_order())[trained.items]
    steps = np.diff(places)[np.diff(trained.users) == 0]
    return len(steps) >= _LEAST_STEPS and bool((steps > 0).all())


def _time_order(dataset: Dataset, ties: Ties, seed: int) -> Array:
    """Two or three sorts of one packed key are several times faster than np.lexsort."""
    rows = dataset.rows
    moments = _moments(rows, len(dataset.user_ids))
    if ties == "file":
        return np.argsort(moments, kind="stable")
    # The moment's rank takes the high bits of a word, and the row's hash fills the rest.
    n_bits = np.uint64(len(rows).bit_length())
    keys = _ranks(moments).astype(np.uint64) << (np.uint64(64) - n_bits)
    keys |= dataset.row_keys("ties", seed) >> n_bits
    order = np.argsort(keys)
    if (np.diff(keys[order]) == 0).any():  # the same user, item and time
        order = np.lexsort((rows.ratings, keys))
    return order


def _moments(rows: Rows, n_users: int) -> Array:
    """One number for each row that sorts by user and time."""
    n_parts = len(PART_NAMES)
    span = int(rows.times.max()) - int(rows.times.min()) + 1
    if span * n_users * n_parts < 2**63:
        times = rows.times - rows.times.min()
    else:
        times = _ranks(rows.times)
    moments: Array = rows.users * (int(times.max()) + 1) + times
    if not rows.parts.any():
        return moments
    # Where ready-made parts follow each other in time, a target stays after rows that it ties with.
    by_part = moments * n_parts + rows.parts
    user_and_part = (rows.users * n_parts + rows.parts)[np.argsort(by_part)]
    return by_part if (np.diff(user_and_part) >= 0).all() else moments


def _ranks(values: Array) -> Array:
    _, ranks = np.unique(values, return_inverse=True)
    return ranks
