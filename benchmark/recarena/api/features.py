"""Attributes of users and items."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from recarena.api.arrays import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kind = Literal["categorical", "numeric", "multi", "text"]


@dataclass(frozen=True, eq=False)
class Feature:
    """One attribute, with a row for each user or item.

    | kind        | values                       | missing |
    | categorical | indices into `labels`, [N]   | -1      |
    | multi       | the same, padded, [N, width] | -1      |
    | numeric     | floats, [N]                  | NaN     |
    | text        | strings, [N]                 | ""      |
    """

    kind: Kind
    values: Array
    labels: tuple[str, ...] = ()
    bounds: tuple[float, float] = (0.0, 1.0)  # of a numeric attribute, over the whole dataset

    def take(self, rows: Array | slice) -> "Feature":
        return replace(self, values=self.values[rows])

    def scaled(self) -> Array:
        """A number scaled to 0..1, with 0.5 where it is missing."""
        low, high = self.bounds
        return np.asarray(
            np.nan_to_num((self.values - low) / (high - low or 1), nan=0.5), np.float32
        )

    def matrix(self) -> "csr_array":
        """One-hot or multi-hot rows; for a number, one `scaled` column."""
        from scipy.sparse import csr_array

        if self.kind == "numeric":
            return csr_array(self.scaled()[:, None])
        if self.kind == "text":
            raise TypeError("text has no matrix; read its `values`")
        codes = self.values.reshape(len(self.values), -1)
        rows, columns = np.nonzero(codes >= 0)
        ones = np.ones(len(rows), np.float32)
        return csr_array((ones, (rows, codes[rows, columns])), shape=(len(codes), len(self.labels)))


@dataclass(frozen=True, eq=False)
class Features:
    """Attributes by name: `features["genres"]`, `"age" in features`."""

    n_rows: int
    columns: dict[str, Feature]

    def __getitem__(self, name: str) -> Feature:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: Array) -> "Features":
        return Features(
            len(rows), {name: column.take(rows) for name, column in self.columns.items()}
        )

    def of_kind(self, *kinds: Kind) -> "Features":
        return Features(
            self.n_rows, {n: column for n, column in self.columns.items() if column.kind in kinds}
        )

    def named(self, *names: str) -> "Features":
        """Those of the named attributes that the data has."""
        return Features(self.n_rows, {name: self[name] for name in names if name in self})

    def dense(self) -> Array:
        """The `matrix` of every attribute but text, side by side."""
        blocks = [c.matrix().toarray() for c in self.columns.values() if c.kind != "text"]
        return np.hstack([np.empty((self.n_rows, 0), np.float32), *blocks])
