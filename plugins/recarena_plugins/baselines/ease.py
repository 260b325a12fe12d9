"""EASE (Steck, 2019), a linear item-to-item model, in closed form and with few weights."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, eye_array

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines import ridge
from recarena_plugins.baselines.profiles import ProfileModel, WeightsModel
from recarena_plugins.baselines.scaling import damped_users, scaled
from recarena_plugins.bounds import Share
from recarena_plugins.kernels.products import product

_NEIGHBOURS_IN_A_LARGE_CATALOGUE = 1000


class EASE(ProfileModel):
    """EASE (Steck, 2019): a ridge regression of each item on all the others.

    With X the matrix of users by items and P = inverse(X'X + l2 I), item i adds -P[i, j] / P[j, j]
    to the score of item j, and nothing to its own.
    """

    class Params(Model.Params):
        l2: PositiveFloat = 500.0
        # How many weights each scored item keeps. If None, all, unless the catalogue is large.
        neighbours: PositiveInt | Literal["all"] | None = None

    search = {"l2": {"low": 20.0, "high": 20_000.0, "log": True}}

    weights: Array | csr_array  # [the user's item, the scored item]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        neighbours = self.params.neighbours
        if neighbours is None and train.n_items > ridge.MOST_DENSE_ITEMS:
            neighbours = _NEIGHBOURS_IN_A_LARGE_CATALOGUE
        self.n_kept = None if neighbours == "all" else neighbours
        if self.n_kept is None:
            self.weights = self._all_weights(context)
        else:
            self.weights = self._strongest_weights(self.n_kept, context)

    def _all_weights(self, context: Context) -> Array:
        n_items = self.train.n_items
        context.reserve(12 * n_items**2, f"EASE's matrix of {n_items:,} by {n_items:,} items")
        weights = ridge.inverse(self.train.matrix(), self.params.l2, context.threads)
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        return weights

    def _strongest_weights(self, count: int, context: Context) -> csr_array:
        n_items = self.train.n_items
        context.reserve(32 * n_items * min(count, n_items), "EASE's table of item neighbours")
        solve = ridge.solver(self.train.matrix(), self.params.l2, context.threads)
        identity = eye_array(n_items, dtype=np.float32, format="csr")

        def weights_of(scored: Array) -> Array:
            rows = solve(identity[scored])  # of P
            own_cells = np.arange(len(scored)), scored
            rows /= -rows[own_cells][:, None]
            rows[own_cells] = 0
            return rows

        return csr_array(ridge.strongest(weights_of, n_items, count, context.threads).T)

    def remarks(self, queries: Queries) -> list[str]:
        if self.n_kept is None:
            return []
        return [f"Each item keeps its {self.n_kept:,} strongest weights."]

    def predict_all(self, profiles: csr_array) -> Array:
        if isinstance(self.weights, csr_array):
            return product(profiles, self.weights)
        return np.asarray(profiles @ self.weights)

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        return np.take_along_axis(self.predict_all(profiles), items, axis=1)


class SparseEASE(WeightsModel):
    """EASE in which each item is regressed on its nearest others alone.

    Users and items are normalised by their numbers of rows, after Park et al. (2025).
    """

    class Params(Model.Params):
        neighbours: PositiveInt = 300
        l2: PositiveFloat = 20.0
        l2_per_user: NonNegativeFloat = 3.0  # is added to an item's penalty for each of its users
        damping: Share = 0.3  # a user with n items counts n ^ -damping
        discount: Share = 0.0  # the score of an item with n users is divided by n ^ discount
        trust: Share = 0.1  # a user's item with n users counts n ^ trust

    search = {
        "l2": {"low": 3.0, "high": 1000.0, "log": True},
        "l2_per_user": {"low": 0.1, "high": 10.0, "log": True},
        "damping": {"low": 0.0, "high": 0.8},
        "discount": {"low": 0.0, "high": 0.3},
    }
    portfolio = [
        {"l2": 100.0, "l2_per_user": 1.0, "damping": 0.3, "discount": 0.0},
        {"l2": 40.0, "l2_per_user": 6.0, "damping": 0.4, "discount": 0.1},
    ]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        params = self.params
        by_user = train.matrix()
        sizes = by_user.sum(axis=0).clip(1)
        design = scaled(by_user, rows=np.sqrt(damped_users(train, params.damping)))
        penalties = params.l2 + params.l2_per_user * sizes
        weights = ridge.on_neighbours(design, design, penalties, params.neighbours, context)
        self.weights = scaled(weights, rows=sizes**params.trust, columns=sizes**-params.discount)
