"""Biases and matrix factorisation of ratings, fitted by alternating least squares."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from recarena import Array, Context, Model, Queries, Train

_CELLS = 2**22  # of the normal equations held at once


class Biases(Model):
    """The overall mean, plus a bias of the user and one of the item (Koren, 2010)."""

    class Params(Model.Params):
        user_l2: PositiveFloat = 15.0
        item_l2: PositiveFloat = 10.0

    search = {name: {"low": 1.0, "high": 50.0, "log": True} for name in ("user_l2", "item_l2")}

    def fit(self, train: Train, context: Context) -> None:
        self.mean = train.ratings.mean(dtype=np.float64)
        residuals, self.users = train.ratings - self.mean, np.zeros(train.n_users)
        user_counts = train.by_user.histories.lengths + self.params.user_l2
        item_counts = train.item_counts + self.params.item_l2
        for _ in range(10):
            self.items = (
                np.bincount(train.items, residuals - self.users[train.users], train.n_items)
                / item_counts
            )
            self.users = (
                np.bincount(train.users, residuals - self.items[train.items], train.n_users)
                / user_counts
            )

    def score(self, queries: Queries, items: Array) -> Array:
        return np.asarray(self.mean + self.users[queries.users, None] + self.items[items])


class SVD(Model):
    """Biased matrix factorisation. Column 0 of each table is the bias."""

    class Params(Model.Params):
        hidden_size: Annotated[int, Field(ge=1, le=256)] = 16  # its cube sets the cost
        l2: PositiveFloat = 12.0
        l2_per_row: NonNegativeFloat = 0.02
        bias_l2: PositiveFloat = 4.0
        epochs: PositiveInt = 10

    search = {
        "l2": {"low": 3.0, "high": 30.0, "log": True},
        "l2_per_row": {"low": 0.003, "high": 0.1, "log": True},
        "hidden_size": [8, 16, 32],
    }

    def fit(self, train: Train, context: Context) -> Iterator[float]:
        size = self.params.hidden_size + 1
        # `_solve` holds a product of each pair of factors, and the two arrays that it is made of.
        n_products = max(train.n_users, train.n_items) * size * (size + 1) // 2
        context.reserve(12 * n_products, f"Solving for {size - 1:,} factors")
        self.mean = np.float32(train.ratings.mean(dtype=np.float64))
        starts = np.concatenate([[0], np.cumsum(train.by_user.histories.lengths)])
        by_user = csr_array(
            (train.ratings - self.mean, train.items.copy(), starts), (train.n_users, train.n_items)
        )
        by_item = by_user.T.tocsr()
        rng = np.random.default_rng(context.seed)
        self.items: Array = rng.normal(0, 0.1, (train.n_items, self.params.hidden_size + 1)).astype(
            np.float32
        )
        sample = rng.integers(len(train), size=10_000)
        for _ in range(self.params.epochs):
            self.users = self._solve(by_user, self.items)
            self.items = self._solve(by_item, self.users)
            predicted = self._predict(train.users[sample], train.items[sample, None])[:, 0]
            yield float(np.mean((predicted - train.ratings[sample]) ** 2))

    def _solve(self, ratings: csr_array, others: Array) -> Array:
        """A ridge regression for each row. One sparse product gives all their normal equations."""
        params, size = self.params, others.shape[1]
        inputs = np.hstack([np.ones_like(others[:, :1]), others[:, 1:]])
        upper = np.triu_indices(size)
        products, place = (
            np.ascontiguousarray(inputs[:, upper[0]] * inputs[:, upper[1]]),
            np.zeros((size, size), np.intp),
        )
        place[upper] = place.T[upper] = np.arange(len(upper[0]))
        solved, step = [], max(1, _CELLS // size**2)
        for start in range(0, ratings.shape[0], step):
            rows = ratings[start : start + step]
            rated = csr_array((np.ones_like(rows.data), rows.indices, rows.indptr), rows.shape)
            normal = (rated @ products).take(place, axis=1)
            penalty = np.repeat(
                params.l2 + params.l2_per_row * np.diff(rows.indptr)[:, None], size, axis=1
            )
            penalty[:, 0] = params.bias_l2
            normal[:, np.arange(size), np.arange(size)] += penalty
            targets = rows @ inputs - rated @ (inputs * others[:, :1])
            solved.append(np.linalg.solve(normal, targets[..., None])[..., 0])
        return np.vstack(solved)

    def _predict(self, users: Array, items: Array) -> Array:
        user, item = self.users[users], self.items[items]
        return np.asarray(
            self.mean
            + user[:, :1]
            + item[..., 0]
            + np.einsum("bd,bcd->bc", user[:, 1:], item[..., 1:])
        )

    def score(self, queries: Queries, items: Array) -> Array:
        return self._predict(queries.users, items)

    def item_vectors(self) -> Array:
        return self.items[:, 1:]
