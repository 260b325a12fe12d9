"""Evaluating a fitted model on a holdout."""

from collections.abc import Sequence

import numpy as np

from recarena.api.arrays import Array
from recarena.api.inputs import Train
from recarena.api.model import Model, Reranker
from recarena.evaluation.lists import Lists, measure
from recarena.evaluation.metrics import Metric, PerUser
from recarena.evaluation.scoring import (
    Scored,
    batches,
    checked,
    score_catalogue,
    score_sample,
    scores_of,
)
from recarena.protocol.cases import Holdout

PLAIN = ""  # the name of the variant without a re-ranker
RATED = "rated"  # the rating task's only candidate set: the held-out rows
Results = dict[str, PerUser]  # by metric


def clipped(ratings: Array, train: Train) -> Array:
    return np.clip(ratings, train.ratings.min(), train.ratings.max())


def top_lists(model: Model, holdout: Holdout, candidates: str, depth: int) -> Scored:
    """Each user's best items among the candidates."""
    n_items = len(holdout.item_counts)
    negatives = holdout.negatives.get(candidates)
    width = n_items
    if negatives is not None:
        width = int((negatives.lengths + holdout.listable.lengths).max(initial=1))
    parts = []
    for rows in batches(len(holdout), width):
        queries = holdout.list_queries(rows)
        if negatives is None:
            scored = score_catalogue(model, queries, n_items, holdout.masked[rows])
        else:
            scored = score_sample(model, queries, negatives[rows].joined(holdout.listable[rows]))
        parts.append(scored.best(depth, holdout.keys[rows]))
    return Scored(np.vstack([p.items for p in parts]), np.vstack([p.scores for p in parts]))


def reranked(reranker: Reranker, best: Scored, holdout: Holdout) -> Array:
    parts = [
        Scored(best.items[rows], best.scores[rows]).reranked(reranker, holdout.list_queries(rows))
        for rows in batches(*best.items.shape)
    ]
    return np.vstack(parts)


def depth_for(metrics: Sequence[str], train: Train) -> int:
    return min(max(Metric.parse(name).k for name in metrics), train.n_items)


def measure_lists(
    items: Array,
    model: Model,
    train: Train,
    holdout: Holdout,
    metrics: Sequence[str],
    apart: bool = False,
) -> Results:
    """With `apart`, users with a history and users without one are measured as two groups."""
    parsed = {name: Metric.parse(name) for name in metrics}
    rater = model if any(metric.kind == "mape" for metric in parsed.values()) else None
    lists = _mark(items[:, : depth_for(metrics, train)], holdout, train, rater)
    is_cold = (holdout.revealed.histories.lengths == 0) & apart
    results = {name: PerUser(np.zeros(len(items)), np.zeros(len(items))) for name in metrics}
    for group in (~is_cold, is_cold):
        if not group.any():
            continue
        chosen = Lists(*(None if part is None else part[group] for part in vars(lists).values()))  # type: ignore[arg-type]
        for name, metric in parsed.items():
            values = measure(metric, chosen, train)
            results[name].total[group] = values.total
            results[name].weight[group] = values.weight
    return results


def evaluate_ranking(
    model: Model, train: Train, holdout: Holdout, candidates: str, metrics: Sequence[str]
) -> Results:
    best = top_lists(model, holdout, candidates, depth_for(metrics, train))
    return measure_lists(best.items, model, train, holdout, metrics)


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
