"""Dropping rows before the split. Each filter says what it dropped."""

from dataclasses import replace

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from recarena.api.arrays import Array, read_only
from recarena.api.randomness import mix, salt
from recarena.api.settings import Settings
from recarena.data.dataset import Dataset, Ids
from recarena.errors import InputError
from recarena.text import counted


class Filters(Settings):
    """A suite's `filters`. They apply in this order."""

    min_rating: float | None = None
    sample_users: PositiveFloat | None = None  # below 1 a share, and from 1 on a count
    core: PositiveInt = 1
    min_user_rows: PositiveInt = 1
    min_item_rows: PositiveInt = 1


def filter_rows(dataset: Dataset, filters: Filters) -> Dataset:
    """The filters that judge a row alone. They go before repeats, lest a skip hide a click."""
    if filters.min_rating is None:
        return dataset
    if not dataset.has_ratings:
        raise InputError("the filter `min_rating` needs a rating column")
    is_kept = dataset.rows.ratings >= filters.min_rating
    return _keep(dataset, is_kept, f"min_rating: {filters.min_rating:g}")


def filter_users_and_items(dataset: Dataset, filters: Filters, seed: int) -> Dataset:
    """The filters that judge a user or an item. They count rows, so they go after repeats."""
    if filters.sample_users:
        is_kept = _of_sampled_users(dataset, filters.sample_users, seed)
        dataset = _keep(dataset, is_kept, f"sample_users: {filters.sample_users:g}")
    per_user = max(filters.core, filters.min_user_rows)
    per_item = max(filters.core, filters.min_item_rows)
    if per_user > 1 or per_item > 1:
        is_kept = _in_core(dataset, per_user, per_item)
        dataset = _keep(dataset, is_kept, f"min_user_rows: {per_user}, min_item_rows: {per_item}")
    return dataset


def _of_sampled_users(dataset: Dataset, size: float, seed: int) -> Array:
    shuffled = np.argsort(mix(salt("sample", seed), dataset.user_ids.keys))
    count = int(size) if size >= 1 else max(1, round(size * len(shuffled)))
    return np.isin(dataset.rows.users, shuffled[:count])


def _in_core(dataset: Dataset, per_user: int, per_item: int) -> Array:
    """Dropping a user's rows may leave an item short, and so on, until all have enough."""
    users, items = dataset.rows.users, dataset.rows.items
    is_kept = np.ones(len(users), bool)
    while True:
        user_has_enough = np.bincount(users, is_kept) >= per_user
        item_has_enough = np.bincount(items, is_kept) >= per_item
        is_still_kept = is_kept & user_has_enough[users] & item_has_enough[items]
        if np.array_equal(is_still_kept, is_kept):
            return is_kept
        is_kept = is_still_kept


def _keep(dataset: Dataset, is_kept: Array, rule: str) -> Dataset:
    if not is_kept.any():
        raise InputError(f"the filter `{rule}` leaves no rows")
    rows = dataset.rows.take(is_kept)
    user_ids, users = _renumbered(dataset.user_ids, rows.users)
    item_ids, items = _renumbered(dataset.item_ids, rows.items)
    note = (
        f"The filter `{rule}` dropped {counted(len(is_kept) - len(rows), 'row')}, "
        f"{counted(len(dataset.user_ids) - len(user_ids), 'user')} and "
        f"{counted(len(dataset.item_ids) - len(item_ids), 'item')}."
    )
    rows = replace(rows, users=users, items=items)
    return replace(dataset, rows=rows, user_ids=user_ids, item_ids=item_ids).noting(note)


def _renumbered(ids: Ids, indices: Array) -> tuple[Ids, Array]:
    """The ids that are still in use, and the indices among those."""
    is_used = np.bincount(indices, minlength=len(ids)) > 0
    new_indices = np.cumsum(is_used) - 1
    return Ids(read_only(ids.names[is_used]), ids.keys[is_used]), new_indices[indices]
