"""From the rows of several files to one dataset, still in file order."""

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from recarena.api.features import Features
from recarena.data.dataset import Dataset, Ids, Rows
from recarena.errors import InputError
from recarena.reading.doubts import refuse_respelling
from recarena.reading.interactions import Interactions
from recarena.reading.times import in_one_unit


def joined(name: str, files: list[Interactions]) -> Dataset:
    for file in files[1:]:
        _refuse_mismatch(files[0], file)
    tables = [file.rows for file in files]
    roles = tables[0].columns
    lengths = [len(table) for table in tables]

    def labels(role: str) -> "pd.Series[str]":
        return pd.Series(union_categoricals([table[role] for table in tables]))

    user_ids, users = Ids.number(labels("user"))
    item_ids, items = Ids.number(labels("item"))
    if "rating" in roles:
        ratings = np.concatenate([table["rating"] for table in tables])
    else:
        ratings = np.ones(len(users), np.float32)
    if "time" in roles:
        times = in_one_unit(np.concatenate([table["time"] for table in tables]))
    else:
        times = np.arange(len(users))
    parts = np.repeat(np.array([file.part for file in files], np.int8), lengths)

    events = sessions = is_target = None
    event_names: tuple[str, ...] = ()
    if "event" in roles:
        types = labels("event")
        event_names = tuple(sorted(types.cat.categories))
        events = types.cat.reorder_categories(list(event_names)).cat.codes.to_numpy()
    if "session" in roles:
        _, sessions = Ids.number(labels("session"))
    if any("is_target" in table for table in tables):
        flags = [table.get("is_target", np.ones(len(table), bool)) for table in tables]
        is_target = np.concatenate(flags)
    return Dataset(
        name=name,
        rows=Rows(users, items, ratings, times, parts, events, sessions, is_target),
        user_ids=user_ids,
        item_ids=item_ids,
        user_features=Features(0, {}),
        item_features=Features(0, {}),
        has_ratings="rating" in roles,
        has_times="time" in roles,
        has_cases=is_target is not None,
        event_names=event_names,
    )


def _refuse_mismatch(first: Interactions, other: Interactions) -> None:
    both = f"{first.source} and {other.source}"
    if lacking := (set(first.roles) ^ set(other.roles)) - {"history"}:
        role = min(lacking)
        raise InputError(
            f"only one of {both} has a {role} column; "
            f"to do without, add `columns: {{{role}: false}}` to `dataset`"
        )
    for role in ("user", "item"):
        ids = first.rows[role].cat.categories
        refuse_respelling(ids, other.rows[role].cat.categories, role, both)
