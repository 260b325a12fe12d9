"""Baselines that count recent rows: everyone's, or the user's own."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat
from scipy.sparse import csr_array

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines.histories import basket_ages, weighted
from recarena_plugins.baselines.profiles import ProfileModel, of_candidates
from recarena_plugins.bounds import Exponent

_PERIODS = 256


class RecentPopularity(Model):
    """Each item's decayed count of training rows, up to the query's latest row or to their end."""

    class Params(Model.Params):
        half_life: PositiveFloat = 0.02  # as a share of the training rows, so it needs no unit
        # After a cut in time every target follows all training, however old the query's rows are.
        until: Literal["query", "end"] = "query"

    search = {"half_life": {"low": 0.002, "high": 1.0, "log": True}, "until": ["query", "end"]}
    portfolio = [
        {"half_life": 0.02, "until": "end"},
        {"half_life": 0.005, "until": "query"},
        {"half_life": 0.2, "until": "query"},
    ]

    def fit(self, train: Train, context: Context) -> None:
        self.ends = np.empty(0, np.int64)  # of the periods
        self.counts = train.item_counts.astype(np.float32)[None]  # [periods ended, n_items]
        if _has_shared_clock(train):
            context.reserve(4 * _PERIODS * train.n_items, "The table of counts by period")
            self._count_by_period(train)

    def _count_by_period(self, train: Train) -> None:
        shares = np.arange(1, _PERIODS + 1) / _PERIODS
        self.ends = np.quantile(train.times, shares, method="inverted_cdf")
        self.counts = np.zeros((_PERIODS + 1, train.n_items), np.float32)
        np.add.at(self.counts, (1 + np.searchsorted(self.ends, train.times), train.items), 1)
        for period in range(1, _PERIODS + 1):
            share = float(self.counts[period].sum()) / len(train)
            self.counts[period] += 0.5 ** (share / self.params.half_life) * self.counts[period - 1]

    def _periods_ended(self, queries: Queries) -> Array:
        """[B]. A query with no history has no time, and is taken to follow all training."""
        if self.params.until == "end":
            return np.full(len(queries), len(self.ends))
        ended = np.searchsorted(self.ends, queries.times.padded(1)[:, 0], side="right")
        return np.where(queries.times.lengths > 0, ended, len(self.ends))

    def score(self, queries: Queries, items: Array) -> Array:
        return np.asarray(self.counts[self._periods_ended(queries)[:, None], items])

    def score_all(self, queries: Queries) -> Array:
        return np.asarray(self.counts[self._periods_ended(queries)])

    def remarks(self, queries: Queries) -> list[str]:
        if len(self.ends):
            return []
        return ["The data has no times that users share, so all rows count alike."]


def _has_shared_clock(train: Train) -> bool:
    """Whether any users' times interleave. Row numbers in a file sorted by user do not."""
    users_in_time = train.users[np.argsort(train.times, kind="stable")]
    n_turns = 1 + np.count_nonzero(np.diff(users_in_time))
    return train.has_order and bool(n_turns > np.count_nonzero(train.positions == 0))


class BuyAgain(ProfileModel):
    """The user's own items by their faded counts, with popularity for ties and for the rest."""

    class Params(Model.Params):
        fading: Exponent = 0.4  # a row counts (1 + later baskets) ^ -fading
        popularity: PositiveFloat = 0.7  # the most popular item gets this much

    search = {
        "fading": {"low": 0.0, "high": 1.5},
        "popularity": {"low": 0.01, "high": 10.0, "log": True},
    }
    portfolio = [{"fading": 0.0, "popularity": 3.0}, {"fading": 0.6, "popularity": 0.1}]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        counts = train.item_counts
        self.prior = (self.params.popularity * counts / counts.max()).astype(np.float32)

    def known_items(self) -> Array:
        return np.ones(self.train.n_items, bool)

    def profiles(self, queries: Queries) -> csr_array:
        ages = basket_ages(self.train, queries)
        return weighted(queries.histories, (1.0 + ages) ** -self.params.fading, self.train.n_items)

    def predict_all(self, profiles: csr_array) -> Array:
        return np.asarray(profiles.toarray() + self.prior)

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        return np.asarray(of_candidates(profiles, items) + self.prior[items])
