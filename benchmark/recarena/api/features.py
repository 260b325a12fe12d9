"""Attributes of users and items."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, Literal

import numpy as np

from recarena.api.arrays import Array, Ragged, read_only

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kind = Literal["categorical", "numeric", "multi", "text", "vector"]

TEXT_VECTOR = "text_vector"
"""The name of the item feature that a suite's `text_encoder` makes."""


class Feature:
    """One attribute, with a row for each of N users or items. It never changes.

    | `kind`        | `values`                     | A missing value |
    |---------------|------------------------------|-----------------|
    | `categorical` | indices into `labels`, [N]   | -1              |
    | `multi`       | the same, padded, [N, width] | -1              |
    | `numeric`     | floats, [N]                  | NaN             |
    | `text`        | strings, [N]                 | ""              |
    | `vector`      | floats, [N, width]           | zeros           |

    Args:
        kind: What the values are.
        values: As in the table. Those of a multi-valued attribute may also be a `Ragged`.
        labels: The name of each category.
        bounds: The lowest and highest value of a numeric attribute, over the whole dataset.
    """

    def __init__(
        self,
        kind: Kind,
        values: Array | Ragged,
        labels: tuple[str, ...] = (),
        bounds: tuple[float, float] = (0.0, 1.0),
    ) -> None:
        # Held padded, one item with 3,000 tags would give every other item 3,000 cells too.
        if kind == "multi" and not isinstance(values, Ragged):
            values = _without_padding(values)
        self.kind: Final = kind
        self.labels: Final = labels
        self.bounds: Final = bounds
        self._values: Final = values

    def __repr__(self) -> str:
        return f"Feature({self.kind!r}, {len(self._values)} rows, {len(self.labels)} labels)"

    @property
    def values(self) -> Array:
        """The values, as in the table above.

        A multi-valued attribute is padded to its widest row at each reading, so prefer `codes`
        or `matrix()`.
        """
        if not isinstance(self._values, Ragged):
            return self._values
        ragged = self._values
        width = int(ragged.lengths.max(initial=1))
        padded = np.full((len(ragged), width), -1)
        padded[ragged.places()] = ragged.values  # `Ragged.padded` would take thrice the memory
        return read_only(padded)

    @property
    def codes(self) -> Ragged:
        """Each row's indices into `labels`, unpadded. A missing value is an empty row.

        Raises:
            TypeError: The attribute is a number or text.
        """
        if self.kind not in ("categorical", "multi"):
            raise TypeError(f"a {self.kind} attribute has no codes; read its `values`")
        if isinstance(self._values, Ragged):
            return self._values
        return _without_padding(self._values)

    def arrays(self) -> tuple[Array, ...]:
        """All the values and no padding, for a fingerprint.

        Returns:
            `values` alone or, if multi-valued, each row's length and all rows' codes in turn.
        """
        if self.kind != "multi":
            return (self.values,)
        return self.codes.lengths, self.codes.values

    def with_values(self, values: Array | Ragged) -> "Feature":
        """The same attribute of other users or items.

        Args:
            values: Their values, coded as this attribute's are.

        Returns:
            A feature with the same kind, labels and bounds.
        """
        return Feature(self.kind, values, self.labels, self.bounds)

    def take(self, rows: Array | slice) -> "Feature":
        """Select rows.

        Args:
            rows: Row numbers, which may repeat, or a slice.

        Returns:
            The attribute of those rows, in their order.
        """
        return self.with_values(self._values[rows])

    def joined_labels(self, separator: str) -> list[str]:
        """Spell out a categorical or multi-valued attribute.

        Args:
            separator: What stands between a row's labels.

        Returns:
            N texts, such as "Action|Comedy". That of a missing value is empty.
        """
        return [separator.join(self.labels[code] for code in row) for row in self.codes]

    def is_given(self) -> Array:
        """Find the rows whose value is not missing.

        Returns:
            Booleans [N].
        """
        if self.kind == "numeric":
            return np.asarray(~np.isnan(self.values))
        if self.kind == "text":
            return np.asarray(self.values != "")
        if self.kind == "vector":
            return np.asarray(self.values.any(axis=1))
        return self.codes.lengths > 0

    def scaled(self) -> Array:
        """Scale a numeric attribute by its `bounds`: (value - low) / (high - low).

        Returns:
            Float32 [N], with 0.5 where the value is missing.
        """
        low, high = self.bounds
        span = high - low if high != low else 1
        scaled = (self.values - low) / span
        return np.asarray(np.nan_to_num(scaled, nan=0.5), np.float32)

    def matrix(self) -> "csr_array":
        """The attribute as a sparse float32 matrix.

        Returns:
            One-hot or multi-hot rows [N, labels] or, for a number, `scaled()` as [N, 1].

        Raises:
            TypeError: The attribute is text or a vector.
        """
        from scipy.sparse import csr_array

        if self.kind == "numeric":
            return csr_array(self.scaled()[:, None])
        if self.kind in ("text", "vector"):
            raise TypeError(f"a {self.kind} attribute has no matrix; read its `values`")
        rows, codes = self.codes.flat()
        ones = np.ones(len(rows), np.float32)
        return csr_array((ones, (rows, codes)), shape=(len(self._values), len(self.labels)))


def _without_padding(codes: Array) -> Ragged:
    """Codes [N] or [N, width], with every -1 left out."""
    is_code = codes >= 0
    rows = np.nonzero(is_code)[0]
    return Ragged.grouped(codes[is_code], rows, len(codes))


@dataclass(frozen=True, eq=False)
class Features:
    """Attributes by name: `features["genres"]`, `"age" in features`. `len` counts them.

    Attributes:
        n_rows: The number of users or items.
        columns: Each attribute, by its name.
    """

    n_rows: int
    columns: dict[str, Feature]

    def __getitem__(self, name: str) -> Feature:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: Array) -> "Features":
        """Select rows.

        Args:
            rows: Row numbers, which may repeat.

        Returns:
            Every attribute of those rows, in their order.
        """
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Features(len(rows), columns)

    def of_kind(self, *kinds: Kind) -> "Features":
        """Select attributes by kind.

        Args:
            *kinds: The kinds to keep.

        Returns:
            The attributes of those kinds, in their present order.
        """
        columns = {name: column for name, column in self.columns.items() if column.kind in kinds}
        return Features(self.n_rows, columns)

    def named(self, *names: str) -> "Features":
        """Select attributes by name.

        Args:
            *names: The names to keep. One that the data lacks is passed over.

        Returns:
            Those attributes, in the order of `names`.
        """
        return Features(self.n_rows, {name: self[name] for name in names if name in self})

    def matrix(self) -> "csr_array":
        """Join the `matrix()` of every attribute but text and vectors, side by side.

        Returns:
            Sparse float32 [n_rows, width], with a column for each label or number.
        """
        from scipy.sparse import csr_array, hstack

        blocks = [column.matrix() for column in self._tabular()]
        if not blocks:
            return csr_array(np.empty((self.n_rows, 0), np.float32))
        return hstack(blocks, format="csr")

    def dense(self) -> Array:
        """`matrix()` as an array. It has a column for each label, so it may be large.

        Returns:
            Float32 [n_rows, width].
        """
        blocks = [column.matrix().toarray() for column in self._tabular()]
        return np.hstack([np.empty((self.n_rows, 0), np.float32), *blocks])

    def _tabular(self) -> list[Feature]:
        return list(self.of_kind("categorical", "multi", "numeric").columns.values())
