"""Tied scores draw lots, so that no order of items is favoured.

An item's lot is `mix(the case's key, the item)`, and the lowest comes first.
"""

import numpy as np

from recarena.api.arrays import Array
from recarena.api.randomness import mix

_MANY = 4096  # tied items, past which it pays to import Numba


def luckiest(is_tied: Array, count: int, key: Array, items: Array | None) -> Array:
    """A few columns of one case's tied items, among which are the `count` with the lowest lots.

    Args:
        is_tied: Booleans [C], of which at least `count` are true.
        count: How many to choose.
        key: The case's, [1].
        items: The item of each column, [C], or None if the columns are the catalogue.
    """
    n_tied = np.count_nonzero(is_tied)
    if items is None and n_tied > _MANY:
        from recarena.evaluation.lottery import lots_below

        # Lots are uniform, so a cut-off finds the lowest. It is seldom too low.
        share = (1.25 * count + 16) / n_tied
        cut_off = np.uint64(min(int(share * 2**64), 2**64 - 1))
        lucky = np.flatnonzero(is_tied & lots_below(key[0], len(is_tied), cut_off))
        if len(lucky) >= count:
            return lucky
    columns = np.flatnonzero(is_tied)
    lots = mix(key, columns if items is None else items[columns])
    return columns[np.argpartition(lots, count - 1)[:count]]
