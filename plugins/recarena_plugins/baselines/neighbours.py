"""Neighbourhood models on who has which item. They keep only the nearest, to save memory."""

from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, diags_array

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines.profiles import ProfileModel, WeightsModel, of_candidates
from recarena_plugins.bounds import Share
from recarena_plugins.kernels.nearest import nearest_others
from recarena_plugins.kernels.products import product

_CELLS = 2**23  # similarities held at once


def _unit_rows(matrix: csr_array, shrink: float = 0) -> csr_array:
    """Rows of 0s and 1s, each divided by sqrt(its sum + shrink), for a shrunk cosine."""
    norms = np.sqrt((matrix.sum(axis=1) + shrink).clip(1))
    return csr_array(diags_array(1 / norms) @ matrix)


def item_neighbours(
    train: Train,
    count: int,
    shrink: float = 0,
    asymmetry: float = 0.5,
    damping: float = 0,
    threads: int = 1,
) -> csr_array:
    """Find each item's nearest others. By default the similarity is the cosine.

    similarity(a, b) = users of both / ((users of a + shrink) ^ (1 - asymmetry)
                                        * (users of b + shrink) ^ asymmetry)

    Args:
        train: The training rows.
        count: How many neighbours each item keeps.
        shrink: Lowers the similarity of rare items.
        asymmetry: Higher values favour rare neighbours.
        damping: Among the users of both, one with n items counts n ^ -damping.
        threads: How many threads may search.

    Returns:
        Sparse [n_items, n_items]. Row a holds the similarities of a to its neighbours b.
    """
    by_user = train.matrix()
    item_sizes = (by_user.sum(axis=0) + shrink).clip(1)
    user_weights = by_user.sum(axis=1).clip(1) ** -damping
    left = diags_array(item_sizes ** (asymmetry - 1)) @ by_user.T
    right = diags_array(user_weights) @ by_user @ diags_array(item_sizes**-asymmetry)
    return nearest_others(csr_array(left), csr_array(right), count, threads)


class NeighbourParams(Model.Params):
    neighbours: PositiveInt = 100
    shrink: NonNegativeFloat = 10.0


_NEIGHBOUR_SEARCH: dict[str, Any] = {
    "neighbours": {"low": 10, "high": 1000, "log": True},
    "shrink": {"low": 0.1, "high": 300.0, "log": True},
}


class ItemKNN(WeightsModel):
    """Item-based nearest neighbours (Deshpande and Karypis, 2004).

    An item's score sums its similarity to those of its neighbours that the user has.
    """

    class Params(NeighbourParams):
        asymmetry: Share = 0.6
        damping: Share = 0.5

    search = _NEIGHBOUR_SEARCH | {
        "asymmetry": {"low": 0.3, "high": 0.9},
        "damping": {"low": 0.0, "high": 1.0},
    }

    def fit(self, train: Train, context: Context) -> None:
        params = self.params
        n_weights = train.n_items * min(params.neighbours, train.n_items)
        context.reserve(40 * n_weights, "The table of item neighbours")
        self.train = train
        neighbours = item_neighbours(
            train,
            params.neighbours,
            params.shrink,
            params.asymmetry,
            params.damping,
            context.threads,
        )
        self.weights = csr_array(neighbours.T)


class Hybrid(ItemKNN):
    """The mean similarity of an item to the user's items: by neighbours and by genres, blended."""

    class Params(ItemKNN.Params):
        genre_weight: Share = 0.1
        # Both similarities are cosines, so that they share a scale.
        asymmetry: Share = 0.5
        damping: Share = 0.0

    search = _NEIGHBOUR_SEARCH | {"genre_weight": {"low": 0.005, "high": 0.5, "log": True}}

    def fit(self, train: Train, context: Context) -> None:
        super().fit(train, context)
        self.genres = _unit_rows(train.item_features["genres"].matrix())

    def known_items(self) -> Array:
        if self.params.genre_weight == 0:
            return super().known_items()
        has_genres = self.train.item_features["genres"].is_given()
        return np.asarray(super().known_items() | has_genres)

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        tastes = profiles @ self.genres  # [B, genres]
        by_genres = np.empty(items.shape, np.float32)
        # One user at a time, since the genres of all the candidates may not fit in memory.
        for row, candidates in enumerate(items):
            taste = tastes[row : row + 1].toarray()[0]
            by_genres[row] = self.genres[candidates] @ taste
        by_neighbours = super().predict(queries, profiles, items)
        return self._blended(profiles, by_neighbours, by_genres)

    def predict_all(self, profiles: csr_array) -> Array:
        tastes = (profiles @ self.genres).toarray()
        by_genres = (self.genres @ tastes.T).T
        by_neighbours = super().predict_all(profiles)
        return self._blended(profiles, by_neighbours, by_genres)

    def _blended(self, profiles: csr_array, by_neighbours: Array, by_genres: Array) -> Array:
        weight = self.params.genre_weight
        blended = (1 - weight) * by_neighbours + weight * by_genres
        profile_sizes = profiles.sum(axis=1).clip(1)
        return np.asarray(blended / profile_sizes[:, None])


class UserKNN(ProfileModel):
    """User-based nearest neighbours (Sarwar et al., 2000).

    An item's score sums the similarities of the user's neighbours who have it.
    """

    Params = NeighbourParams
    search = _NEIGHBOUR_SEARCH

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        self.by_user = train.matrix()  # [n_users, n_items]
        self.unit_columns = csr_array(_unit_rows(self.by_user, self.params.shrink).T)

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        n_groups = min(len(queries), 1 + len(queries) * self.train.n_users // _CELLS)
        scores = []
        for rows in np.array_split(np.arange(len(queries)), n_groups):
            nearest = self._nearest(queries.users[rows], profiles[rows])
            scores.append(of_candidates(nearest @ self.by_user, items[rows]))
        return np.vstack(scores)

    def _nearest(self, users: Array, profiles: csr_array) -> csr_array:
        """Each profile's similarity to its neighbours, and 0 to other users: [B, n_users]."""
        similar = product(profiles, self.unit_columns)
        similar[users[:, None] == np.arange(self.train.n_users)] = 0  # nobody is their own
        count = min(self.params.neighbours, self.train.n_users)
        least = np.partition(similar, -count, axis=1)[:, -count, None]
        return csr_array(similar * (similar >= least))
