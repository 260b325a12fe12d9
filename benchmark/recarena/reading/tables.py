"""Reading a table as people save it. Cells stay text here, and each row keeps its line number."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from importlib.resources.abc import Traversable
from io import BytesIO
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from fsspec.compression import compr
from fsspec.utils import infer_compression

from recarena.errors import InputError
from recarena.text import decode

SEPARATORS = ("\t", "::", ";", ",", "|", " ")  # in order of preference, where two fit equally well
SAMPLE_LINES = 200
_UNIT_SEPARATOR = "\x1f"  # stands in for `::`, since parsers take one character
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def place(table: pd.DataFrame, row: int | None = None) -> str:
    """The file of a table, and the line of one of its rows, for a message."""
    name = table.attrs.get("source", "the DataFrame")
    return name if row is None else f"{name}, {table.attrs.get('unit', 'row')} {table.index[row]}"


def read_bytes(file: Traversable) -> bytes:
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    with file.open("rb") as raw:
        try:
            return bytes(compr[infer_compression(file.name)](raw, mode="rb").read())
        except Exception as error:  # each codec has its own
            raise InputError(f"{file} cannot be unpacked: {error}") from None


def read_table(
    source: Traversable | pd.DataFrame,
    is_header: Callable[[list[str]], bool] = lambda cells: False,
    encoding: str | None = None,
    separator: str | None = None,
) -> pd.DataFrame:
    """Read text, Parquet or a DataFrame. Columns are numbered if no line near the top `is_header`."""
    if isinstance(source, pd.DataFrame):
        return source.reset_index(drop=not any(source.index.names)).dropna(how="all")
    suffix = PurePath(source.name).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".json", ".jsonl"):
        raise InputError(f"{source}: {suffix} files are not read; save it as CSV or Parquet")
    try:
        if suffix in (".parquet", ".pq"):
            table = read_table(pd.read_parquet(BytesIO(read_bytes(source))))
        else:
            table = _parse(decode(read_bytes(source), encoding), is_header, separator)
    except (pa.ArrowException, csv.Error, _Malformed) as error:
        raise InputError(f"{source}: {error}") from None
    table.attrs["source"] = str(source)
    return table


class _Malformed(Exception):
    pass


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace(separator, _UNIT_SEPARATOR)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=_UNIT_SEPARATOR), [])]


def _shape(lines: list[str], separator: str) -> tuple[float, int]:
    """The share of lines that have the usual number of cells, and that number."""
    widths = [len(_cells(line, separator)) for line in lines if line.strip()]
    width, count = max(Counter(reversed(widths)).items(), key=lambda pair: (pair[0] > 1, pair[1]))
    return (count / len(widths) if width > 1 else 0), width


def _find_start(
    lines: list[str], is_header: Callable[[list[str]], bool], separators: tuple[str, ...]
) -> tuple[str, int, list[str] | None]:
    """The separator, the number of lines above the rows, and the header if there is one."""
    headers = [
        (separator == " ", number, rank, cells)
        for number, line in enumerate(lines[:30])
        for rank, separator in enumerate(separators)
        if sum(map(bool, cells := _cells(line, separator))) > 1 and is_header(cells)
    ]
    if headers:
        _, number, rank, cells = min(
            headers
        )  # a title's words may pass for a header split by spaces
        return separators[rank], number + 1, cells
    separator = max(separators, key=lambda option: _shape(lines, option)[0])
    share, width = _shape(lines, separator)
    if not share:
        raise _Malformed("it has one column; separate columns by commas, semicolons or tabs")
    rows = [_cells(line, separator) for line in lines]
    full = (n for n, cells in enumerate(rows) if len(cells) == width and sum(map(bool, cells)) > 1)
    return separator, next(full, 0), None


def _parse(
    text: str, is_header: Callable[[list[str]], bool], separator: str | None
) -> pd.DataFrame:
    lines = _LINE_BREAK.split(text[: 2**20], SAMPLE_LINES)[:SAMPLE_LINES]
    if not any(line.strip() for line in lines):
        raise _Malformed("the file is empty")
    separator, above, header = _find_start(
        lines, is_header, (separator,) if separator else SEPARATORS
    )
    width = len(header or _cells(lines[above], separator))
    if separator == "::":
        text, separator = text.replace("::", _UNIT_SEPARATOR), _UNIT_SEPARATOR
    content = (text if text.endswith("\n") else text + "\n").encode()
    del text
    table = _rows(content, separator, above, width)
    if header:
        table.columns = pd.Index(header)
    table.attrs["unit"] = "line"
    return table


def _rows(content: bytes, separator: str, above: int, width: int) -> pd.DataFrame:
    misfits: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits[row.number] = next(csv.reader([row.text], delimiter=separator), [])
        return "skip"

    names = [str(number) for number in range(width)]
    table: pd.DataFrame = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            skip_rows=above, column_names=names, use_threads=False, block_size=2**26
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=False if separator == _UNIT_SEPARATOR else '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).to_pandas()
    table.columns = pd.RangeIndex(width)
    numbers = np.arange(above + 1, above + 1 + len(table) + len(misfits))
    table.index = pd.Index(np.delete(numbers, [number - above - 1 for number in misfits]))
    if misfits:
        table = pd.concat([table, _refitted(misfits, width)]).sort_index()
    table = table.apply(lambda column: column.str.strip()) if len(table) else table
    return table[(table != "").any(axis=1)]


def _refitted(misfits: dict[int, list[str]], width: int) -> pd.DataFrame:
    """Spreadsheets add and drop empty cells at the end of a line; any other misfit is an error."""
    for number, cells in misfits.items():
        if any(cell.strip() for cell in cells[width:]):
            raise _Malformed(
                f"line {number} has {len(cells)} cells where the others have {width}: {cells}"
            )
        if any("\n" in cell for cell in cells):
            raise _Malformed(f"line {number} opens a quote that is not closed")
    rows = [(cells + [""] * width)[:width] for cells in misfits.values()]
    return pd.DataFrame(rows, index=list(misfits), dtype="str")
