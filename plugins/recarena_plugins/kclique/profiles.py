"""Users' attributes as one-hot vectors, and the cosines between them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, hstack

from recarena import Array, Features
from recarena_plugins.inputs import demographics

_AGE_BANDS = (18, 25, 35, 45, 50, 56)  # those of MovieLens-1M
_CELLS = 2**21  # similarities held at once


class Profiles:
    """The distinct profiles of the training users. Each distinct number is a category too.

    Args:
        features: The training users' attributes.
        age_bands: Whether ages are put into bands.

    Attributes:
        vectors: A unit vector for each profile, sparse [profiles, labels].
        of_user: Each training user's profile number.
        sizes: How many training users have each profile.
    """

    def __init__(self, features: Features, age_bands: bool) -> None:
        features = demographics(features)
        if not len(features):
            raise ValueError("it needs categorical or numeric user attributes")
        self._age_bands = age_bands
        self._levels = {
            name: np.unique(self._banded(name, feature.values))
            for name, feature in features.of_kind("numeric").columns.items()
        }
        self.vectors, self.of_user = _distinct_rows(self._unit_vectors(features))
        self.sizes = np.bincount(self.of_user)

    def __len__(self) -> int:
        return len(self.sizes)

    def cosine_blocks(self, vectors: csr_array) -> Iterator[Array]:
        """The unit vectors' cosines with the profiles, in blocks [some vectors, profiles]."""
        step = max(1, _CELLS // max(self.vectors.shape))
        for start in range(0, vectors.shape[0], step):
            block = vectors[start : start + step].toarray()
            yield (self.vectors @ block.T).T.round(5)  # rounded, so that equal cosines tie

    def cosines(self, vectors: csr_array) -> Iterator[Array]:
        """The same, as an array [profiles] for each vector."""
        for block in self.cosine_blocks(vectors):
            yield from block

    def compare(self, features: Features) -> Iterator[tuple[Array, Array]]:
        """For each distinct profile among other users: its rows, and its cosines [profiles]."""
        vectors, number_of_row = _distinct_rows(self._unit_vectors(demographics(features)))
        for number, similarity in enumerate(self.cosines(vectors)):
            yield np.flatnonzero(number_of_row == number), similarity

    def _banded(self, name: str, values: Array) -> Array:
        if name == "age" and self._age_bands:
            return np.where(np.isnan(values), np.nan, np.digitize(values, _AGE_BANDS))
        return values

    def _unit_vectors(self, features: Features) -> csr_array:
        """A number that no training user has matches nothing, but counts in the length."""
        blocks = [features.of_kind("categorical", "multi").matrix()]
        for name, levels in self._levels.items():
            numbers = self._banded(name, features[name].values)
            blocks.append(_one_hot_numbers(numbers, levels))
        vectors = csr_array(hstack(blocks, format="csr"))
        norms = np.sqrt(vectors.power(2).sum(axis=1))
        vectors.data /= np.repeat(norms, np.diff(vectors.indptr))
        return vectors


def _distinct_rows(vectors: csr_array) -> tuple[csr_array, Array]:
    """The distinct ones of one-hot rows, and for each row its number among them."""
    vectors = vectors.sorted_indices()
    numbers: dict[bytes, int] = {}
    number_of_row = np.empty(vectors.shape[0], np.int64)
    for row, (start, end) in enumerate(pairwise(vectors.indptr)):
        columns = vectors.indices[start:end].tobytes()
        number_of_row[row] = numbers.setdefault(columns, len(numbers))
    _, first_rows = np.unique(number_of_row, return_index=True)
    return vectors[first_rows], number_of_row


def _one_hot_numbers(numbers: Array, levels: Array) -> csr_array:
    """One-hot rows [N, levels + 1]. The last column is for a number outside the sorted `levels`."""
    rows = np.flatnonzero(~np.isnan(numbers))
    given = numbers[rows]
    columns = np.searchsorted(levels, given)
    is_level = levels.take(columns, mode="clip") == given
    columns[~is_level] = len(levels)
    ones = np.ones(len(rows), np.float32)
    return csr_array((ones, (rows, columns)), shape=(len(numbers), len(levels) + 1))
