"""Dropping rows before the split. Each filter says what it dropped."""

from dataclasses import replace

import numpy as np

from recarena.api.arrays import Array
from recarena.data.dataset import Dataset, Ids
from recarena.data.hashing import mix, salt
from recarena.errors import InputError
from recarena.reading.settings import Filters
from recarena.text import counted


def how_many(share_or_count: float, total: int) -> int:
    return max(1, round(share_or_count * total)) if share_or_count < 1 else int(share_or_count)


def filtered(dataset: Dataset, filters: Filters, seed: int) -> Dataset:
    if filters.min_rating is not None:
        if not dataset.has_ratings:
            raise InputError("the filter `min_rating` needs a rating column")
        dataset = _keep(
            dataset,
            dataset.rows.ratings >= filters.min_rating,
            f"min_rating: {filters.min_rating:g}",
        )
    if filters.sample_users:
        order = np.argsort(mix(salt("sample", seed), dataset.user_ids.keys))
        chosen = order[: how_many(filters.sample_users, len(order))]
        dataset = _keep(
            dataset, np.isin(dataset.rows.users, chosen), f"sample_users: {filters.sample_users:g}"
        )
    least = max(filters.core, filters.min_user_rows), max(filters.core, filters.min_item_rows)
    if least != (1, 1):
        rule = f"min_user_rows: {least[0]}, min_item_rows: {least[1]}"
        dataset = _keep(dataset, _core(dataset, *least), rule)
    return dataset


def _core(dataset: Dataset, per_user: int, per_item: int) -> Array:
    users, items = dataset.rows.users, dataset.rows.items
    kept = np.ones(len(users), bool)
    while True:
        enough = (np.bincount(users, kept)[users] >= per_user) & (
            np.bincount(items, kept)[items] >= per_item
        )
        if not (kept & ~enough).any():
            return kept
        kept &= enough


def _keep(dataset: Dataset, kept: Array, rule: str) -> Dataset:
    if not kept.any():
        raise InputError(f"the filter `{rule}` leaves no rows")
    rows = dataset.rows.take(kept)
    user_ids, users = _renumber(dataset.user_ids, rows.users)
    item_ids, items = _renumber(dataset.item_ids, rows.items)
    note = (
        f"The filter `{rule}` dropped {counted(len(kept) - len(rows), 'row')}, "
        f"{counted(len(dataset.user_ids) - len(user_ids), 'user')} and "
        f"{counted(len(dataset.item_ids) - len(item_ids), 'item')}."
    )
    rows = replace(rows, users=users, items=items)
    return replace(
        dataset, rows=rows, user_ids=user_ids, item_ids=item_ids, notes=(*dataset.notes, note)
    )


def _renumber(ids: Ids, indices: Array) -> tuple[Ids, Array]:
    used = np.bincount(indices, minlength=len(ids)) > 0
    return Ids(ids.names[used], ids.keys[used]), (np.cumsum(used) - 1)[indices]
