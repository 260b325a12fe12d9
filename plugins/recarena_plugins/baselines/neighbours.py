"""Neighbourhood models on who has which item. They keep only the nearest, so memory stays linear."""

from typing import Annotated

import numpy as np
from implicit.nearest_neighbours import all_pairs_knn
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, csr_matrix, diags_array

from recarena import Array, Context, Model, Queries, Train

_CELLS = 2**23  # similarities held at once


def _unit_rows(matrix: csr_array, shrink: float = 0) -> csr_array:
    """Rows of 0s and 1s scaled for cosine similarity. `shrink` lowers that of short rows."""
    return csr_array(diags_array(1 / np.sqrt((matrix.sum(axis=1) + shrink).clip(1))) @ matrix)


def item_neighbours(train: Train, count: int, shrink: float = 0, threads: int = 1) -> csr_array:
    """Each item's cosine similarity to its `count` nearest others."""
    scaled = csr_matrix(_unit_rows(csr_array(train.matrix().T), shrink).T, dtype=np.float64)
    similar = csr_array(
        all_pairs_knn(scaled, min(count + 1, train.n_items), threads, show_progress=False)
    )
    return csr_array(similar - diags_array(similar.diagonal()), dtype=np.float32)


def _picked(scores: csr_array, items: Array) -> Array:
    if scores.shape[1] <= 200 * items.shape[1]:
        return np.take_along_axis(scores.toarray(), items, axis=1)
    rows = np.repeat(np.arange(len(items)), items.shape[1])
    return np.asarray(scores.sorted_indices()[rows, items.ravel()]).reshape(items.shape)


class ItemKNN(Model):
    class Params(Model.Params):
        neighbours: PositiveInt = 100
        shrink: NonNegativeFloat = 10.0

    search = {
        "neighbours": {"low": 10, "high": 1000, "log": True},
        "shrink": {"low": 0.1, "high": 300.0, "log": True},
    }

    def fit(self, train: Train, context: Context) -> None:
        context.reserve(
            40 * train.n_items * min(self.params.neighbours, train.n_items),
            "The table of item neighbours",
        )
        self.train = train
        self.weights = csr_array(
            item_neighbours(train, self.params.neighbours, self.params.shrink, context.threads).T
        )

    def score(self, queries: Queries, items: Array) -> Array:
        return _picked(self.train.profiles(queries) @ self.weights, items)


class Hybrid(ItemKNN):
    """The mean similarity of an item to the user's items: by neighbours and by genres, blended."""

    class Params(ItemKNN.Params):
        genre_weight: Annotated[float, Field(ge=0, le=1)] = 0.1

    search = ItemKNN.search | {"genre_weight": {"low": 0.005, "high": 0.5, "log": True}}

    def fit(self, train: Train, context: Context) -> None:
        super().fit(train, context)
        self.genres = _unit_rows(train.item_features["genres"].matrix()).toarray()

    def score(self, queries: Queries, items: Array) -> Array:
        profiles, weight = self.train.profiles(queries), self.params.genre_weight
        by_genres = np.einsum("bg,bcg->bc", profiles @ self.genres, self.genres[items])
        blended = (1 - weight) * super().score(queries, items) + weight * by_genres
        return np.asarray(blended / profiles.sum(axis=1).clip(1)[:, None])


class UserKNN(Model):
    Params = ItemKNN.Params
    search = ItemKNN.search

    def fit(self, train: Train, context: Context) -> None:
        self.train, self.rows = train, train.matrix()
        self.columns = csr_array(_unit_rows(self.rows, self.params.shrink).T)

    def score(self, queries: Queries, items: Array) -> Array:
        groups = np.array_split(
            np.arange(len(queries)),
            min(len(queries), 1 + len(queries) * self.train.n_users // _CELLS),
        )
        return np.vstack(
            [_picked(self._nearest(queries.take(rows)) @ self.rows, items[rows]) for rows in groups]
        )

    def _nearest(self, queries: Queries) -> csr_array:
        similar = (self.train.profiles(queries) @ self.columns).toarray()
        similar[queries.users[:, None] == np.arange(self.train.n_users)] = 0
        count = min(self.params.neighbours, self.train.n_users)
        least = np.partition(similar, -count, axis=1)[:, -count, None]
        return csr_array(similar * (similar >= least))
