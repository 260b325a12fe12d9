"""From a file of interactions to typed rows: user, item and, where the file has them, rating and time."""

from importlib.resources.abc import Traversable

import numpy as np
import pandas as pd

from recarena.errors import InputError
from recarena.reading import cells
from recarena.reading.columns import find_columns, is_header
from recarena.reading.settings import Columns, DataSettings
from recarena.reading.tables import place, read_bytes, read_table
from recarena.text import decode

MOVIELENS_FILES = ("ratings.dat", "u.data")


def read_rows(source: Traversable | pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    columns = settings.columns
    if settings.layout == "sequences" and not isinstance(source, pd.DataFrame):
        table, columns = _read_sequences(source, settings.encoding), Columns()
    else:
        table = read_table(source, lambda line: is_header(line, columns), settings.encoding)
        if (
            table.columns.equals(pd.RangeIndex(4))
            and columns == Columns()
            and _is_movielens(source)
        ):
            columns = Columns(user=0, item=1, rating=2, time=3)
    if table.empty:
        raise InputError(f"{place(table)} has no rows")
    found = find_columns(table, columns)
    rows = pd.DataFrame(
        {
            role: cells.ids(table, found[role])
            for role in ("user", "item", "event", "session")
            if role in found
        },
        index=table.index,
    )
    if "rating" in found and not _is_blank(table[found["rating"]]):
        rows["rating"] = cells.ratings(table, found["rating"])
    if "time" in found and not _is_blank(table[found["time"]]):
        rows["time"] = cells.times(table, found["time"], settings.time_format)
    rows.attrs = table.attrs
    return rows


def _is_blank(column: "pd.Series[str]") -> bool:
    return bool((column.isna() | (column == "")).all())


def _is_movielens(source: Traversable | pd.DataFrame) -> bool:
    return not isinstance(source, pd.DataFrame) and source.name.lower().startswith(MOVIELENS_FILES)


def _read_sequences(file: Traversable, encoding: str | None) -> pd.DataFrame:
    """Each line is `user item item ...`, oldest first."""
    lines = [line.split() for line in decode(read_bytes(file), encoding).splitlines()]
    lengths = [len(line[1:]) for line in lines]
    table = pd.DataFrame(
        {
            "user": [line[0] for line in lines for _ in line[1:]],
            "item": [i for line in lines for i in line[1:]],
        },
        index=np.repeat(np.arange(1, len(lines) + 1), lengths),
    )
    table.attrs = {"source": str(file), "unit": "line"}
    return table
