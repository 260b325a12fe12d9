"""Rows of different lengths, held as slices of one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Ragged:
    """`ragged[i]` is an array; `ragged[rows]`, for a slice or an index array, is another `Ragged`."""

    _values: Array
    _starts: Array
    lengths: Array

    @classmethod
    def grouped(cls, values: Array, rows: Array, n_rows: int) -> Self:
        """Group values by their row numbers, which must be sorted."""
        lengths = np.bincount(rows, minlength=n_rows)
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]], dtype: DTypeLike = np.int64) -> Self:
        numbers = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        return cls.grouped(
            np.array([value for row in rows for value in row], dtype), numbers, len(rows)
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return self._values[self._starts[rows] : self._starts[rows] + self.lengths[rows]]
        return Ragged(self._values, self._starts[rows], self.lengths[rows])

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def head(self, lengths: Array) -> "Ragged":
        """The first `lengths[i]` values of each row."""
        return Ragged(self._values, self._starts, np.minimum(self.lengths, lengths))

    def tail(self, lengths: Array | int) -> "Ragged":
        """The last `lengths[i]` values of each row."""
        kept = np.minimum(self.lengths, lengths)
        return Ragged(self._values, self._starts + self.lengths - kept, kept)

    def joined(self, other: "Ragged") -> "Ragged":
        """Each row followed by the same row of `other`."""
        lengths = self.lengths + other.lengths
        starts = np.cumsum(lengths) - lengths
        values = np.empty(lengths.sum(), self._values.dtype)
        for part, offsets in ((self, starts), (other, starts + self.lengths)):
            values[Ragged(values, offsets, part.lengths)._indices()] = part._values[part._indices()]
        return Ragged(values, starts, lengths)

    def is_in(self, other: "Ragged") -> Array:
        """For each index, in the order of `flat`, whether the same row of `other` holds it."""
        rows, values = self.flat()
        other_rows, other_values = other.flat()
        span = int(max(values.max(initial=0), other_values.max(initial=0))) + 1
        pairs = rows * span + values
        known = np.sort(np.append(other_rows * span + other_values, -1))
        return np.asarray(known.take(np.searchsorted(known, pairs), mode="clip") == pairs)

    def without(self, other: "Ragged") -> "Ragged":
        """Each row's distinct indices that the same row of `other` lacks, in ascending order."""
        rows, values = self.flat()
        span = int(values.max(initial=0)) + 1
        pairs = np.sort((rows * span + values)[~self.is_in(other)])
        rows, values = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], span)
        return Ragged.grouped(values, rows, len(self))

    def _indices(self) -> Array:
        shifts = self._starts - (np.cumsum(self.lengths) - self.lengths)
        return np.asarray(np.repeat(shifts, self.lengths) + np.arange(self.lengths.sum()))

    def places(self) -> tuple[Array, Array]:
        """The row and the column of every value."""
        rows = np.repeat(np.arange(len(self)), self.lengths)
        return rows, np.arange(len(rows)) - (np.cumsum(self.lengths) - self.lengths)[rows]

    def flat(self) -> tuple[Array, Array]:
        """Every value's row, and the values."""
        return np.repeat(np.arange(len(self)), self.lengths), self._values[self._indices()]

    def padded(self, width: int, fill: float = -1, *, left: bool = False) -> Array:
        """The last `width` values of each row as a matrix, filled on the right, or else on the left."""
        tail = self.tail(width)
        if not len(self._values):
            return np.full((len(self), width), fill, self._values.dtype)
        lengths = tail.lengths[:, None]
        columns = np.arange(width) - (width - lengths if left else 0)
        values = np.asarray(self._values).take(tail._starts[:, None] + columns, mode="clip")
        return np.where((columns >= 0) & (columns < lengths), values, fill)
