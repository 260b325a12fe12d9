"""Evaluating a fitted model on a holdout."""

from collections.abc import Mapping, Sequence

import numpy as np

from recarena.api.arrays import Array
from recarena.api.inputs import Train
from recarena.api.model import Model, Reranker
from recarena.data.holdout import Holdout
from recarena.evaluation.lists import Lists, measure
from recarena.evaluation.metrics import Metric, PerUser
from recarena.evaluation.scoring import batches, checked, score_catalogue, score_sample, scores_of

PLAIN = ""  # the name of the variant without a re-ranker
RATED = "rated"  # the rating task's only candidate set: the held-out rows
Results = dict[str, PerUser]  # by metric


def clipped(ratings: Array, train: Train) -> Array:
    return np.clip(ratings, train.ratings.min(), train.ratings.max())


def evaluate_ranking(
    model: Model,
    train: Train,
    holdout: Holdout,
    candidates: str,
    metrics: Sequence[str],
    rerankers: Mapping[str, Reranker],
) -> dict[str, Results]:
    """Results without a re-ranker, and with each, from one pass of scoring."""
    parsed = {name: Metric.parse(name) for name in metrics}
    k = min(max(metric.k for metric in parsed.values()), train.n_items)
    depth = max([k, *(reranker.depth for reranker in rerankers.values())])
    negatives = holdout.negatives.get(candidates)
    width = (
        train.n_items
        if negatives is None
        else int((negatives.lengths + holdout.targets.lengths).max())
    )
    lists = {name: np.empty((len(holdout), k), np.int64) for name in (PLAIN, *rerankers)}
    for rows in batches(len(holdout), width):
        queries, targets = holdout.list_queries(rows), holdout.targets[rows]
        if negatives is None:
            scored = score_catalogue(
                model, queries, train.n_items, holdout.revealed.histories[rows], targets
            )
        else:
            scored = score_sample(model, queries, negatives[rows].joined(targets))
        best = scored.best(depth, holdout.keys[rows])
        lists[PLAIN][rows] = best.items[:, :k]
        for name, reranker in rerankers.items():
            lists[name][rows] = best.reranked(reranker, queries)[:, :k]
    rater = model if any(metric.kind == "mape" for metric in parsed.values()) else None
    marked = {name: _mark(items, holdout, train, rater) for name, items in lists.items()}
    return {
        name: {n: measure(metric, marked[name], train) for n, metric in parsed.items()}
        for name in marked
    }


def _mark(items: Array, holdout: Holdout, train: Train, rater: Model | None) -> Lists:
    rows, targets = holdout.targets.flat()
    answers, first = np.unique(rows * train.n_items + targets, return_index=True)
    listed = np.arange(len(items))[:, None] * train.n_items + items
    found = np.searchsorted(answers, listed).clip(max=len(answers) - 1)
    hits = (answers[found] == listed) & (items >= 0)
    n_targets = np.bincount(answers // train.n_items)
    if rater is None or (predicted := _listed_ratings(rater, items, holdout)) is None:
        return Lists(items, hits, n_targets)
    actual = holdout.ratings.flat()[1][first][found]
    return Lists(
        items,
        hits,
        n_targets,
        _relative_errors(clipped(predicted, train), np.where(hits, actual, 0)),
    )


def _listed_ratings(model: Model, items: Array, holdout: Holdout) -> Array | None:
    predicted = np.empty(items.shape)
    for rows in batches(*items.shape):
        if (ratings := model.rate(holdout.list_queries(rows), items[rows].clip(0))) is None:
            return None
        predicted[rows] = checked(ratings, items[rows].shape, "rate")
    return predicted


def _relative_errors(predicted: Array, actual: Array) -> Array:
    """NaN where the actual rating is 0."""
    return np.asarray(np.abs(predicted - actual) / np.where(actual == 0, np.nan, np.abs(actual)))


def evaluate_rating(
    model: Model, train: Train, holdout: Holdout, metrics: Sequence[str], liked: float
) -> Results:
    """One query for each held-out row, with the revealed rows that precede it."""
    users, items = holdout.targets.flat()
    preceding, actual = holdout.preceding.flat()[1], holdout.ratings.flat()[1].astype(np.float64)
    predicted = np.empty(len(items))
    for rows in batches(len(items), 1, most=4096):
        queries = holdout.revealed.take(users[rows]).head(preceding[rows])
        predicted[rows] = scores_of(model, queries, items[rows, None])[:, 0]
    predicted = clipped(predicted, train)
    squared, spread = (predicted - actual) ** 2, (actual - actual.mean()) ** 2
    relative, each = _relative_errors(predicted, actual), np.ones(len(actual))
    likes, offers = 1.0 * (actual >= liked), 1.0 * (predicted >= liked)
    ratios = {
        "rmse": (squared, each),
        "mse": (squared, each),
        "mae": (np.abs(predicted - actual), each),
        "r2": (spread - squared, spread),
        "mape": (100 * np.nan_to_num(relative), np.isfinite(relative)),
        "precision": (likes * offers, offers),
        "recall": (likes * offers, likes),
        "f1": (2 * likes * offers, likes + offers),
    }
    return {name: PerUser(*(np.bincount(users, side) for side in ratios[name])) for name in metrics}
