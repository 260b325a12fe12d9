"""A table of cells, which knows where each of its rows came from."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import NoReturn, Self

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.errors import InputError

IsHeader = Callable[[list[str]], bool]

# Why a line is not a row, in the words of the board.
ABOVE = "of header or title"
EMPTY = "empty"
CONTINUED = "within a row that spans lines"


@dataclass(frozen=True, eq=False)
class Table:
    cells: pd.DataFrame  # by line or row number; with no header, its columns are numbered
    source: str = "the DataFrame"  # for messages
    name: str = "a DataFrame"  # for boards, which are published, so never a whole path
    unit: str = "row"
    dropped: Counter[str] = field(default_factory=Counter)  # the lines that gave no row, by cause

    @property
    def columns(self) -> list[Hashable]:
        return list(self.cells.columns)

    @property
    def has_header(self) -> bool:
        return not self.cells.columns.equals(pd.RangeIndex(self.cells.shape[1]))

    def without(self, is_dropped: Array, cause: str) -> Self:
        if not is_dropped.any():
            return self
        dropped = self.dropped + Counter({cause: int(is_dropped.sum())})
        return replace(self, cells=self.cells[~is_dropped], dropped=dropped)

    def sample(self, size: int = 2000) -> Self:
        """Some rows from all over the table, always the same."""
        if len(self.cells) <= size:
            return self
        rows = np.random.default_rng(0).choice(len(self.cells), size, replace=False)
        return replace(self, cells=self.cells.iloc[np.sort(rows)])

    def refuse(self, column: Hashable, is_bad: "Array | pd.Series[bool]", problem: str) -> NoReturn:
        """Name the first bad cell."""
        row = int(np.argmax(is_bad))
        value = self.cells[column].iloc[row]
        shown = "" if pd.isna(value) is True else str(value)
        place = f"{self.source}, {self.unit} {self.cells.index[row]}"
        raise InputError(f"{place}: {shown!r} in column {column!r} {problem}")
