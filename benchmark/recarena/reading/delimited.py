"""Text with separators, parsed by Arrow. Cells stay text, and each row keeps its line number."""

import csv
import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from recarena.api.arrays import Array
from recarena.errors import InputError
from recarena.reading.dialect import STAND_IN, Dialect
from recarena.reading.tables import ABOVE, CONTINUED, EMPTY, Table


def parse(text: str, dialect: Dialect) -> Table:
    separator = dialect.separator
    body = text.split("\n", dialect.n_above)[-1] if text.count("\n") >= dialect.n_above else ""
    continued: list[int] = []
    if separator == "::":
        body = body.replace("::", STAND_IN)
        separator = STAND_IN
    elif '"' in body:
        body, continued = _with_sound_quotes(body, separator, dialect.width)
    content = body.encode()
    del body
    if content and not content.endswith(b"\n"):
        content += b"\n"
    lines = np.delete(np.arange(content.count(b"\n")), continued) + dialect.n_above + 1
    cells = _rows(content, separator, dialect.width, lines) if content else pd.DataFrame()
    if dialect.header and content:
        cells.columns = pd.Index(dialect.header)
    dropped = Counter({ABOVE: dialect.n_above, CONTINUED: len(continued)})
    is_empty = (cells == "").all(axis=1).to_numpy()
    return Table(cells, unit="line", dropped=dropped).without(is_empty, EMPTY)


def _with_sound_quotes(body: str, separator: str, width: int) -> tuple[str, list[int]]:
    """Escape each quote that starts a cell and does not wrap it, lest it swallow rows.

    Returns the text, and the lines, from 0, that only continue a quoted cell.
    """
    mark = re.escape(separator)
    closing = rf'" *(?![^{mark}\n])'
    within_a_cell = rf'(?<=[^{mark}\n])"'
    on_one_line = rf'"(?:[^"\n]++|"")*+{closing}'
    harmless = re.compile(rf'(?:[^"]++|{within_a_cell}|{on_one_line})*+')
    on_several_lines = re.compile(rf'"(?:[^"]++|"")*+{closing}')
    bare_cell = re.compile(rf"[^{mark}\n]*")

    pieces = []
    continued: list[int] = []
    line = position = 0
    while (skipped := harmless.match(body, position)) and skipped.end() < len(body):
        line += skipped[0].count("\n")
        cell = on_several_lines.match(body, skipped.end())
        if cell and not _spans_whole_rows(cell, separator, width):
            n_breaks = cell[0].count("\n")
            continued += range(line + 1, line + 1 + n_breaks)
            line += n_breaks
            pieces += [skipped[0], cell[0]]
        else:
            cell = bare_cell.match(body, skipped.end())
            assert cell  # the pattern matches anywhere
            pieces += [skipped[0], '"', cell[0].replace('"', '""'), '"']
        position = cell.end()
    return "".join([*pieces, body[position:]]), continued


def _spans_whole_rows(cell: re.Match[str], separator: str, width: int) -> bool:
    """Whether two stray quotes happen to pair up, as in `"Intro` and, lines later, `12"`."""
    body = cell.string
    start = body.rfind("\n", 0, cell.start()) + 1
    end = body.find("\n", cell.end())
    lines = body[start : end if end >= 0 else None].split("\n")
    return all(line.count(separator) == width - 1 for line in lines if line.strip())


def _rows(content: bytes, separator: str, width: int, lines: Array) -> pd.DataFrame:
    misfits: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits[row.number - 1] = row.text
        return "skip"

    names = [str(number) for number in range(width)]
    table: pd.DataFrame = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=False if separator == STAND_IN else '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    table.columns = pd.RangeIndex(width)
    table.index = pd.Index(np.delete(lines, list(misfits)))
    if misfits:
        rows = [_refitted(text, separator, width, lines[row]) for row, text in misfits.items()]
        refitted = pd.DataFrame(rows, index=lines[list(misfits)], dtype="str")
        table = pd.concat([table, refitted]).sort_index()
    for column in table:
        table[column] = table[column].str.strip()
    return table


def _refitted(text: str, separator: str, width: int, line: int) -> list[str]:
    """Spreadsheets add and drop empty cells at the end of a line; any other misfit is an error."""
    cells = next(csv.reader([text], delimiter=separator), [])
    if any(cell.strip() for cell in cells[width:]):
        raise InputError(
            f"line {line} has {len(cells)} cells where the others have {width}: {cells}"
        )
    return (cells + [""] * width)[:width]
