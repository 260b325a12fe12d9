"""Asking a model for scores, and turning them into lists (protocol rule 5)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.inputs import Queries
from recarena.api.model import Model, Reranker
from recarena.data.hashing import mix
from recarena.errors import ContractError

MOST_QUERIES = 1024  # in one call to a model
MOST_CELLS = 2**21


def batches(n_rows: int, width: int, most: int = MOST_QUERIES) -> Iterator[Array]:
    size = max(1, min(most, MOST_CELLS // width))
    return (np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def checked(scores: object, shape: tuple[int, ...], method: str) -> Array:
    """A float copy of what a model returned."""
    values = np.asarray(scores)
    if values.shape != shape:
        raise ContractError(f"{method} returned shape {values.shape}, where {shape} was expected")
    if values.dtype.kind not in "fiub":
        raise ContractError(f"{method} returned values of type {values.dtype}, not numbers")
    if not np.isfinite(values).all():
        raise ContractError(
            f"{method} returned {'NaN' if np.isnan(values).any() else 'infinite'} scores"
        )
    return values.astype(np.float32 if values.dtype == np.float32 else np.float64, order="C")


def scores_of(model: Model, queries: Queries, items: Array) -> Array:
    return checked(model.score(queries, items.copy()), items.shape, "score")


@dataclass(frozen=True, eq=False)
class Scored:
    items: Array  # [B, C]
    scores: Array  # [B, C]; minus infinity where the item is no candidate

    def best(self, depth: int, keys: Array) -> "Scored":
        """The top of each row. Tied scores fall in an order that depends only on the key and the item."""
        items, scores = self.items, self.scores
        if depth < scores.shape[1]:
            columns = self._columns_of_best(depth, keys)
            items, scores = (
                np.take_along_axis(items, columns, 1),
                np.take_along_axis(scores, columns, 1),
            )
        order = np.lexsort((mix(keys[:, None], items), -scores))
        items, scores = np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
        padding = ((0, 0), (0, depth - scores.shape[1]))
        items = np.pad(np.where(np.isfinite(scores), items, -1), padding, constant_values=-1)
        return Scored(items, np.pad(scores, padding, constant_values=-np.inf))

    def _columns_of_best(self, depth: int, keys: Array) -> Array:
        scores = self.scores
        least = np.partition(scores, -depth, axis=1)[:, -depth, None]
        chosen = scores >= least
        if len(tied := np.flatnonzero(np.count_nonzero(chosen, axis=1) > depth)):
            luck = np.where(scores[tied] > least[tied], 0, mix(keys[tied, None], self.items[tied]))
            luck[~chosen[tied]] = np.iinfo(np.uint64).max
            chosen[tied] = False
            chosen[tied[:, None], np.argpartition(luck, depth - 1, axis=1)[:, :depth]] = True
        return np.flatnonzero(chosen).reshape(-1, depth) % int(scores.shape[1])

    def reranked(self, reranker: Reranker, queries: Queries) -> Array:
        shortlist, rest = np.split(self.items, [reranker.depth], axis=1)
        items = np.asarray(
            reranker.rerank(queries, shortlist.copy(), self.scores[:, : reranker.depth].copy())
        )
        if items.shape != shortlist.shape or (np.sort(items) != np.sort(shortlist)).any():
            raise ContractError("rerank must return the items that it was given, in a new order")
        items = np.take_along_axis(items, np.argsort(items < 0, axis=1, kind="stable"), 1)
        return np.hstack([items.astype(np.int64), rest])


def score_catalogue(model: Model, queries: Queries, n_items: int, masked: Ragged) -> Scored:
    """Score every item, and take the masked ones out of the running."""
    items = np.broadcast_to(np.arange(n_items), (len(queries), n_items))
    fast = model.score_all(queries)
    if fast is None:
        scores = scores_of(model, queries, items)
    else:
        scores = checked(fast, items.shape, "score_all")
    scores[masked.flat()] = -np.inf
    return Scored(items, scores)


def score_sample(model: Model, queries: Queries, candidates: Ragged) -> Scored:
    """Score distinct candidates, sorted by index so that a position says nothing of the answer."""
    items = candidates.padded(int(candidates.lengths.max(initial=1)))
    # A short row is filled with its highest index, and the filling is masked.
    filling = items.max(axis=1, keepdims=True).clip(0)
    items = np.sort(np.where(items < 0, filling, items), axis=1)
    scores = scores_of(model, queries, items)
    scores[np.arange(items.shape[1]) >= candidates.lengths[:, None]] = -np.inf
    return Scored(items, scores)
