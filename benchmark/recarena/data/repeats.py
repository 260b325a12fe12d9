"""Rows that repeat a user and an item."""

from typing import Literal

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.data.dataset import Dataset
from recarena.errors import InputError
from recarena.text import counted, counted_with

Repeats = Literal["first", "last", "keep"]


def without_repeats(dataset: Dataset, policy: Repeats) -> Dataset:
    pairs = dataset.pairs(dataset.rows.users, dataset.rows.items)
    n_repeats = int((np.diff(np.sort(pairs)) == 0).sum())
    if not n_repeats:
        return dataset
    if dataset.rows.parts.any():
        _refuse_overlap(dataset, pairs, policy)
    repeated = f"{counted_with(n_repeats, 'row', 'repeats', 'repeat')} a user and an item"
    if policy == "keep":
        return dataset.noting(f"{repeated}; all are kept (`repeats: keep`).")
    is_dropped = pd.Index(pairs).duplicated(keep=policy)
    note = f"{repeated}; only the {policy} is kept (`repeats: {policy}`)."
    return dataset.keeping(~is_dropped).noting(note)


def _refuse_overlap(dataset: Dataset, pairs: Array, policy: Repeats) -> None:
    """Ready-made parts may share no event: a pair or, where repeats are kept, a pair at a time."""
    rows = dataset.rows
    times = rows.times if policy == "keep" else 0
    events = pd.DataFrame({"pair": pairs, "time": times, "part": rows.parts})
    is_shared = (events.duplicated(["pair", "time"]) & ~events.duplicated()).to_numpy()
    if not is_shared.any():
        return
    row = is_shared.argmax()
    user = dataset.user_ids.names[rows.users[row]]
    item = dataset.item_ids.names[rows.items[row]]
    hint = "" if policy == "keep" else ". If users return to items, set `repeats: keep`"
    raise InputError(
        f"the train, valid and test files overlap in {counted(is_shared.sum(), 'row')}, "
        f"such as user {user!r} with item {item!r}{hint}"
    )
