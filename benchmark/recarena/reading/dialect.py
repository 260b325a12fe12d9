"""How a text file lays out its table: the separator, the header and the lines above it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from recarena.errors import InputError
from recarena.reading.tables import IsHeader

SEPARATORS = ("\t", "::", ";", ",", "|", " ")  # in order of preference, where two fit equally well
STAND_IN = "\x1f"  # for `::`, since parsers take one character
_SAMPLE_LINES = 200
_MOST_TITLE_LINES = 30


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    n_above: int  # the lines above the first row, the header included
    header: list[str] | None
    fit: tuple[bool, bool, float]  # the dialect with the greatest is taken


def find_dialect(text: str, is_header: IsHeader, separators: tuple[str, ...]) -> Dialect:
    lines = text[: 2**20].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    dialects = [_dialect(lines, separator, is_header) for separator in separators]
    best = max(filter(None, dialects), key=lambda dialect: dialect.fit, default=None)
    if best is None:
        raise InputError("it has one column; separate columns by commas, semicolons or tabs")
    return best


def _dialect(lines: list[str], separator: str, is_header: IsHeader) -> Dialect | None:
    split = {n: _cells(line, separator) for n, line in enumerate(lines) if separator in line}
    rows = {n: cells for n, cells in split.items() if sum(map(bool, cells)) > 1}
    if not rows:
        return None
    [(width, count)] = Counter(map(len, reversed(rows.values()))).most_common(1)
    for n, cells in rows.items():
        if n < _MOST_TITLE_LINES and is_header(cells):
            # A title's words may pass for a header that is split by spaces.
            return Dialect(separator, len(cells), n + 1, cells, (separator != " ", True, -n))
    first, *others = [n for n, cells in rows.items() if len(cells) == width]
    if _stands_out(rows[first], [rows[n] for n in others]):
        return Dialect(separator, width, first + 1, rows[first], (False, False, count))
    return Dialect(separator, width, first, None, (False, False, count))


def _cells(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()].replace(separator, STAND_IN)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=STAND_IN))]


def _stands_out(first: list[str], others: list[list[str]]) -> bool:
    """A header of unknown names has no number, and has a word above a column with digits."""
    if not others or any(re.fullmatch(r"[\d\W]+", cell) for cell in first):
        return False
    has_digit = re.compile(r"\d").search
    columns = zip(first, *others, strict=True)
    return any(top and not has_digit(top) and all(map(has_digit, rest)) for top, *rest in columns)
