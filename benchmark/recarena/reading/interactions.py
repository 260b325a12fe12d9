"""From one file of interactions to typed rows, with a column for each role."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

import pandas as pd

from recarena.errors import InputError
from recarena.reading import cells, doubts, times
from recarena.reading.columns import USUAL_NAMES, find_columns, is_header, matches
from recarena.reading.formats import read_table
from recarena.reading.sequences import read_sequences
from recarena.reading.settings import Columns, DataSettings
from recarena.reading.sources import Source
from recarena.reading.tables import Table

_MOVIELENS_FILES = ("ratings.dat", "u.data")
_MOVIELENS_COLUMNS = {"user": 0, "item": 1, "rating": 2, "time": 3}
_IF_EMPTY = {
    "user": '; to skip such rows, add `skip_users: [""]` to `dataset`',
    "item": '; to skip such rows, add `skip_items: [""]` to `dataset`',
    "event": "; mend it, or do without events: `columns: {event: false}`",
    "session": "; mend it, or do without sessions: `columns: {session: false}`",
}


@dataclass(frozen=True, eq=False)
class Interactions:
    """One file's rows, and how they were read."""

    rows: pd.DataFrame
    part: int  # TRAIN, VALID or TEST
    source: str
    name: str
    unit: str
    roles: dict[str, Hashable]  # the column that took each role
    unused: list[Hashable]
    n_lines: int
    dropped: Counter[str]  # the lines that gave no row, by cause


def read_interactions(
    source: Source, part: int, settings: DataSettings, wants_events: bool, min_rating: float | None
) -> Interactions:
    table, columns = _table_and_columns(source, settings)
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows")
    n_lines = table.dropped.total() + _n_lines_with_rows(table)
    # Events change what is scored, so a file's are taken only if the suite speaks of them.
    takes_events = wants_events or (isinstance(source, pd.DataFrame) and "event" in table.cells)
    sought = [role for role in USUAL_NAMES if role != "event" or takes_events]
    roles = find_columns(table, columns, sought)
    for role in ("rating", "time", "session"):
        if role in roles and cells.is_blank(table.cells[roles[role]]):
            del roles[role]
    unused = [name for name in table.columns if name not in roles.values()]
    table = _without_skipped_ids(table, roles, settings)
    allows_clock = settings.time_format is None or "%M" in settings.time_format
    if "time" in roles and allows_clock:
        table, unused = _with_time_of_day(table, roles["time"], unused)
    rows = _typed(table, roles, settings.time_format)

    if unused:
        table_in_use = table  # rows that a filter will drop raise no doubt
        if min_rating is not None and "rating" in rows:
            table_in_use = table.without(rows["rating"].to_numpy() < min_rating, "filtered")
        open_roles = [role for role, given in columns if given is None and role not in roles]
        doubts.refuse_lookalikes(table_in_use, unused, open_roles)
    return Interactions(
        rows, part, table.source, table.name, table.unit, roles, unused, n_lines, table.dropped
    )


def _n_lines_with_rows(table: Table) -> int:
    """A line of the layout `sequences` gives several rows."""
    numbers = table.cells.index.to_numpy()
    return 1 + int((numbers[1:] != numbers[:-1]).sum())


def _table_and_columns(source: Source, settings: DataSettings) -> tuple[Table, Columns]:
    columns = settings.columns
    if isinstance(source, pd.DataFrame):
        return read_table(source), columns
    if settings.layout == "sequences":
        return read_sequences(source, settings.encoding), Columns()
    table = read_table(source, lambda line: is_header(line, columns), settings.encoding)
    is_movielens = source.name.lower().startswith(_MOVIELENS_FILES) and table.cells.shape[1] == 4
    places_none = all(given is None or given is False for _, given in columns)
    if is_movielens and places_none and not table.has_header:
        switched_off = {role: False for role, given in columns if given is False}
        columns = Columns.model_validate(_MOVIELENS_COLUMNS | switched_off)
    return table, columns


def _without_skipped_ids(table: Table, roles: dict[str, Hashable], settings: DataSettings) -> Table:
    for role, skipped in (("user", settings.skip_users), ("item", settings.skip_items)):
        if skipped:
            is_skipped = cells.as_text(table.cells[roles[role]]).isin(skipped).to_numpy()
            table = table.without(is_skipped, f"with no {role} id")
        if table.cells.empty:
            raise InputError(f"`skip_{role}s` leaves no rows of {table.source}")
    return table


def _with_time_of_day(
    table: Table, column: Hashable, unused: list[Hashable]
) -> tuple[Table, list[Hashable]]:
    """Join a column of days with a `time` column that holds the time of day."""
    for other in matches(unused, "time", None):
        sample = table.sample().cells
        is_clock = cells.as_text(sample[other]).str.fullmatch(times.CLOCK).all()
        is_day = cells.as_text(sample[column]).str.fullmatch(r"\d+[-/.]\w+[-/.]\d+").all()
        if is_clock and is_day:
            joined = table.cells.copy(deep=False)
            joined[column] = cells.as_text(joined[column]) + " " + cells.as_text(joined[other])
            return replace(table, cells=joined), [name for name in unused if name != other]
    return table, unused


def _typed(table: Table, roles: dict[str, Hashable], time_format: str | None) -> pd.DataFrame:
    rows = pd.DataFrame(index=pd.RangeIndex(len(table.cells)))
    for role, column in roles.items():
        if role == "rating":
            rows[role] = cells.ratings(table, column)
        elif role == "time":
            rows[role] = times.read_times(table, column, time_format)
        elif role == "history":
            rows[role] = cells.lists_of_ids(table.cells[column]).to_numpy()
        else:
            rows[role] = cells.ids(table, column, _IF_EMPTY[role])
    return rows
