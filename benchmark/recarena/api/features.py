"""Attributes of users and items."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from recarena.api.arrays import Array, Ragged, read_only

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kind = Literal["categorical", "numeric", "multi", "text"]


class _Values:
    """The field `Feature.values`. It holds a multi-valued attribute ragged, and pads it when read.

    Held padded, one item with 3,000 tags would give every other item 3,000 cells too.
    """

    def __set__(self, feature: "Feature", values: Array | Ragged) -> None:
        if feature.kind == "multi" and not isinstance(values, Ragged):
            values = _without_padding(values)
        vars(feature)["_held"] = values  # the dataclass is frozen

    def __get__(self, feature: "Feature | None", owner: type) -> Array:
        if feature is None:
            raise AttributeError("values")  # which tells the dataclass that there is no default
        held = feature._held
        if not isinstance(held, Ragged):
            return held
        width = int(held.lengths.max(initial=1))
        padded = np.full((len(held), width), -1)
        _, codes = held.flat()
        padded[held.places()] = codes  # `Ragged.padded` would take thrice the memory
        return read_only(padded)


def _without_padding(codes: Array) -> Ragged:
    """Codes [N] or [N, width], with every -1 left out."""
    is_code = codes >= 0
    rows = np.nonzero(is_code)[0]
    return Ragged.grouped(codes[is_code], rows, len(codes))


@dataclass(frozen=True, eq=False, repr=False)
class Feature:
    """One attribute, with a row for each user or item.

    | kind        | values                       | missing |
    | categorical | indices into `labels`, [N]   | -1      |
    | multi       | the same, padded, [N, width] | -1      |
    | numeric     | floats, [N]                  | NaN     |
    | text        | strings, [N]                 | ""      |

    A multi-valued attribute is made from a padded array or a `Ragged`. Its `values` are padded to
    its widest row at each reading, so prefer `codes` or `matrix()`.
    """

    kind: Kind
    values: _Values = _Values()
    labels: tuple[str, ...] = ()
    bounds: tuple[float, float] = (0.0, 1.0)  # of a numeric attribute, over the whole dataset

    if TYPE_CHECKING:

        @property
        def _held(self) -> Array | Ragged: ...  # set by `_Values`

    def __repr__(self) -> str:
        return f"Feature({self.kind!r}, {len(self._held)} rows, {len(self.labels)} labels)"

    @property
    def codes(self) -> Ragged:
        """Each row's indices into `labels`, unpadded. A missing value is an empty row."""
        if self.kind not in ("categorical", "multi"):
            raise TypeError(f"a {self.kind} attribute has no codes; read its `values`")
        held = self._held
        return held if isinstance(held, Ragged) else _without_padding(held)

    def arrays(self) -> tuple[Array, ...]:
        """Arrays that hold all the values and no padding, for a fingerprint."""
        if self.kind != "multi":
            return (self.values,)
        _, codes = self.codes.flat()
        return self.codes.lengths, codes

    def take(self, rows: Array | slice) -> "Feature":
        """The same attribute for the given rows only."""
        return replace(self, values=self._held[rows])

    def joined_labels(self, separator: str) -> list[str]:
        """A text for each row: its labels, with `separator` between them."""
        return [separator.join(self.labels[code] for code in row) for row in self.codes]

    def is_given(self) -> Array:
        """Booleans [N]: the rows whose value is not missing."""
        if self.kind == "numeric":
            return np.asarray(~np.isnan(self.values))
        if self.kind == "text":
            return np.asarray(self.values != "")
        return self.codes.lengths > 0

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
        rows, codes = self.codes.flat()
        ones = np.ones(len(rows), np.float32)
        return csr_array((ones, (rows, codes)), shape=(len(self._held), len(self.labels)))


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

    def matrix(self) -> "csr_array":
        """The `matrix` of every attribute but text, side by side: sparse, [n_rows, width]."""
        from scipy.sparse import csr_array, hstack

        blocks = [column.matrix() for column in self.columns.values() if column.kind != "text"]
        if not blocks:
            return csr_array(np.empty((self.n_rows, 0), np.float32))
        return hstack(blocks, format="csr")

    def dense(self) -> Array:
        """`matrix()` as an array. It has a column for each label, so it may be large."""
        blocks = [c.matrix().toarray() for c in self.columns.values() if c.kind != "text"]
        return np.hstack([np.empty((self.n_rows, 0), np.float32), *blocks])
