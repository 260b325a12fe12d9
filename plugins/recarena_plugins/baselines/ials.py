"""Implicit ALS (Hu, Koren and Volinsky, 2008), from the `implicit` library."""

from typing import Annotated

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines.profiles import ProfileModel


class IALS(ProfileModel):
    """Matrix factorisation of who has which item (Hu, Koren and Volinsky, 2008).

    A seen pair weighs `confidence` in the squared error, and an unseen one weighs 1.
    """

    class Params(Model.Params):
        hidden_size: Annotated[int, Field(ge=1, le=2048)] = 64
        l2: PositiveFloat = 30.0
        confidence: PositiveFloat = 3.0
        epochs: PositiveInt = 12

    search = {
        "hidden_size": [32, 64, 128],
        "l2": {"low": 1.0, "high": 300.0, "log": True},
        "confidence": {"low": 1.0, "high": 50.0, "log": True},
    }

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        params = self.params
        size = params.hidden_size
        # The factors and the draws that start them, and a system of equations for each thread.
        n_numbers = 2 * (train.n_users + train.n_items) * size + (context.threads + 2) * size**2
        context.reserve(4 * n_numbers, f"A table of {size:,} factors for each user and item")
        with threadpool_limits(1, "blas"):  # implicit runs its own threads
            self.als = AlternatingLeastSquares(
                params.hidden_size,
                params.l2,
                params.confidence,
                iterations=params.epochs,
                num_threads=context.threads,
                random_state=context.seed,
            )
            self.als.fit(csr_matrix(train.matrix()), show_progress=False)

    def _users(self, profiles: csr_array) -> Array:
        """Solved afresh, so that the latest rows of a history count."""
        rows = np.arange(profiles.shape[0])
        return np.asarray(self.als.recalculate_user(rows, csr_matrix(profiles)))

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        candidates = self.item_vectors()[items]
        return np.asarray(np.einsum("bd,bcd->bc", self._users(profiles), candidates))

    def predict_all(self, profiles: csr_array) -> Array:
        return np.asarray(self._users(profiles) @ self.item_vectors().T)

    def item_vectors(self) -> Array:
        return np.asarray(self.als.item_factors)
