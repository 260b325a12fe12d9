"""Baselines with nothing to tune."""

import numpy as np

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.inputs import mean_ratings


class Popularity(Model):
    """Ranks items by their number of training rows, and rates them by their mean rating."""

    def fit(self, train: Train, context: Context) -> None:
        self.counts = train.item_counts.astype(np.float32)
        self.means = mean_ratings(train.items, train.ratings, train.n_items, prior=0)

    def score(self, queries: Queries, items: Array) -> Array:
        return np.asarray(self.counts[items])

    def score_all(self, queries: Queries) -> Array:
        return np.broadcast_to(self.counts, (len(queries), len(self.counts)))

    def rate(self, queries: Queries, items: Array) -> Array:
        return np.asarray(self.means[items])


class Random(Model):
    """A fixed random score for each user and item, from the product of their random keys."""

    def fit(self, train: Train, context: Context) -> None:
        rng = np.random.default_rng(context.seed)
        # Keys are odd, so that no product loses bits as it wraps round.
        self.user_keys = rng.integers(2**64, size=train.n_users, dtype=np.uint64) | 1
        self.item_keys = rng.integers(2**64, size=train.n_items, dtype=np.uint64) | 1

    def score(self, queries: Queries, items: Array) -> Array:
        products = self.user_keys[queries.users, None] * self.item_keys[items]
        return np.asarray(products >> 40, np.float32)  # the top 24 bits, which float32 holds


class GlobalMean(Model):
    """Predicts the mean training rating for every user and item."""

    def fit(self, train: Train, context: Context) -> None:
        self.mean = train.ratings.mean(dtype=np.float64)

    def score(self, queries: Queries, items: Array) -> Array:
        return np.full(items.shape, self.mean)
