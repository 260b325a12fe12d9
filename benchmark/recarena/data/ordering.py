"""The order of a user's rows (protocol rule 1), and the policy for repeats."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, read_only
from recarena.data.dataset import TEST, TRAIN, Dataset
from recarena.errors import InputError
from recarena.reading.settings import SplitSettings
from recarena.text import counted, counted_with

_LEAST_STEPS = 20  # so many rising ids in a row are no accident


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def in_order(dataset: Dataset, split: SplitSettings, ordered: bool | None) -> Dataset:
    """Sort the rows by user, and then by time, by row order or, failing both, at random."""
    if dataset.has_times:
        if ordered is False:
            raise InputError("`ordered: false` is for data with no time column")
        return _in_time_order(dataset, split)
    if ordered is None:
        ordered = not _are_sets(dataset)
    if ordered:
        note = "The data has no time column: row order stands for time."
        return _in_time_order(replace(dataset, notes=(*dataset.notes, note)), split)
    rows = dataset.rows
    order = np.lexsort((dataset.row_hashes("order", split.seed), rows.parts, rows.users))
    shuffled = replace(rows.take(order), times=read_only(np.arange(len(rows))))
    note = "The data has no order, so each user's rows are shuffled (`ordered: false`)."
    return replace(dataset, rows=shuffled, has_order=False, notes=(*dataset.notes, note))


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


def _in_time_order(dataset: Dataset, split: SplitSettings) -> Dataset:
    rows = dataset.rows
    # Two or three sorts of one packed key are several times faster than np.lexsort.
    span = int(rows.times.max()) - int(rows.times.min()) + 1
    fits = span * len(dataset.user_ids) * 3 < 2**63
    times = rows.times - rows.times.min() if fits else _ranks(rows.times)
    moments = rows.users * (int(times.max()) + 1) + times
    if rows.parts.any() and _parts_follow_time(moments, dataset):
        moments = (
            moments * 3 + rows.parts
        )  # a ready-made target stays after the rows that it ties with
    if split.ties == "file":
        return dataset.keeping(np.argsort(moments, kind="stable"))
    bits = np.uint64(len(rows).bit_length())
    keys = _ranks(moments).astype(np.uint64) << (np.uint64(64) - bits)
    keys |= dataset.row_hashes("ties", split.seed) >> bits
    order = np.argsort(keys)
    if (np.diff(keys[order]) == 0).any():  # the same user, item and time
        order = np.lexsort((rows.ratings, keys))
    return dataset.keeping(order)


def _parts_follow_time(moments: Array, dataset: Dataset) -> bool:
    order = np.lexsort((dataset.rows.parts, moments))
    return bool((np.diff(dataset.rows.users[order] * 3 + dataset.rows.parts[order]) >= 0).all())


def without_repeats(dataset: Dataset, policy: str) -> Dataset:
    rows = dataset.rows
    pairs = dataset.pairs(rows.users, rows.items)
    if not (n_repeats := int((np.diff(np.sort(pairs)) == 0).sum())):
        return dataset
    if rows.parts.any():
        _refuse_overlap(dataset, pairs, policy)
    repeated = f"{counted_with(n_repeats, 'row', 'repeats', 'repeat')} a user and an item"
    if policy == "keep":
        return dataset.keeping(np.arange(len(rows)), f"{repeated}; all are kept (`repeats: keep`).")
    dropped = pd.Index(pairs).duplicated("first" if policy == "first" else "last")
    return dataset.keeping(
        ~dropped, f"{repeated}; only the {policy} is kept (`repeats: {policy}`)."
    )


def _refuse_overlap(dataset: Dataset, pairs: Array, policy: str) -> None:
    rows = dataset.rows
    events = pd.DataFrame(
        {"pair": pairs, "time": rows.times * (policy == "keep"), "part": rows.parts}
    )
    shared = (events.duplicated(["pair", "time"]) & ~events.duplicated()).to_numpy()
    if shared.any():
        row = shared.argmax()
        user, item = (
            dataset.user_ids.names[rows.users[row]],
            dataset.item_ids.names[rows.items[row]],
        )
        hint = "" if policy == "keep" else ". If users return to items, set `repeats: keep`"
        raise InputError(
            f"the train, valid and test files overlap in {counted(shared.sum(), 'row')}, "
            f"such as user {user!r} with item {item!r}{hint}"
        )
