"""Metrics of ranked lists, for all users at once."""

from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array
from recarena.api.inputs import Train
from recarena.evaluation.metrics import Metric, PerUser


@dataclass(frozen=True, eq=False)
class Lists:
    items: Array  # [users, K], best first; -1 past the end of a short list
    hits: Array  # [users, K]
    n_targets: Array  # [users]
    errors: Array | None = None  # [users, K]: the relative error of the model's rating at each hit


def measure(metric: Metric, lists: Lists, train: Train) -> PerUser:
    k = metric.k
    items, hits = lists.items[:, :k], lists.hits[:, :k]
    if metric.kind == "mape":
        if lists.errors is None:
            return PerUser(np.zeros(len(hits)), np.zeros(len(hits)))
        errors = lists.errors[:, :k]
        return PerUser(100 * np.nansum(errors, axis=1), np.isfinite(errors).sum(axis=1))
    if metric.kind in _OF_ITEMS:
        return _OF_ITEMS[metric.kind](items, train)
    return PerUser.mean_of(_accuracy(metric, hits, lists.n_targets))


def _accuracy(metric: Metric, hits: Array, n_targets: Array) -> Array:
    ranks = np.arange(1, hits.shape[1] + 1)
    found: Array = hits.sum(axis=1)
    match metric.kind:
        case "hr":
            return found > 0
        case "precision":
            return found / metric.k
        case "recall":
            return np.asarray(found / n_targets)
        case "pairs":  # scaled so that the mean over users is the count
            return found * len(hits)
        case "mrr":
            return np.asarray((hits / ranks).max(axis=1))
        case "map":
            return np.asarray((hits * hits.cumsum(axis=1) / ranks).sum(axis=1) / n_targets)
        case _:
            gains = 1 / np.log2(ranks + 1)
            return np.asarray(hits @ gains / gains.cumsum()[np.minimum(n_targets, len(ranks)) - 1])


def _diversity(items: Array, train: Train) -> PerUser:
    """The mean cosine distance between the genres of two items of a list."""
    from scipy.sparse import csr_array, diags_array

    genres = train.item_features["genres"].matrix().astype(np.float64)
    n_genres = genres.sum(axis=1)
    unit = diags_array(1 / np.sqrt(np.maximum(n_genres, 1))) @ genres
    listed = (items >= 0) & (n_genres[items] > 0)
    chosen = csr_array(
        (np.ones(listed.sum()), (np.nonzero(listed)[0], items[listed])), (len(items), train.n_items)
    )
    n = listed.sum(axis=1)
    similarity = ((chosen @ unit).power(2).sum(axis=1) - n) / np.maximum(n * (n - 1), 1)
    return PerUser((1 - similarity) * (n > 1), (n > 1) * 1.0)


def _novelty(items: Array, train: Train) -> PerUser:
    """The mean surprise of the listed items, in bits: -log2 of the share of users who have the item."""
    bits = -np.log2((train.item_counts + 1) / (train.n_users + 1))
    return PerUser((bits[items] * (items >= 0)).sum(axis=1), (items >= 0).sum(axis=1))


def _spread_over_users(figure: float, effect_of_item: Array, items: Array) -> PerUser:
    """Jackknife pseudo-values of a figure of all lists together: their mean is the figure itself."""
    effects = (effect_of_item[items] * (items >= 0)).sum(axis=1)
    return PerUser.mean_of(figure + len(items) * (effects - effects.mean()))


def _coverage(items: Array, train: Train) -> PerUser:
    exposure = np.bincount(items[items >= 0], minlength=train.n_items)
    return _spread_over_users(float((exposure > 0).mean()), (exposure == 1) / train.n_items, items)


def _gini(items: Array, train: Train) -> PerUser:
    exposure = np.bincount(items[items >= 0], minlength=train.n_items)
    ordered = np.sort(exposure)
    below_less_above = (
        np.searchsorted(ordered, exposure)
        + np.searchsorted(ordered, exposure, "right")
        - len(ordered)
    )
    slopes = below_less_above / len(ordered)
    gini = float(slopes @ exposure / exposure.sum())
    return _spread_over_users(gini, (slopes - gini) / exposure.sum(), items)


_OF_ITEMS = {"diversity": _diversity, "novelty": _novelty, "coverage": _coverage, "gini": _gini}
