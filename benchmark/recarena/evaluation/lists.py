"""Making top lists."""

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.api.inputs import Queries, Train
from recarena.api.model import Model, Reranker
from recarena.api.randomness import mix
from recarena.errors import ContractError
from recarena.evaluation.scoring import batches, checked, clipped, score_catalogue, score_sample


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
        items, scores = _contenders(items, scores, depth)
        items, scores = _pick(items, scores, _columns_of_best(items, scores, depth, keys))
    order = np.lexsort((mix(keys[:, None], items), -scores))
    items, scores = _pick(items, scores, order)
    items = np.where(np.isfinite(scores), items, -1)
    missing = ((0, 0), (0, depth - scores.shape[1]))
    items = np.pad(items, missing, constant_values=-1)
    scores = np.pad(scores, missing, constant_values=-np.inf)
    return items, scores


def _pick(items: Array, scores: Array, columns: Array) -> tuple[Array, Array]:
    return np.take_along_axis(items, columns, 1), np.take_along_axis(scores, columns, 1)


def _contenders(items: Array, scores: Array, depth: int) -> tuple[Array, Array]:
    """Narrower arrays that still hold each row's best, unless too many items tie."""
    is_contender = scores >= _lower_bounds(scores, depth)[:, None]
    if np.count_nonzero(is_contender) > scores.size // 4:
        return items, scores
    cells = np.flatnonzero(is_contender)
    rows, columns = np.divmod(cells, scores.shape[1])
    kept = Ragged.grouped(scores.take(cells), rows, len(scores))
    width = int(kept.lengths.max())
    return kept.over(items[rows, columns]).padded(width), kept.padded(width, -np.inf)


def _columns_of_best(items: Array, scores: Array, depth: int, keys: Array) -> Array:
    """[B, depth], in no order. Items that are level with the last place draw lots for it."""
    last_place = np.sort(scores, axis=1)[:, -depth, None]  # np.partition is slow among ties
    standing = (scores <= last_place).astype(np.uint8) + (scores < last_place)  # 0, 1 or 2
    lots = mix(keys[:, None], items)
    lots >>= np.uint64(2)
    lots |= standing.astype(np.uint64) << np.uint64(62)
    return np.argpartition(lots, depth - 1, axis=1)[:, :depth]


def _lower_bounds(scores: Array, depth: int) -> Array:
    """For each row, a score that at least `depth` items reach, and not many more.

    It is the `depth`-th highest of the maxima of some groups of columns. Finding those is several
    times faster than partitioning whole rows.
    """
    n_rows, width = scores.shape
    n_groups = min(width, max(4 * depth, 256))
    grouped = scores[:, : width - width % n_groups].reshape(n_rows, -1, n_groups)
    return np.partition(grouped.max(axis=1), -depth, axis=1)[:, -depth]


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
