"""Columns of cells as ids and numbers. A bad cell is reported with its file, line and value."""

import re
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from recarena.api.arrays import Array
from recarena.errors import InputError
from recarena.reading.tables import Table
from recarena.text import unguard_cell

# The last are a spreadsheet's errors.
MISSING = r"(?i)|n/?a|nan|null|none|unknown|[-?]|#[a-z/0]+[!?]?"
LISTS = (list, tuple, set, np.ndarray)
TRUTH_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def as_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    # One gap turns a column of whole numbers into floats.
    if is_float_dtype(cells):
        numbers = cells.dropna().to_numpy(np.float64)
        if ((np.abs(numbers) < 2.0**63) & (numbers == np.rint(numbers))).all():
            cells = cells.astype("Int64").astype("str")
    return cells.astype("str").fillna("").str.strip()


def is_blank(cells: "pd.Series[str]") -> bool:
    return all((as_text(some) == "").all() for some in (cells.head(100), cells))


def ids(table: Table, column: Hashable, hint: str = "") -> pd.Categorical:
    cells = table.cells[column]
    if cells.dtype == object:
        is_nested = cells.map(lambda cell: isinstance(cell, (*LISTS, dict)))
        if is_nested.any():
            table.refuse(column, is_nested, "is not one id")
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    labels = as_text(pd.Series(np.asarray(distinct))).map(unguard_cell)
    if (is_empty := (labels == "").to_numpy()).any():
        table.refuse(column, is_empty[codes], f"is an empty id{hint}")
    merged, names = pd.factorize(labels)
    return pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype="str"))


def as_numbers(cells: "pd.Series[str]") -> Array:
    """Floats, with NaN for what is no number. Currency signs and thousands marks are dropped."""
    if is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = as_text(pd.Series(distinct)).str.normalize("NFKC").str.replace("\u2212", "-")
    text = text.str.replace(r"^[$€£¥] ?| ?[$€£¥%]$", "", regex=True)
    decimal = _decimal_mark(text, cells.name)
    is_grouped = text.str.fullmatch(rf"-?\d{{1,3}}([^\d{decimal}-]\d{{3}})+([{decimal}]\d+)?")
    text = text.mask(is_grouped, text.str.replace(rf"[^\d{decimal}-]", "", regex=True))
    text = text.str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)[codes]


def _decimal_mark(text: "pd.Series[str]", column: Hashable) -> str:
    def is_decimal(mark: str) -> bool:
        ends_so = text.str.fullmatch(rf"-?[\d.,' ]*\d[{mark}]\d+")
        return bool((ends_so & ~text.str.fullmatch(rf"-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+")).any())

    if is_decimal(".") or text.str.fullmatch(r"-?\d+(,\d{3}){2,}").any():
        return "."
    if is_decimal(","):
        return ","
    if (either := text.str.fullmatch(r"-?\d{1,3},\d{3}")).any():
        raise InputError(
            f"{text[either].iloc[0]!r} in column {column!r} could have a decimal comma or a mark "
            "between thousands; save the column as plain numbers"
        )
    return "."


def ratings(table: Table, column: Hashable) -> Array:
    cells = table.cells[column]
    if as_text(cells.head(100)).str.lower().isin(TRUTH_VALUES).all():
        values = as_text(cells).str.lower().map(TRUTH_VALUES).to_numpy(np.float64)
    else:
        values = as_numbers(as_text(cells) if cells.dtype == object else cells)
    if (is_bad := ~(np.abs(values) < np.finfo(np.float32).max)).any():
        problem = "is not a number; mend it, or do without ratings: `columns: {rating: false}`"
        table.refuse(column, is_bad, problem)
    return values.astype(np.float32)


def lists_of_ids(cells: "pd.Series[str]") -> "pd.Series[Any]":
    """A tuple for each cell: from a list, from a list as it prints, or from ids between spaces."""

    def ids_in(cell: object) -> tuple[str, ...]:
        if isinstance(cell, LISTS):
            return tuple(map(_id_text, cell))
        if cell is None or cell is pd.NA or cell != cell:
            return ()
        text = _id_text(cell)
        if text.startswith("["):
            text = re.sub(r"""[\[\]'",]""", " ", text)
        return tuple(map(sys.intern, text.split()))  # histories name the same items over and over

    return pd.Series([ids_in(cell) for cell in cells], dtype=object)


def _id_text(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else str(cell).strip()
