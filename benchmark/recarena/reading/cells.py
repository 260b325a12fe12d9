"""Columns of cells as ids, numbers and times. A bad cell is reported with its file, line and value."""

import re
import warnings
from collections.abc import Hashable
from typing import NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import (
    is_datetime64_any_dtype,
    is_float_dtype,
    is_integer_dtype,
    is_numeric_dtype,
)

from recarena.api.arrays import Array
from recarena.data.dataset import ticks_per_second
from recarena.errors import InputError
from recarena.reading.tables import place
from recarena.text import unguard_cell

MISSING = (
    r"(?i)|n/?a|nan|null|none|unknown|[-?]|#[a-z/0]+[!?]?"  # the last are a spreadsheet's errors
)
_GROUPED = r"-?\d{1,3}(?:[,.' \u00a0\u202f]\d{3}){2,}"  # 978,300,760
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b"


def refuse(
    table: pd.DataFrame, column: Hashable, bad: "Array | pd.Series[bool]", problem: str
) -> NoReturn:
    row = int(np.argmax(bad))
    value = table[column].iloc[row]
    raise InputError(
        f"{place(table, row)}: {'' if pd.isna(value) else str(value)!r} in column {column!r} {problem}"
    )


def as_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    if is_float_dtype(cells) and (cells.dropna() % 1 == 0).all():
        cells = cells.astype("Int64").astype(
            "str"
        )  # one gap turns a column of whole numbers into floats
    return cells.astype("str").fillna("").str.strip()


def ids(table: pd.DataFrame, column: Hashable) -> pd.Categorical:
    codes, distinct = pd.factorize(table[column], use_na_sentinel=False)
    labels = as_text(pd.Series(np.asarray(distinct))).map(unguard_cell)
    if (empty := (labels == "").to_numpy()).any():
        refuse(table, column, empty[codes], "is an empty id")
    merged, names = pd.factorize(labels)
    return pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype="str"))


def as_numbers(cells: "pd.Series[str]") -> Array:
    """Floats, with NaN for whatever is not a number. Currency signs and marks between thousands are dropped."""
    if is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = as_text(pd.Series(distinct)).str.normalize("NFKC").str.replace("\u2212", "-")
    text = text.str.replace(r"^[$€£¥] ?| ?[$€£¥%]$", "", regex=True)
    decimal = _decimal_mark(text, cells.name)
    is_grouped = text.str.fullmatch(rf"-?\d{{1,3}}([^\d{decimal}-]\d{{3}})+([{decimal}]\d+)?")
    text = text.mask(is_grouped, text.str.replace(rf"[^\d{decimal}-]", "", regex=True)).str.replace(
        ",", "."
    )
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
            f"{text[either].iloc[0]!r} in column {column!r} could have a decimal comma or a mark between thousands; "
            "save the column as plain numbers"
        )
    return "."


def ratings(table: pd.DataFrame, column: Hashable) -> Array:
    values = as_numbers(table[column])
    if (bad := ~(np.abs(values) < np.finfo(np.float32).max)).any():
        refuse(table, column, bad, "is not a number")
    return values.astype(np.float32)


def times(table: pd.DataFrame, column: Hashable, time_format: str | None = None) -> Array:
    """64-bit integers: whole numbers as they are; dates and fractions in the coarsest unit that holds them."""
    cells = table[column]
    if is_datetime64_any_dtype(cells):
        return _ticks(table, column, pd.to_datetime(cells, utc=True))
    if is_integer_dtype(cells) and not cells.hasnans and not time_format:
        return cells.to_numpy(np.int64)
    text = as_text(cells)
    if time_format:
        return _ticks(table, column, _formatted(text, time_format))
    if not text.str.fullmatch(r"-?\d{1,19}").all():
        text = text.mask(text.str.fullmatch(_GROUPED), text.str.replace(r"[^\d-]", "", regex=True))
        text = text.str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)
        if not text.str.fullmatch(r"-?\d{1,19}").all():
            numbers = as_numbers(text)
            if np.isfinite(numbers).mean() >= 0.5:
                return _fractions(table, column, text, numbers)
            return _ticks(table, column, _dates(table, column, text))
    try:
        return text.astype("int64[pyarrow]").to_numpy(np.int64)
    except ValueError:
        refuse(table, column, np.abs(as_numbers(text)) >= 2.0**63, "does not fit in 64 bits")


def in_one_unit(parts: list[Array]) -> Array:
    """Join several files' times. Dates of one era that differ a hundredfold were read in different units."""
    latest = max(parts, key=np.max)
    factors = (ticks_per_second(latest) // ticks_per_second(part) for part in parts)
    is_coarser = (10**8 < part.max() < latest.max() // 100 for part in parts)
    return np.concatenate(
        [part * f if c else part for part, f, c in zip(parts, factors, is_coarser, strict=True)]
    )


def _fractions(
    table: pd.DataFrame, column: Hashable, text: "pd.Series[str]", numbers: Array
) -> Array:
    if (bad := ~(np.abs(numbers) < 2.0**62)).any():
        refuse(table, column, bad, "is not a time")
    if (rounded := text.str.fullmatch(r"\d([.,]\d{1,5})?[eE]\+?(0?[89]|1\d)")).mean() > 0.5:
        refuse(table, column, rounded, "has lost digits; save the column as whole numbers")
    scale = 1 if (numbers % 1 == 0).all() else 10**6 if np.abs(numbers).max() < 1e11 else 10**3
    return np.asarray(np.rint(numbers * scale), np.int64)


def _formatted(text: "pd.Series[str]", time_format: str) -> "pd.Series[pd.Timestamp]":
    try:
        return pd.to_datetime(text, format=time_format, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"time_format {time_format!r}: {error}") from None


def _dates(
    table: pd.DataFrame, column: Hashable, text: "pd.Series[str]"
) -> "pd.Series[pd.Timestamp]":
    dates = _formatted(text, "ISO8601")
    if not dates.hasnans:
        return dates
    first, second = text.str.extract(_DAY_AND_MONTH).astype(float).to_numpy().T
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first and month_first:
        refuse(
            table, column, second > 12, "has the month first, while other lines have the day first"
        )
    if not day_first and not month_first and (differ := np.abs(first - second) > 0).any():
        setting = (
            'add `time_format: "%d/%m/%Y"` or `"%m/%d/%Y"`, with any time of day, to `dataset`'
        )
        refuse(table, column, differ, f"reads both day first and month first; {setting}")
    with warnings.catch_warnings(action="ignore"):
        rest = pd.to_datetime(
            text[dates.isna()], format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
    return dates.dt.as_unit("us").fillna(rest)


def _ticks(table: pd.DataFrame, column: Hashable, dates: "pd.Series[pd.Timestamp]") -> Array:
    if dates.hasnans:
        refuse(table, column, dates.isna(), "is not a time")
    ticks = dates.astype("int64").to_numpy()
    for _ in range(("s", "ms", "us", "ns").index(dates.dt.unit)):
        if (ticks % 1000).any():
            break
        ticks = ticks // 1000
    return ticks
