"""Making top lists."""

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.api.inputs import Queries, Train
from recarena.api.model import Model, Reranker
from recarena.api.randomness import mix
from recarena.errors import ContractError
from recarena.evaluation.scoring import batches, checked, clipped, score_catalogue, score_sample

_LAST = np.iinfo(np.uint64).max  # in the random order of tied items


def top_lists(
    model: Model, cases: Cases, candidates: Ragged | None, n_items: int, depth: int
) -> tuple[Array, Array]:
    """Each case's best items and their scores, both [cases, depth].

    Without `candidates`, the whole catalogue is ranked.
    """
    width = n_items if candidates is None else int(candidates.lengths.max())
    masked = cases.masked
    best_items = np.empty((len(cases), depth), np.int32)
    best_scores = np.empty((len(cases), depth))
    for rows in batches(len(cases), width):
        queries = cases.queries.take(rows)
        if candidates is None:
            items, scores = score_catalogue(model, queries, n_items, masked[rows])
            if cases.allowed is not None:
                scores[:, ~cases.allowed] = -np.inf
        else:
            items, scores = score_sample(model, queries, candidates[rows])
        best_items[rows], best_scores[rows] = best(items, scores, depth, cases.keys[rows])
    return best_items, best_scores


def best(items: Array, scores: Array, depth: int, keys: Array) -> tuple[Array, Array]:
    """The top of each row. Tied scores fall in an order that depends only on key and item.

    Args:
        items: [B, C].
        scores: [B, C], with minus infinity where the item is no candidate.
        depth: The length of each list.
        keys: A random word for each row, [B].

    Returns:
        Items and scores, both [B, depth]. A short list ends in -1 and minus infinity.
    """
    if depth < scores.shape[1]:
        items, scores = _pick(items, scores, _columns_of_best(items, scores, depth, keys))
    order = np.lexsort((mix(keys[:, None], items), -scores))
    items, scores = _pick(items, scores, order)
    items = np.where(np.isfinite(scores), items, -1)
    missing = ((0, 0), (0, depth - scores.shape[1]))
    return np.pad(items, missing, constant_values=-1), np.pad(
        scores, missing, constant_values=-np.inf
    )


def _pick(items: Array, scores: Array, columns: Array) -> tuple[Array, Array]:
    return np.take_along_axis(items, columns, 1), np.take_along_axis(scores, columns, 1)


def _columns_of_best(items: Array, scores: Array, depth: int, keys: Array) -> Array:
    """[B, depth], in no order. Only the items that tie for the last place are hashed."""
    n_rows, width = scores.shape
    least = np.partition(scores, -depth, axis=1)[:, -depth]
    cells = np.flatnonzero(scores >= least[:, None])
    rows, columns = np.divmod(cells, width)
    if len(cells) == n_rows * depth:
        return np.asarray(columns.reshape(n_rows, depth))
    is_tied = scores.take(cells) == least[rows]
    luck = Ragged.grouped(mix(keys[rows], items[rows, columns]) * is_tied, rows, n_rows)
    luckiest = np.argpartition(luck.padded(int(luck.lengths.max()), _LAST), depth - 1, axis=1)
    first_cells = np.cumsum(luck.lengths) - luck.lengths
    return np.asarray(columns[first_cells[:, None] + luckiest[:, :depth]])


def reranked(reranker: Reranker, queries: Queries, items: Array, scores: Array) -> Array:
    """Lists [B, depth] with their first `reranker.depth` items in the re-ranker's order."""
    top = slice(reranker.depth)
    result = items.copy()
    for rows in batches(*items.shape):
        shortlists = items[rows, top].astype(np.int64)
        returned = reranker.rerank(queries.take(rows), shortlists.copy(), scores[rows, top])
        new = np.asarray(returned)
        if new.shape != shortlists.shape or (np.sort(new) != np.sort(shortlists)).any():
            raise ContractError("rerank must return the items that it was given, in a new order")
        padding_last = np.argsort(new < 0, axis=1, kind="stable")
        result[rows, top] = np.take_along_axis(new, padding_last, 1)
    return result


def ratings_of_targets(model: Model, cases: Cases, items: Array, train: Train) -> Ragged | None:
    """A ranking model's rating of each listed target, and NaN for the others.

    It is asked about its whole lists, since asking about the targets would give them away.
    Returns None for a model that has no ratings.
    """
    ratings = np.empty(items.shape)
    for rows in batches(*items.shape):
        listed = items[rows].clip(0).astype(np.int64)
        returned = model.rate(cases.queries.take(rows), listed)
        if returned is None:
            return None
        ratings[rows] = checked(returned, listed.shape, "rate")
    cells = Ragged.of_matrix(items).find(cases.targets)
    of_targets = np.where(cells >= 0, clipped(ratings.take(cells), train), np.nan)
    owners, _ = cases.targets.flat()
    return Ragged.grouped(of_targets, owners, len(cases))
