"""The order of each user's rows."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, read_only
from recarena.data.dataset import PART_NAMES, TEST, TRAIN, Dataset, Ids, Rows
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
    if ordered is False:
        note = "The data has no order, so each user's rows are shuffled (`ordered: false`)."
        return _shuffled(dataset, seed).noting(note)
    if ordered is None and (sign := _sign_of_sets(dataset)):
        note = (
            f"The data has no order, since it has no times and {sign}. "
            "Each user's rows are shuffled; `ordered: true` would keep their order."
        )
        return _shuffled(dataset, seed).noting(note)
    note = "The data has no time column: row order stands for time."
    return _in_file_order(dataset).noting(note)


def _in_file_order(dataset: Dataset) -> Dataset:
    rows = dataset.rows
    if rows.sessions is None:
        return dataset.keeping(np.argsort(rows.users, kind="stable"))
    rows = replace(rows, times=_of_session(rows, rows.times, "min"))
    return replace(dataset, rows=rows.take(np.lexsort((rows.times, rows.users))))


def _shuffled(dataset: Dataset, seed: int) -> Dataset:
    rows = dataset.rows
    keys = dataset.row_keys("order", seed)
    sessions = () if rows.sessions is None else (rows.sessions,)
    rows = rows.take(np.lexsort((keys, *sessions, rows.parts, rows.users)))
    times = np.arange(len(rows))
    if sessions:
        times = _of_session(rows, times, "min")
    return replace(dataset, rows=replace(rows, times=read_only(times)), has_order=False)


def _of_session(rows: Rows, values: Array, statistic: Literal["min", "max"]) -> Array:
    """For each row, the least or the greatest value in its session."""
    keys = pd.DataFrame({"user": rows.users, "session": rows.sessions, "part": rows.parts})
    by_session = keys.assign(value=values).groupby(list(keys), sort=False)
    return by_session["value"].transform(statistic).to_numpy()


def _sign_of_sets(dataset: Dataset) -> str | None:
    """What shows that rows with no times are sets of items, and not sequences.

    A sequence is followed by one target, and does not stand in the order of its ids.
    """
    rows = dataset.rows
    if rows.sessions is not None:  # baskets follow each other, whatever the order within them
        return None
    if np.bincount(rows.users[rows.parts == TEST]).max(initial=0) > 1:
        return "a user has several test rows"
    is_trained = rows.parts == TRAIN
    # A target that is always its user's highest id was taken from the end of that order.
    is_taken_from_end = not is_trained.all() and _stand_in_id_order(rows, dataset.item_ids)
    if _stand_in_id_order(rows.take(is_trained), dataset.item_ids) and not is_taken_from_end:
        return "each user's rows stand in the order of their item ids"
    return None


def _stand_in_id_order(rows: Rows, item_ids: Ids) -> bool:
    by_user = np.argsort(rows.users, kind="stable")
    is_same_user = np.diff(rows.users[by_user]) == 0
    for id_order in (item_ids.in_reading_order(), np.argsort(item_ids.names)):  # numbers, text
        places = np.argsort(id_order)[rows.items[by_user]]
        steps = np.diff(places)[is_same_user]
        if (steps >= 0).all() and np.count_nonzero(steps) >= _LEAST_STEPS:
            return True
    return False


def _time_order(dataset: Dataset, ties: Ties, seed: int) -> Array:
    """Two or three sorts of one packed key are several times faster than np.lexsort."""
    rows = dataset.rows
    moments = _moments(rows, len(dataset.user_ids))
    if rows.sessions is not None:
        moments = _by_session(moments, rows, rows.sessions, ties)
    if ties == "file":
        return np.argsort(moments, kind="stable")
    # The moment's rank takes the high bits of a word, and the row's hash fills the rest.
    n_bits = np.uint64(len(rows).bit_length())
    keys = _ranks(moments).astype(np.uint64) << (np.uint64(64) - n_bits)
    keys |= dataset.row_keys("ties", seed) >> n_bits
    order = np.argsort(keys)
    if (np.diff(keys[order]) == 0).any():  # the same user, item and time
        events = () if rows.events is None else (rows.events,)
        order = np.lexsort((*events, rows.ratings, keys))
    return order


def _by_session(moments: Array, rows: Rows, sessions: Array, ties: Ties) -> Array:
    """Part each moment by session: first one that began earlier, last one that goes on."""
    if ties == "file":
        sessions = _of_session(rows, np.arange(len(rows)), "min")
    starts = _of_session(rows, rows.times, "min")
    ends = _of_session(rows, rows.times, "max")
    order = np.lexsort((sessions, ends, starts, moments))
    is_new = (np.diff(moments[order]) != 0) | (np.diff(sessions[order]) != 0)
    parted = np.zeros(len(rows), np.int64)
    parted[order[1:]] = np.cumsum(is_new)
    return parted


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
