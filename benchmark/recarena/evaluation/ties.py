"""Tied scores draw lots, so that no order of items is favoured. The lowest lot comes first."""

from functools import lru_cache

import numpy as np

from recarena.api.arrays import Array, read_only
from recarena.api.randomness import mix, salt


def item_words(items: Array) -> Array:
    """A fixed random 32-bit word for each item, so that lots show no pattern of the indices."""
    return mix(salt("ties", 0), items).astype(np.uint32)


@lru_cache(maxsize=1)
def catalogue_words(n_items: int) -> Array:
    return read_only(item_words(np.arange(n_items)))


def lots_of(keys: Array, words: Array) -> Array:
    """32-bit lots from cases' keys and items' words, which broadcast together.

    lot = word * (the key's upper half, made odd) + its lower half. Two operations are cheap
    enough to draw for a whole catalogue.
    """
    lots: Array = words * ((keys >> np.uint64(32)).astype(np.uint32) | np.uint32(1))
    lots += keys.astype(np.uint32)
    return lots


def luckiest(is_tied: Array, count: int, key: Array, words: Array) -> Array:
    """The columns of some tied items of one case, among them the `count` with the lowest lots.

    Lots are uniform, so a cut-off finds the lowest without sorting them.
    """
    share = (1.25 * count + 8) / np.count_nonzero(is_tied)
    while share < 1:
        lucky = np.flatnonzero(is_tied & (lots_of(key, words) < int(share * 2**32)))
        if len(lucky) >= count:
            return lucky
        share *= 2
    return np.flatnonzero(is_tied)
