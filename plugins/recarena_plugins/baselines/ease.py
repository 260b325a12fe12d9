"""EASE (Steck, 2019): a linear item-to-item model with a closed form."""

import numpy as np
from pydantic import PositiveFloat
from scipy.linalg import lapack
from scipy.sparse import csr_array

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines.profiles import ProfileModel


class EASE(ProfileModel):
    """EASE (Steck, 2019): a ridge regression of each item on all the others.

    With X the matrix of users by items and P = inverse(X'X + l2 I), item i adds -P[i, j] / P[j, j]
    to the score of item j, and nothing to its own.
    """

    class Params(Model.Params):
        l2: PositiveFloat = 500.0

    search = {"l2": {"low": 20.0, "high": 20_000.0, "log": True}}

    def fit(self, train: Train, context: Context) -> None:
        purpose = f"EASE's matrix of {train.n_items:,} by {train.n_items:,} items"
        context.reserve(20 * train.n_items**2, purpose)
        self.train = train
        matrix = train.matrix()
        gram = (matrix.T @ matrix).astype(np.float64).toarray(order="F")
        gram[np.diag_indices_from(gram)] += self.params.l2
        # Invert in place by Cholesky, which gives only the upper triangle of P.
        factor, _ = lapack.dpotrf(gram, overwrite_a=True)
        upper, _ = lapack.dpotri(factor, overwrite_c=True)
        upper = upper.astype(np.float32)
        self.weights: Array = np.ascontiguousarray((upper + upper.T) / -upper.diagonal())
        np.fill_diagonal(self.weights, 0)

    def predict_all(self, profiles: csr_array) -> Array:
        return np.asarray(profiles @ self.weights)

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        return np.take_along_axis(self.predict_all(profiles), items, axis=1)
