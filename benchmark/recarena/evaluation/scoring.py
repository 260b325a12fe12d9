"""Asking a model for scores, and checking what it returns."""

from collections.abc import Iterator

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.inputs import Queries, Train
from recarena.api.model import Model
from recarena.errors import ContractError

MOST_QUERIES = 1024  # in one call to a model
MOST_CELLS = 2**21  # queries times candidates, which then stay in a CPU's cache
# `score_all` reads every item's vector for each batch, so a large catalogue needs larger batches.
_LEAST_CATALOGUE_QUERIES = 64
_MOST_CATALOGUE_CELLS = 2**26


def batches(
    n_rows: int, width: int, most: int = MOST_QUERIES, n_cells: int = MOST_CELLS
) -> Iterator[Array]:
    """Row numbers in batches that keep an array [rows, width] small."""
    size = max(1, min(most, n_cells // max(width, 1)))
    for start in range(0, n_rows, size):
        yield np.arange(start, min(start + size, n_rows))


def catalogue_batches(n_rows: int, n_items: int) -> Iterator[Array]:
    """Row numbers in batches for `score_catalogue`."""
    n_cells = max(MOST_CELLS, min(_LEAST_CATALOGUE_QUERIES * n_items, _MOST_CATALOGUE_CELLS))
    return batches(n_rows, n_items, n_cells=n_cells)


def checked(scores: object, shape: tuple[int, ...], method: str) -> Array:
    """What a model's `method` returned, as floats. It may still be the model's own array."""
    values = np.asarray(scores)
    if values.shape != shape:
        raise ContractError(f"{method} returned shape {values.shape}, where {shape} was expected")
    if values.dtype.kind not in "fiub":
        raise ContractError(f"{method} returned values of type {values.dtype}, not numbers")
    if not np.isfinite(values).all():
        kind = "NaN" if np.isnan(values).any() else "infinite"
        raise ContractError(f"{method} returned {kind} scores")
    return values.astype(np.float32 if values.dtype == np.float32 else np.float64, copy=False)


def scores_of(model: Model, queries: Queries, items: Array) -> Array:
    """The scores of items [B, C], as a new array [B, C]."""
    return checked(model.score(queries, items.copy()), items.shape, "score").copy()


def score_catalogue(model: Model, queries: Queries, n_items: int) -> Array:
    """The score of every item, [B, n_items]."""
    scores = model.score_all(queries)
    if scores is not None:
        return checked(scores, (len(queries), n_items), "score_all")
    parts = []
    for rows in batches(len(queries), n_items):
        items = np.broadcast_to(np.arange(n_items), (len(rows), n_items))
        parts.append(scores_of(model, queries.take(rows), items))
    return np.concatenate(parts)


def score_sample(model: Model, queries: Queries, candidates: Ragged) -> tuple[Array, Array]:
    """Distinct candidates and their scores, each [B, C]. Filling scores minus infinity.

    The model gets each row sorted by index, so that a position says nothing of the answer.
    """
    width = int(candidates.lengths.max(initial=1))
    items = candidates.padded(width)
    highest = items.max(axis=1, keepdims=True).clip(0)
    items = np.sort(np.where(items < 0, highest, items), axis=1)
    scores = scores_of(model, queries, items)
    scores[np.arange(width) >= candidates.lengths[:, None]] = -np.inf
    return items, scores


def clipped(ratings: Array, train: Train) -> Array:
    """Predicted ratings, held to the range of the training ratings."""
    return np.clip(ratings, train.ratings.min(), train.ratings.max())
