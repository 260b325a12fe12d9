"""Tables as the content of a CSV or Parquet file."""

from pathlib import Path

import pandas as pd
from pandas.api.types import is_string_dtype

from recarena.errors import InputError
from recarena.text import guard_cell


def as_csv(table: pd.DataFrame) -> str:
    """No text in it can run as a formula in a spreadsheet."""
    guarded = {
        str(name): table[name].astype("category").map(guard_cell, na_action="ignore")
        for name in table
        if is_string_dtype(table[name].dropna())
    }
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: the name must end in .csv or .parquet")


def as_file(path: Path, table: pd.DataFrame) -> bytes:
    """A table in the format that the path's suffix names."""
    is_csv = path.suffix.lower() == ".csv"
    return as_csv(table).encode() if is_csv else table.to_parquet(index=False)
