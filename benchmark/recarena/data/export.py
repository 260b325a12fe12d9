"""Writing rows in their original ids."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from recarena.api.arrays import Array
from recarena.data.dataset import Dataset, Ids
from recarena.errors import InputError
from recarena.protocol.folds import Fold
from recarena.protocol.splits import PART_NAMES
from recarena.reading.attributes import as_cells
from recarena.text import guard_cell


def as_csv(table: pd.DataFrame) -> str:
    """No text can run as a formula in a spreadsheet."""
    texts = {
        str(name): table[name].astype("category").map(guard_cell, na_action="ignore")
        for name in table
        if is_string_dtype(table[name].dropna())
    }
    return table.assign(**texts).to_csv(index=False, lineterminator="\n")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: the name must end in .csv or .parquet")


def as_file(path: Path, table: pd.DataFrame) -> bytes:
    """A table in the format that the path's suffix names."""
    is_csv = path.suffix.lower() == ".csv"
    return as_csv(table).encode() if is_csv else table.to_parquet(index=False)


def _names(ids: Ids, indices: Array) -> pd.Categorical:
    return pd.Categorical.from_codes(indices, pd.Index(ids.names, dtype="str"))


def _by_user(dataset: Dataset, users: Array, items: Array, **more: Array) -> pd.DataFrame:
    order = np.argsort(np.argsort(dataset.user_ids.in_reading_order())[users], kind="stable")
    return pd.DataFrame(
        {"user": _names(dataset.user_ids, users), "item": _names(dataset.item_ids, items), **more}
    ).iloc[order]


def split_tables(dataset: Dataset, parts: Array, fold: Fold) -> Iterator[tuple[str, pd.DataFrame]]:
    """The parts, the test negatives and the features. Ratings that the data lacks are left empty."""
    for part, name in PART_NAMES.items():
        rows = dataset.rows.take(parts == part)
        blank = np.full(len(rows), np.nan)
        ratings = rows.ratings.astype(np.int64) if (rows.ratings % 1 == 0).all() else rows.ratings
        columns = {"rating": ratings if dataset.has_ratings else blank, "time": rows.times}
        yield name, _by_user(dataset, rows.users, rows.items, **columns)
    test = fold.testing.holdout
    for name, negatives in test.negatives.items():
        owners, items = negatives.flat()
        yield name, _by_user(dataset, test.revealed.users[owners], items)
    for role, ids, features in (
        ("user", dataset.user_ids, dataset.user_features),
        ("item", dataset.item_ids, dataset.item_features),
    ):
        if len(features):
            cells = {name: as_cells(column) for name, column in features.columns.items()}
            yield (
                f"{role}s",
                pd.DataFrame({f"{role}_id": ids.names, **cells}, dtype="str").iloc[
                    ids.in_reading_order()
                ],
            )
