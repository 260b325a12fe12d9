"""The best few of many scores, found with one look at most of them."""

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.randomness import mix
from recarena.evaluation.ties import luckiest

_GROUPS_PER_PLACE = 4  # more groups give a tighter bound, which takes longer to find
_LEAST_GROUPS = 256  # NumPy is slow on shorter runs of numbers
_FOLD = 8  # columns in a group


def best(scores: Array, depth: int, keys: Array, items: Array | None = None) -> tuple[Array, Array]:
    """The top of each row. Tied scores fall in an order that depends only on key and item.

    Args:
        scores: [B, C], with minus infinity where the item is no candidate.
        depth: The length of each list.
        keys: A random word for each row, [B].
        items: The item of each score, [B, C]. By default it is the number of its column.

    Returns:
        Items and scores, both [B, depth]. A short list ends in -1 and minus infinity.
    """
    rows, columns = _contenders(scores, depth, keys, items)
    contenders = Ragged.grouped(scores[rows, columns], rows, len(scores))
    their_items = contenders.over(columns if items is None else items[rows, columns])
    width = max(depth, int(contenders.lengths.max()))
    top_items, top_scores = _sorted(
        their_items.padded(width), contenders.padded(width, -np.inf), keys
    )
    return top_items[:, :depth], top_scores[:, :depth]


def _sorted(items: Array, scores: Array, keys: Array) -> tuple[Array, Array]:
    """Both [B, C], by score. Sorting by lot too is slow, so only rows with ties are."""
    order = np.argsort(-scores, axis=1)
    ordered = np.take_along_axis(scores, order, 1)
    is_tied = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] > -np.inf)
    tied = np.flatnonzero(is_tied.any(axis=1))
    lots = mix(keys[tied, None], items[tied])
    order[tied] = np.lexsort((lots, -scores[tied]))
    return np.take_along_axis(items, order, 1), ordered


def _contenders(scores: Array, depth: int, keys: Array, items: Array | None) -> tuple[Array, Array]:
    """The rows and columns of a few finite scores, among which are the best of each row."""
    width = scores.shape[1]
    least_groups = max(_GROUPS_PER_PLACE * depth, _LEAST_GROUPS)
    if width <= least_groups:
        rows, columns = np.nonzero(scores > -np.inf)
        return rows, columns

    maxima = coarser = _group_maxima(scores, least_groups)
    while coarser.shape[1] >= 2 * least_groups:
        coarser = _group_maxima(coarser, least_groups)
    # More than `depth` scores reach a row's bound, and not many more exceed it.
    bounds = np.sort(coarser, axis=1)[:, -depth - 1]  # np.partition is slow among ties
    rows, columns = _cells_above(scores, maxima, bounds)

    # Any places that are left go to scores that are level with the bound.
    n_left = depth - np.bincount(rows, minlength=len(scores))
    cells = [rows * width + columns]
    for row in np.flatnonzero((n_left > 0) & (bounds > -np.inf)):
        own_items = None if items is None else items[row]
        lucky = luckiest(scores[row] == bounds[row], n_left[row], keys[row, None], own_items)
        cells.append(row * width + lucky)
    return np.divmod(np.sort(np.concatenate(cells)), width)


def _group_maxima(values: Array, least_groups: int) -> Array:
    """The maxima of G groups of columns, [B, G]. Column c is in group c % G."""
    n_rows, width = values.shape
    fold = min(_FOLD, width // least_groups)
    n_groups, n_left = divmod(width, fold)
    maxima: Array = values[:, : width - n_left].reshape(n_rows, fold, n_groups).max(axis=1)
    maxima[:, :n_left] = np.maximum(maxima[:, :n_left], values[:, width - n_left :])
    return maxima


def _cells_above(scores: Array, maxima: Array, bounds: Array) -> tuple[Array, Array]:
    """The rows and columns of the scores above their row's bound. Few groups hold any."""
    width = scores.shape[1]
    n_groups = maxima.shape[1]
    rows, groups = np.divmod(np.flatnonzero(maxima > bounds[:, None]), n_groups)
    columns = np.arange(0, width, n_groups)[:, None] + groups  # [members, groups]
    is_above = scores.take(rows * width + columns, mode="clip") > bounds[rows]
    found = np.flatnonzero(is_above & (columns < width))
    their_groups = found % len(groups)
    return rows[their_groups], columns.take(found)
