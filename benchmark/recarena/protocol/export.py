"""A fold as tables in original ids, for `bench split`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.api.features import Features
from recarena.data.dataset import PART_NAMES, Dataset, Ids, Rows
from recarena.data.features import as_cells
from recarena.protocol.folds import Fold


def split_tables(dataset: Dataset, fold: Fold) -> Iterator[tuple[str, pd.DataFrame]]:
    """The parts, the test negatives and the features, each with the name of its file."""
    for part, name in PART_NAMES.items():
        rows = dataset.rows.take(fold.parts == part)
        yield name, _by_user(dataset, rows.users, rows.items, **_other_columns(dataset, rows))
    # A file of negatives has one list for each user. Others are drawn again from the same seed.
    for name in fold.testing.candidates if fold.division.targets != "successive" else ():
        case_numbers, items = fold.test_negatives(name).flat()
        yield name, _by_user(dataset, fold.testing.cases.users[case_numbers], items)
    if len(dataset.user_features):
        yield "users", _feature_table("user_id", dataset.user_ids, dataset.user_features)
    if len(dataset.item_features):
        yield "items", _feature_table("item_id", dataset.item_ids, dataset.item_features)


def _other_columns(dataset: Dataset, rows: Rows) -> dict[str, Array]:
    """Ratings that the data lacks are left empty."""
    ratings = _tidy(rows.ratings) if dataset.has_ratings else np.full(len(rows), np.nan)
    columns = {"rating": ratings, "time": rows.times}
    if rows.events is not None:
        columns["event"] = np.array(dataset.event_names, object)[rows.events]
    if rows.sessions is not None:
        columns["session"] = rows.sessions
    if dataset.has_cases:
        columns["is_target"] = rows.targets()
    return columns


def _tidy(ratings: Array) -> Array:
    return ratings.astype(np.int64) if (ratings % 1 == 0).all() else ratings


def _by_user(dataset: Dataset, users: Array, items: Array, **more: Array) -> pd.DataFrame:
    """A table that is sorted by user id, and otherwise keeps its order."""
    columns = {"user": dataset.user_ids.column(users), "item": dataset.item_ids.column(items)}
    places = np.argsort(dataset.user_ids.in_reading_order())
    return pd.DataFrame({**columns, **more}).iloc[np.argsort(places[users], kind="stable")]


def _feature_table(id_column: str, ids: Ids, features: Features) -> pd.DataFrame:
    cells = {
        name: as_cells(feature)
        for name, feature in features.columns.items()
        if feature.kind != "vector"
    }
    return pd.DataFrame({id_column: ids.names, **cells}, dtype="str").iloc[ids.in_reading_order()]
