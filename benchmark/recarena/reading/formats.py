"""From a file of any format, or a DataFrame, to a table."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources.abc import Traversable
from io import BytesIO

import pandas as pd
import pyarrow as pa

from recarena.errors import InputError
from recarena.reading import delimited, files, json_lines, workbooks
from recarena.reading.dialect import SEPARATORS, find_dialect
from recarena.reading.tables import EMPTY, IsHeader, Table

NAME = "recarena name"  # in a DataFrame's `attrs`: what a board calls it
_PARQUET = (".parquet", ".pq")
BINARY_SUFFIXES = (*_PARQUET, *workbooks.SUFFIXES)
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_JSON = (".json", ".jsonl", ".ndjson")


def read_table(
    source: Traversable | pd.DataFrame,
    is_header: IsHeader = lambda cells: False,
    encoding: str | None = None,
    separators: tuple[str, ...] = SEPARATORS,
) -> Table:
    """The columns are numbered if the file has no header."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    content = files.unpacked(source)
    suffix = content.suffix
    name = source.name
    if suffix in _PARQUET:
        with _naming(source):
            table = _from_frame(pd.read_parquet(BytesIO(content.data)))
        return replace(table, source=str(source), name=name)
    if suffix in workbooks.SUFFIXES:
        separators = ("\t",)
        with _naming(source):
            text = workbooks.sheet_text(content, name, is_header)
    else:
        text, name = files.as_text(content, source, encoding)
    del content  # a large file should not be in memory more often than it must
    with _naming(source):
        if not text or text.isspace():
            raise InputError("the file is empty")
        if suffix in _JSON or JSON_START.match(text):
            table = json_lines.parse(text)
        else:
            table = delimited.parse(text, find_dialect(text, is_header, separators))
    return replace(table, source=str(source), name=name)


def _from_frame(frame: pd.DataFrame) -> Table:
    cells = frame.reset_index(drop=not any(frame.index.names))
    name = frame.attrs.get(NAME, Table.name)
    return Table(cells, name=name).without(cells.isna().all(axis=1).to_numpy(), EMPTY)


@contextmanager
def _naming(file: Traversable) -> Iterator[None]:
    try:
        yield
    except (InputError, pa.ArrowException, csv.Error) as error:
        raise InputError(f"{file}: {error}") from None
