"""A column of times as 64-bit integers."""

import re
import warnings
from collections.abc import Hashable
from typing import NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_integer_dtype

from recarena.api.arrays import Array
from recarena.data.dataset import ticks_per_second
from recarena.errors import InputError
from recarena.reading.cells import as_numbers, as_text
from recarena.reading.tables import Table

CLOCK = r"(?i)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
FIRST_DATE = 10**8  # in seconds, 1973: smaller numbers count something else
_LAST_DATE = 10**10
_WHOLE = r"-?\d{1,19}"
_GROUPED = "-?\\d{1,3}(?:[,.' \u00a0\u202f]\\d{3}){2,}"  # 978,300,760
_THREE_FIELDS = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{2,4})\b"
_UNMARKED = {  # by number of digits
    6: ("%y%m%d", "%d%m%y", "%m%d%y"),
    8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"),
    14: ("%Y%m%d%H%M%S",),
}
_DAYS = r"[345]\d{4}([.,]\d+)?"  # how a spreadsheet counts the days from 1982 to 2064
_DAYS_TO_1970 = 25_569
_NO_TIME = "is not a time; mend it, or do without times: `columns: {time: false}`"


def read_times(table: Table, column: Hashable, time_format: str | None = None) -> Array:
    """Whole numbers stay as they are; dates and fractions get the coarsest unit that holds them."""
    cells = table.cells[column]
    if is_datetime64_any_dtype(cells):
        return _ticks(table, column, pd.to_datetime(cells, utc=True))
    if time_format == "spreadsheet":
        return _from_days(table, column)
    if time_format and time_format != "number":
        return _ticks(table, column, _formatted(as_text(cells), time_format))
    if is_integer_dtype(cells) and not cells.hasnans:
        numbers = cells.to_numpy(np.int64)
        return numbers if time_format else _unmarked_dates(table, column, numbers)

    text = as_text(cells)
    is_whole = text.str.isdecimal().all()
    if not is_whole:
        text = text.mask(text.str.fullmatch(_GROUPED), text.str.replace(r"[^\d-]", "", regex=True))
        text = text.str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)
        is_whole = text.str.fullmatch(_WHOLE).all()
    if not is_whole and np.isfinite(as_numbers(text[text != ""].head(1000))).mean() < 0.5:
        return _ticks(table, column, _dates(table, column, text))
    if not time_format and text.head(1).str.fullmatch(_DAYS).all():
        is_day = text.str.fullmatch(_DAYS).to_numpy()
        if is_day.all():
            _refuse_two_readings(table, column, is_day, ["spreadsheet", "number"])
    if not is_whole:
        return _fractions(table, column, text)
    try:
        numbers = text.astype("int64[pyarrow]").to_numpy(np.int64)
    except ValueError:
        table.refuse(column, ~(np.abs(as_numbers(text)) < 2.0**63), "does not fit in 64 bits")
    return numbers if time_format else _unmarked_dates(table, column, numbers)


def in_one_unit(times: Array) -> Array:
    """Where dates since 1970 come in seconds, milliseconds and so on, give all the finest unit."""
    finest = ticks_per_second(times)
    if finest == 1 or times.min() >= FIRST_DATE * finest:
        return times
    factors = (times < FIRST_DATE).astype(np.int64)  # such as 0 for "unknown", which stays
    for ticks in (1, 10**3, 10**6, 10**9):
        seconds = times // ticks
        factors[(seconds >= FIRST_DATE) & (seconds < _LAST_DATE)] = finest // ticks
    # Numbers that lie between two units show a counter, which must stay as it is.
    return times * factors if factors.all() else times


def _from_days(table: Table, column: Hashable) -> Array:
    days = as_numbers(table.cells[column])
    if (is_bad := ~(np.abs(days) < 10**6)).any():
        table.refuse(column, is_bad, _NO_TIME)
    return np.asarray(np.rint((days - _DAYS_TO_1970) * 86_400), np.int64)


def _unmarked_dates(table: Table, column: Hashable, numbers: Array) -> Array:
    """Numbers that all spell dates, such as 20201113, are dates."""
    width = len(str(numbers.max(initial=0)))
    width += width % 2  # a number has lost its leading zero
    if width not in _UNMARKED:
        return numbers

    def dates(some: Array, form: str) -> "pd.Series[pd.Timestamp]":
        codes, distinct = pd.factorize(some)
        return _formatted(pd.Series(distinct).astype("str").str.zfill(width), form).iloc[codes]

    def fits(some: Array, form: str) -> bool:
        return bool(dates(some, form).dt.year.between(1900, 2100).all())

    forms = [form for form in _UNMARKED[width] if fits(numbers[:100], form) and fits(numbers, form)]
    if width == 6 and forms:  # so few digits may also be a counter
        if forms == ["%y%m%d"]:  # which sorts as its number does
            return numbers
        forms.append("number")
    if len(forms) > 1:
        _refuse_two_readings(table, column, numbers > 0, forms)
    return _ticks(table, column, dates(numbers, forms[0])) if forms else numbers


def _fractions(table: Table, column: Hashable, text: "pd.Series[str]") -> Array:
    numbers = as_numbers(text)
    if (is_bad := ~(np.abs(numbers) < 2.0**62)).any():
        table.refuse(column, is_bad, _NO_TIME)
    if (is_rounded := text.str.fullmatch(r"\d([.,]\d{1,5})?[eE]\+?(0?[89]|1\d)")).mean() > 0.5:
        table.refuse(column, is_rounded, "has lost digits; save the column as whole numbers")
    scale = 1
    if (numbers % 1).any():
        scale = 10**6 if np.abs(numbers).max() < 1e11 else 10**3
    return np.asarray(np.rint(numbers * scale), np.int64)


def _formatted(text: "pd.Series[str]", time_format: str) -> "pd.Series[pd.Timestamp]":
    try:
        return pd.to_datetime(text, format=time_format, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"time_format {time_format!r}: {error}") from None


def _dates(table: Table, column: Hashable, text: "pd.Series[str]") -> "pd.Series[pd.Timestamp]":
    dates = _formatted(text, "ISO8601")
    if not dates.hasnans:
        return dates
    if (is_clock := text.str.fullmatch(CLOCK)).any():
        table.refuse(column, is_clock, "is a time of day with no date")
    day_first = _is_day_first(table, column, text)
    with warnings.catch_warnings(action="ignore"):
        rest = pd.to_datetime(
            text[dates.isna()], format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
    return dates.dt.as_unit("us").fillna(rest)


def _is_day_first(table: Table, column: Hashable, text: "pd.Series[str]") -> bool:
    fields = text.str.extract(_THREE_FIELDS).astype(float)
    has_fields = fields.notna().all(axis=1).to_numpy()
    if not has_fields.any():
        return False
    first, second, third = fields.to_numpy().T
    day_first = bool((first > 12).any())
    month_first = bool((second > 12).any())
    example = text[has_fields].iloc[0]
    mark = example.lstrip("0123456789")[0]
    year = "%y" if np.nanmax(third) < 100 else "%Y"
    orders = []
    if not month_first:
        orders.append(("%d", "%m", year))
    if not day_first and ((np.abs(first - second) > 0).any() or month_first):
        orders.append(("%m", "%d", year))
    # Nobody who writes dots puts a short year first.
    if not month_first and mark != "." and np.nanmin(third) >= 1 and np.nanmax(third) <= 31:
        orders.append(("%y", "%m", "%d"))
    if not orders:
        table.refuse(column, second > 12, "has the month first, and other lines the day")
    if len(orders) > 1:
        forms = [mark.join(order) + _clock_format(example) for order in orders]
        is_unclear = has_fields & (first != second)
        _refuse_two_readings(table, column, is_unclear, forms)
    return day_first


def _clock_format(example: str) -> str:
    seconds = ":%S" if example.count(":") > 1 else ""
    if example.lower().endswith("m"):
        return f" %I:%M{seconds} %p"
    return f" %H:%M{seconds}" if ":" in example else ""


def _refuse_two_readings(
    table: Table, column: Hashable, is_unclear: Array, forms: list[str]
) -> NoReturn:
    settings = " or ".join(f'`time_format: "{form}"`' for form in forms)
    table.refuse(column, is_unclear, f"reads in more than one way; add {settings} to `dataset`")


def _ticks(table: Table, column: Hashable, dates: "pd.Series[pd.Timestamp]") -> Array:
    if dates.hasnans:
        table.refuse(column, dates.isna(), _NO_TIME)
    ticks = dates.astype("int64").to_numpy()
    for _ in range(("s", "ms", "us", "ns").index(dates.dt.unit)):
        if (ticks % 1000).any():
            break
        ticks = ticks // 1000
    return ticks
