"""What was read, in sentences for the terminal and the board."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.data.dataset import Dataset, ticks_per_second
from recarena.reading.interactions import Interactions
from recarena.reading.tables import Table
from recarena.reading.times import FIRST_DATE
from recarena.text import counted, listing

_MOST_NAMES = 8


@dataclass(frozen=True)
class Account:
    """The files, the role of each column, and where every line went."""

    sources: tuple[str, ...]
    unit: str
    n_lines: int
    n_rows: int
    dropped: Counter[str]

    @classmethod
    def of(cls, files: Sequence[Interactions]) -> "Account":
        units = {file.unit for file in files}
        return cls(
            sources=_sources(files),
            unit=units.pop() if len(units) == 1 else "line",
            n_lines=sum(file.n_lines for file in files),
            n_rows=sum(len(file.rows) for file in files),
            dropped=sum((file.dropped for file in files), Counter()),
        )

    def notes(self, dataset: Dataset, n_repeats: int) -> tuple[str, ...]:
        """The dataset is what filters and the rule for repeats have left."""
        n_kept = len(dataset.rows)
        n_filtered = self.n_rows - n_repeats - n_kept
        dropped = self.dropped + Counter({"by filters": n_filtered, "as repeats": n_repeats})
        read = counted(self.n_lines, self.unit)
        if n_listed := self.n_rows + self.dropped.total() - self.n_lines:
            read += f" and {counted(n_listed, 'more item')} listed in them"
        tally = f"Of {read}, {n_kept:,} {'is' if n_kept == 1 else 'are'} kept"
        if dropped:
            causes = [f"{count:,} {cause}" for cause, count in dropped.items()]
            tally += f"; dropped: {listing(causes)}"
        span = f" {_span(dataset.rows.times)}" if dataset.has_times else ""
        return (*self.sources, f"{tally}.{span}")


def _sources(files: Sequence[Interactions]) -> tuple[str, ...]:
    """A sentence for each group of files that were read alike."""
    names_by_reading: dict[str, list[str]] = {}
    for file in files:
        roles = [f"{role} from {_column(column)}" for role, column in file.roles.items()]
        reading = ", ".join(roles)
        if unused := [_column(column) for column in file.unused if column != ""]:
            reading += f"; unused: {_some(unused)}"
        names_by_reading.setdefault(reading, []).append(file.name)
    return tuple(
        f"Read {_some(list(dict.fromkeys(names)))}: {reading}."
        for reading, names in names_by_reading.items()
    )


def _column(column: Hashable) -> str:
    return f"column {column}" if isinstance(column, int) else f"`{column}`"


def _some(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES:,} more"]
    return listing(names)


def _span(times: Array) -> str:
    ends = np.array([times.min(), times.max()])
    seconds = ends // ticks_per_second(times)
    if seconds[1] < FIRST_DATE:
        return f"The times are plain numbers, from {ends[0]:,} to {ends[1]:,}."
    first, last = seconds.astype("datetime64[s]").astype("datetime64[D]")
    if first == last:
        return f"All rows date from {first}."
    return f"The dates run from {first} to {last}."


def coverage(table: Table, ids: Array, role: str) -> str:
    n_lacking = int((~pd.Index(ids, dtype="str").isin(table.cells.index)).sum())
    if not n_lacking:
        return f"{table.name} has a row for every {role}"
    return f"{table.name} has no row for {n_lacking:,} of {counted(len(ids), role)}"
