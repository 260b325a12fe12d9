"""A file of test negatives: a row for each, or a line for each user."""

import re
from importlib.resources.abc import Traversable

import pandas as pd

from recarena.errors import InputError
from recarena.reading import cells, files, formats, sequences
from recarena.reading.columns import find_columns, is_header
from recarena.reading.settings import Columns, DataSettings
from recarena.reading.tables import Table

_USER_AND_TARGET = re.compile(r"^\(([^,]+),[^)]+\)")  # how NCF's files start a line
_TOP_LINES = 200


def read_negatives(
    source: Traversable | pd.DataFrame, settings: DataSettings
) -> tuple[str, "pd.Series[str]", "pd.Series[str]"]:
    """What messages call the file, and the user and the item of each negative."""
    columns = Columns(user=settings.columns.user, item=settings.columns.item)
    table = None if isinstance(source, pd.DataFrame) else _by_user(source, settings, columns)
    if table is None:
        table = formats.read_table(source, lambda line: is_header(line, columns), settings.encoding)
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows")
    if table.columns == ["user", "item"]:
        columns = Columns()
    elif table.cells.shape[1] == 2 and not table.has_header:
        is_swapped = (columns.user, columns.item) == (1, 0)
        columns = columns if is_swapped else Columns(user=0, item=1)
    found = find_columns(table, columns, ("user", "item", "session"))
    users = pd.Series(cells.ids(table, found["user"]))
    items = pd.Series(cells.ids(table, found["item"]))
    return table.source, users, items


def _by_user(file: Traversable, settings: DataSettings, columns: Columns) -> Table | None:
    """The file's rows, if it has no header and a line of several items for each user."""
    content = files.unpacked(file)
    if content.suffix in formats.BINARY_SUFFIXES:
        return None
    text, name = files.as_text(content, file, settings.encoding)
    top = [_ids_on(line) for line in text.split("\n", _TOP_LINES)[:_TOP_LINES] if line.strip()]
    if formats.JSON_START.match(text) or any(is_header(line, columns) for line in top):
        return None
    has_lists = any(len(line) > 2 for line in top)
    users = [line[0] for line in top if line]
    is_by_user = len(set(users)) == len(users) and columns.user in (None, 0)
    if not has_lists or not is_by_user:
        return None
    return sequences.from_lines([_ids_on(line) for line in files.lines_of(text)], str(file), name)


def _ids_on(line: str) -> list[str]:
    line = _USER_AND_TARGET.sub(r"\1", line)
    separator = next((mark for mark in "\t;," if mark in line), None)
    ids = [cell.strip(' "') for cell in line.split(separator)]
    return [name for name in ids if name]
