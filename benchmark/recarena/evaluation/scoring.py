"""Asking a model for scores, and checking what it returns."""

from collections.abc import Iterator

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.inputs import Queries, Train
from recarena.api.model import Model
from recarena.errors import ContractError

MOST_QUERIES = 1024  # in one call to a model
MOST_CELLS = 2**21  # queries times candidates


def batches(n_rows: int, width: int, most: int = MOST_QUERIES) -> Iterator[Array]:
    """Row numbers in batches that keep an array [rows, width] small."""
    size = max(1, min(most, MOST_CELLS // max(width, 1)))
    for start in range(0, n_rows, size):
        yield np.arange(start, min(start + size, n_rows))


def checked(scores: object, shape: tuple[int, ...], method: str) -> Array:
    """A float copy of what a model's `method` returned."""
    values = np.asarray(scores)
    if values.shape != shape:
        raise ContractError(f"{method} returned shape {values.shape}, where {shape} was expected")
    if values.dtype.kind not in "fiub":
        raise ContractError(f"{method} returned values of type {values.dtype}, not numbers")
    if not np.isfinite(values).all():
        kind = "NaN" if np.isnan(values).any() else "infinite"
        raise ContractError(f"{method} returned {kind} scores")
    return values.astype(np.float32 if values.dtype == np.float32 else np.float64, order="C")


def scores_of(model: Model, queries: Queries, items: Array) -> Array:
    """The scores of items [B, C], as [B, C]."""
    return checked(model.score(queries, items.copy()), items.shape, "score")


def score_catalogue(
    model: Model, queries: Queries, n_items: int, masked: Ragged
) -> tuple[Array, Array]:
    """Every item and its score, each [B, n_items]. A masked item scores minus infinity."""
    items = np.broadcast_to(np.arange(n_items), (len(queries), n_items))
    all_scores = model.score_all(queries)
    if all_scores is None:
        scores = scores_of(model, queries, items)
    else:
        scores = checked(all_scores, items.shape, "score_all")
    scores[masked.flat()] = -np.inf
    return items, scores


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
