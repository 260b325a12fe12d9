"""Rows that repeat a user, an item and a type of event."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.data.dataset import PART_NAMES, TEST, TRAIN, VALID, Dataset
from recarena.errors import InputError
from recarena.text import counted, counted_with

Repeats = Literal["first", "last", "keep"]
_NEARLY_ALL = 0.9
_NO_ACCIDENT = 10  # training rows


def without_repeats(dataset: Dataset, policy: Repeats) -> Dataset:
    rows = dataset.rows
    keys = dataset.pairs(rows.users, rows.items)
    if rows.events is not None:
        keys = keys * len(dataset.event_names) + rows.events
    if dataset.has_cases:  # a ready-made case is taken as it is given
        is_in_case = rows.parts != TRAIN
        keys[is_in_case] = -1 - np.arange(is_in_case.sum())
    n_repeats = int((np.diff(np.sort(keys)) == 0).sum())
    if not n_repeats:
        return dataset
    if rows.parts.any():
        _refuse_overlap(dataset, keys, policy)
    what = "a user and an item" if rows.events is None else "a user, an item and a type of event"
    repeated = f"{counted_with(n_repeats, 'row', 'repeats', 'repeat')} {what}"
    if policy == "keep":
        return dataset.noting(f"{repeated}; all are kept (`repeats: keep`).")
    is_dropped = pd.Index(keys).duplicated(keep=policy)
    note = f"{repeated}; only the {policy} is kept (`repeats: {policy}`)."
    return dataset.keeping(~is_dropped).noting(note)


def with_repeats_of_cases(dataset: Dataset) -> Dataset:
    """A ready-made case whose target is in its history shows that users return to items."""
    rows = dataset.rows
    if not dataset.has_cases or rows.is_target is None:
        return dataset
    pairs = dataset.pairs(rows.users, rows.items)
    is_repeat = np.isin(pairs[rows.is_target], pairs[~rows.is_target])
    return replace(dataset, keeps_repeats=dataset.keeps_repeats or bool(is_repeat.any()))


def _refuse_overlap(dataset: Dataset, keys: Array, policy: Repeats) -> None:
    """Ready-made parts may share no pair or, where repeats are kept, no pair at one time."""
    rows = dataset.rows
    if not dataset.has_times:
        _refuse_copied_training(dataset, keys)
    events = pd.DataFrame({"key": keys, "time": rows.times, "part": rows.parts})
    is_shared = _is_in_two_parts(events)
    hint = ""
    if not is_shared.any() and policy != "keep":
        is_shared = _is_in_two_parts(events[["key", "part"]])
        hint = ". If users return to items, set `repeats: keep`"
    if not is_shared.any():
        return
    row = is_shared.argmax()
    user = dataset.user_ids.names[rows.users[row]]
    item = dataset.item_ids.names[rows.items[row]]
    raise InputError(
        f"the train, valid and test files overlap in {counted(is_shared.sum(), 'row')}, "
        f"such as user {user!r} with item {item!r}{hint}"
    )


def _is_in_two_parts(events: pd.DataFrame) -> Array:
    is_repeat = events.drop(columns="part").duplicated()
    return (is_repeat & ~events.duplicated()).to_numpy()


def _refuse_copied_training(dataset: Dataset, keys: Array) -> None:
    """With no times, a copy shows by its size: users return to some items, and not to all."""
    rows = dataset.rows
    for part in (VALID, TEST):
        is_held_out = rows.parts == part
        is_trained = (rows.parts == TRAIN) & np.isin(rows.users, rows.users[is_held_out])
        n_copied = np.isin(keys[is_trained], keys[is_held_out]).sum()
        is_most = n_copied >= max(_NO_ACCIDENT, _NEARLY_ALL * is_trained.sum())
        if is_most and is_held_out.sum() >= n_copied:
            raise InputError(
                f"the {PART_NAMES[part]} file holds {n_copied:,} of its users' "
                f"{counted(is_trained.sum(), 'training row')}, so models would be scored on what "
                "they were taught. Give it only the held-out rows"
            )
