"""TIFU-KNN (Hu et al., 2020), for the next basket."""

import numpy as np
from pydantic import PositiveInt
from scipy.sparse import csr_array

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines.histories import basket_ages, weighted
from recarena_plugins.baselines.profiles import ProfileModel, of_candidates
from recarena_plugins.baselines.scaling import scaled
from recarena_plugins.bounds import Share
from recarena_plugins.kernels.nearest import nearest
from recarena_plugins.kernels.products import product


class TIFUKNN(ProfileModel):
    """A user's decayed item frequencies, blended with the mean of the nearest users' own."""

    class Params(Model.Params):
        neighbours: PositiveInt = 500
        groups: PositiveInt = 7  # into which each user's baskets are cut
        basket_decay: Share = 0.9  # for each later basket of the same group
        group_decay: Share = 0.8  # for each later group
        own_share: Share = 0.5

    search = {
        "neighbours": {"low": 30, "high": 2000, "log": True},
        "basket_decay": {"low": 0.6, "high": 1.0},
        "group_decay": {"low": 0.2, "high": 1.0},
        "own_share": {"low": 0.05, "high": 0.9},
    }
    portfolio = [
        {"neighbours": 1000, "basket_decay": 0.9, "group_decay": 0.9, "own_share": 0.25},
        {"neighbours": 100, "basket_decay": 0.9, "group_decay": 0.5, "own_share": 0.7},
    ]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        context.reserve(96 * len(train), "The table of item frequencies")
        self.by_user = self.profiles(train.by_user)
        norms = np.sqrt(self.by_user.power(2).sum(axis=1)).clip(1e-9)
        self.unit_columns = csr_array(scaled(self.by_user, rows=1 / norms).T)

    def profiles(self, queries: Queries) -> csr_array:
        histories, params = queries.histories, self.params
        ages = basket_ages(self.train, queries)
        rows, positions = histories.places()
        n_baskets = 1 + ages[np.arange(len(rows)) - positions]  # the first row is the oldest
        n_groups = np.minimum(params.groups, n_baskets)
        groups = ages * n_groups // n_baskets  # 0 is the latest
        first_ages = np.ceil(groups * n_baskets / n_groups)
        group_sizes = np.ceil((groups + 1) * n_baskets / n_groups) - first_ages
        decays = params.group_decay**groups * params.basket_decay ** (ages - first_ages)
        return weighted(histories, decays / (group_sizes * n_groups), self.train.n_items)

    def score_all(self, queries: Queries) -> Array:
        profiles = self.profiles(queries)
        scores = product(self._neighbours(queries, profiles), self.by_user)
        scores += (self.params.own_share * profiles).toarray()
        return self._or_popularity(scores, profiles, np.arange(self.train.n_items))

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        scores = self._neighbours(queries, profiles) @ self.by_user
        return of_candidates(scores + self.params.own_share * profiles, items)

    def _neighbours(self, queries: Queries, profiles: csr_array) -> csr_array:
        """Each neighbour's share of the blend, [B, n_users]."""
        similar = nearest(profiles, self.unit_columns, self.params.neighbours, queries.users)
        return scaled(similar, rows=(1 - self.params.own_share) / similar.sum(axis=1).clip(1e-30))
