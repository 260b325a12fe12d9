"""Metrics of a list's hits. They agree with trec_eval under binary relevance."""

import numpy as np

from recarena import Array, Lists, Metric, Ratio, Train


class _OfHits(Metric):
    uses_features = False


def _ranks(lists: Lists) -> Array:
    return np.arange(1, lists.items.shape[1] + 1)


class HitRate(_OfHits):
    def measure(self, lists: Lists, train: Train) -> Array:
        return np.asarray(lists.hits.any(axis=1))


class NDCG(_OfHits):
    def measure(self, lists: Lists, train: Train) -> Array:
        gains = 1 / np.log2(_ranks(lists) + 1)
        most_hits = np.minimum(lists.n_targets, len(gains))
        return np.asarray(lists.hits @ gains / gains.cumsum()[most_hits - 1])


class MRR(_OfHits):
    def measure(self, lists: Lists, train: Train) -> Array:
        return np.asarray((lists.hits / _ranks(lists)).max(axis=1))


class Precision(_OfHits):
    def measure(self, lists: Lists, train: Train) -> Array:
        return np.asarray(lists.hits.sum(axis=1) / self.k)


class Recall(_OfHits):
    def measure(self, lists: Lists, train: Train) -> Array:
        return np.asarray(lists.hits.sum(axis=1) / lists.n_targets)


class MAP(_OfHits):
    """It divides by all of the targets, though a list may have room for fewer."""

    def measure(self, lists: Lists, train: Train) -> Array:
        precisions = lists.hits.cumsum(axis=1) / _ranks(lists)
        return np.asarray((precisions * lists.hits).sum(axis=1) / lists.n_targets)


class MAPE(_OfHits):
    """Over all hits, but those rated 0. A model with no `rate` method gets no figure."""

    lower_is_better = True
    averages_users = False
    digits = 2
    needs = ("ratings",)
    shown_with = ("pairs",)  # how many ratings the figure rests on

    def measure(self, lists: Lists, train: Train) -> Ratio:
        actual = np.where(lists.ratings == 0, np.nan, lists.ratings)
        errors = 100 * np.abs((lists.predicted_ratings - actual) / actual)
        return Ratio(np.nansum(errors, axis=1), np.isfinite(errors).sum(axis=1))


class Pairs(_OfHits):
    averages_users = False
    digits = 0

    def measure(self, lists: Lists, train: Train) -> Array:
        # A figure is a mean over the cases, so this scale makes it their sum.
        return np.asarray(lists.hits.sum(axis=1) * len(lists.items))
