"""The lots of a whole catalogue in one compiled pass, where NumPy would take ten."""

import numba
import numpy as np

from recarena.api.arrays import Array
from recarena.api.randomness import mix_words

_mix_words = numba.njit(inline="always")(mix_words)


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def lots_below(key: np.uint64, n_items: int, cut_off: np.uint64) -> Array:
    """Booleans [n_items]: whether each item's lot is below the cut-off."""
    is_below = np.empty(n_items, np.bool_)
    for item in range(n_items):
        is_below[item] = _mix_words(key, np.uint64(item)) < cut_off
    return is_below
