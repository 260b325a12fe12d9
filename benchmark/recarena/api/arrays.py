"""Rows of different lengths, held as slices of one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
"""A NumPy array of any type and shape."""

_VALUES_IN_A_CHUNK = 2**22


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of different lengths, such as histories. Taking or cutting rows copies no value.

    `ragged[i]` is an array. `ragged[rows]`, for a slice or an index array, is another `Ragged`.

    Attributes:
        lengths: The number of values in each row, [rows].
    """

    _values: Array
    _starts: Array
    lengths: Array

    @classmethod
    def grouped(cls, values: Array, rows: Array, n_rows: int) -> Self:
        """Group values into rows.

        Args:
            values: [N].
            rows: Each value's row number, [N], in ascending order.
            n_rows: The number of rows, some of which may be empty.
        """
        lengths = np.bincount(rows, minlength=n_rows)
        return cls(values, _starts_of(lengths), lengths)

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]], dtype: DTypeLike = np.int64) -> Self:
        """From a list of lists."""
        lengths = np.array([len(row) for row in rows], np.int64)
        values = np.array([value for row in rows for value in row], dtype)
        return cls(values, _starts_of(lengths), lengths)

    @classmethod
    def of_matrix(cls, matrix: Array) -> Self:
        """From the rows of a matrix, with all their values."""
        lengths = np.full(len(matrix), matrix.shape[1])
        return cls(matrix.ravel(), _starts_of(lengths), lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            start = self._starts[rows]
            return self._values[start : start + self.lengths[rows]]
        return Ragged(self._values, self._starts[rows], self.lengths[rows])

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def over(self, values: Array) -> "Ragged":
        """The same rows of another array, which is as long as the one that was grouped."""
        return Ragged(values, self._starts, self.lengths)

    def head(self, lengths: Array | int) -> "Ragged":
        """The first `lengths[i]` values of each row, or all that it has."""
        return Ragged(self._values, self._starts, np.minimum(self.lengths, lengths))

    def tail(self, lengths: Array | int) -> "Ragged":
        """The last `lengths[i]` values of each row, or all that it has."""
        kept = np.minimum(self.lengths, lengths)
        return Ragged(self._values, self._starts + self.lengths - kept, kept)

    def joined(self, other: "Ragged") -> "Ragged":
        """Each row followed by the same row of `other`."""
        lengths = self.lengths + other.lengths
        starts = _starts_of(lengths)
        values = np.empty(lengths.sum(), self._values.dtype)
        values[_indices(starts, self.lengths)] = self.values
        values[_indices(starts + self.lengths, other.lengths)] = other.values
        return Ragged(values, starts, lengths)

    @property
    def values(self) -> Array:
        """All the values, row after row, [N]."""
        return self._values[_indices(self._starts, self.lengths)]

    def flat(self) -> tuple[Array, Array]:
        """Every value with its row.

        Returns:
            Row numbers, [N], and values, [N]. They index a matrix: `table[histories.flat()]`.
        """
        return np.repeat(np.arange(len(self)), self.lengths), self.values

    def places(self) -> tuple[Array, Array]:
        """Where every value stands.

        Returns:
            Row numbers, [N], and positions within the row, [N].
        """
        rows = np.repeat(np.arange(len(self)), self.lengths)
        return rows, np.arange(len(rows)) - _starts_of(self.lengths)[rows]

    def padded(self, width: int, fill: float = -1, *, left: bool = False) -> Array:
        """The last `width` values of each row, as a matrix.

        Args:
            width: The number of columns.
            fill: The value that makes up a short row.
            left: Whether the filling comes before the values, and not after them.

        Returns:
            [rows, width].
        """
        if not len(self._values):
            return np.full((len(self), width), fill, self._values.dtype)
        tail = self.tail(width)
        lengths = tail.lengths[:, None]
        positions = np.arange(width) - (width - lengths if left else 0)
        values = self._values.take(tail._starts[:, None] + positions, mode="clip")
        return np.where((positions >= 0) & (positions < lengths), values, fill)

    def chunks(self) -> list[Array]:
        """Row numbers in runs of a few million values.

        Rows may overlap, like the successive histories of one user, so that all their values
        together would not fit in memory.
        """
        chunk_of_row = np.cumsum(self.lengths) // _VALUES_IN_A_CHUNK
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(chunk_of_row)) + 1)

    # The rest is for rows of indices. A row and an index are packed into one number, since
    # sorting and searching those is much faster than working row by row.

    def find(self, wanted: "Ragged") -> Array:
        """Look up each wanted index in the same row of this.

        Returns:
            For each of `wanted.values`, its first place in `self.values`, or -1 if it has none.
        """
        span = _span(self, wanted)
        own, sought = self._packed(span), wanted._packed(span)
        if not len(own):
            return np.full(len(sought), -1)
        order = np.argsort(own, kind="stable")
        places = order.take(np.searchsorted(own[order], sought), mode="clip")
        return np.where(own[places] == sought, places, -1)

    def is_in(self, other: "Ragged") -> Array:
        """For each of `self.values`, whether the same row of `other` holds it."""
        return np.concatenate([self[rows]._is_in(other[rows]) for rows in other.chunks()])

    def _is_in(self, other: "Ragged") -> Array:
        span = _span(self, other)
        own = self._packed(span)
        others = np.sort(np.append(other._packed(span), -1))
        return np.asarray(others.take(np.searchsorted(others, own), mode="clip") == own)

    def where(self, kept: Array) -> "Ragged":
        """Only the values for which `kept`, [N], is true."""
        rows, values = self.flat()
        return Ragged.grouped(values[kept], rows[kept], len(self))

    def distinct(self) -> "Ragged":
        """Each row's indices once each, in ascending order."""
        span = _span(self)
        packed = np.sort(self._packed(span))
        rows, shifted = np.divmod(packed[np.diff(packed, prepend=-1) > 0], span)
        return Ragged.grouped(shifted - 1, rows, len(self))

    def _packed(self, span: int) -> Array:
        rows, values = self.flat()
        return np.asarray(rows * span + values + 1)  # so that padding, -1, stays in its row


def _starts_of(lengths: Array) -> Array:
    return np.asarray(np.cumsum(lengths) - lengths)


def _indices(starts: Array, lengths: Array) -> Array:
    """start, start + 1, ... for each row, one row after the other."""
    return np.asarray(np.repeat(starts - _starts_of(lengths), lengths) + np.arange(lengths.sum()))


def _span(*all_rows: Ragged) -> int:
    return max(int(rows.values.max(initial=0)) for rows in all_rows) + 2
