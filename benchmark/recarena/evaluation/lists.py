"""Making top lists."""

from collections.abc import Iterator

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.api.inputs import Queries, Train
from recarena.api.model import Model, Reranker
from recarena.errors import ContractError
from recarena.evaluation.scoring import (
    batches,
    catalogue_batches,
    checked,
    clipped,
    score_catalogue,
    score_sample,
)
from recarena.evaluation.top import best

Top = tuple[Array, Array, Array]  # the numbers of some cases, their best items, and those scores


def top_lists(
    model: Model, cases: Cases, candidates: Ragged | None, n_items: int, depth: int
) -> tuple[Array, Array]:
    """Each case's best items and their scores, both [cases, depth].

    Without `candidates`, the whole catalogue is ranked.
    """
    if candidates is None:
        tops = _tops_of_catalogue(model, cases, n_items, depth)
    else:
        tops = _tops_of_samples(model, cases, candidates, depth)
    best_items = np.empty((len(cases), depth), np.int32)
    best_scores = np.empty((len(cases), depth))
    for rows, items, scores in tops:
        best_items[rows] = items
        best_scores[rows] = scores
    return best_items, best_scores


def _tops_of_catalogue(model: Model, cases: Cases, n_items: int, depth: int) -> Iterator[Top]:
    masked = cases.masked
    order = _shortest_first(cases)
    for batch in catalogue_batches(len(cases), n_items):
        rows = order[batch]
        scores = score_catalogue(model, cases.queries.take(rows), n_items)
        if cases.allowed is not None:
            scores = np.where(cases.allowed, scores, -np.inf)
        yield rows, *best_unmasked(scores, masked[rows], depth, cases.keys[rows])


def _tops_of_samples(model: Model, cases: Cases, candidates: Ragged, depth: int) -> Iterator[Top]:
    order = _shortest_first(cases)
    for batch in batches(len(cases), int(candidates.lengths.max())):
        rows = order[batch]
        items, scores = score_sample(model, cases.queries.take(rows), candidates[rows])
        yield rows, *best(scores, depth, cases.keys[rows], items)


def _shortest_first(cases: Cases) -> Array:
    """Histories of like length share a batch, so that a model which pads them wastes little."""
    return np.argsort(cases.queries.histories.lengths, kind="stable")


def best_unmasked(scores: Array, masked: Ragged, depth: int, keys: Array) -> tuple[Array, Array]:
    """`best` of a catalogue's scores [B, n_items], without each row's masked items."""
    # The array may be the model's own. Putting its scores back is far cheaper than copying it.
    scores = np.require(scores, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    cells = masked.flat()
    hidden = scores[cells]
    try:
        scores[cells] = -np.inf
        return best(scores, depth, keys)
    finally:
        scores[cells] = hidden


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
