"""Implicit ALS (Hu, Koren and Volinsky, 2008), solved by conjugate gradients."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.baselines.histories import weighted
from recarena_plugins.baselines.profiles import ProfileModel
from recarena_plugins.kernels.compiling import for_all_rows
from recarena_plugins.kernels.least_squares import improve

_STEPS_IN_TRAINING = 1  # the other side is about to move, so an exact solution would be wasted
_STEPS_IN_SCORING = 30


class IALS(ProfileModel):
    """Matrix factorisation of who has which item (Hu, Koren and Volinsky, 2008).

    In the squared error a pair weighs 1, plus `confidence` - 1 for each of its rows.
    """

    class Params(Model.Params):
        hidden_size: Annotated[int, Field(ge=1, le=2048)] = 64
        l2: PositiveFloat = 30.0
        confidence: PositiveFloat = 3.0
        epochs: PositiveInt = 12

    search = {
        "hidden_size": [128, 256],  # with the right penalty, more factors do no harm
        "l2": {"low": 3.0, "high": 300.0, "log": True},
        "confidence": {"low": 1.5, "high": 100.0, "log": True},
    }
    # A large, sparse catalogue needs more factors than are worth searching on a small one.
    portfolio = [{"hidden_size": 512, "l2": 20.0, "confidence": 30.0}]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        self.threads = context.threads
        size = self.params.hidden_size
        n_numbers = 2 * (train.n_users + train.n_items) * size + 8 * size**2
        context.reserve(4 * n_numbers, f"A table of {size:,} factors for each user and item")
        by_user = self._counts(train.by_user)
        by_item = csr_array(by_user.T)
        rng = np.random.default_rng(context.seed)
        users = np.zeros((train.n_users, size), np.float32)
        items = 0.1 * rng.standard_normal((train.n_items, size), np.float32)
        with threadpool_limits(1, "blas"):  # its threads would fight ours for the cores
            for _ in range(self.params.epochs):
                self._improve(users, by_user, items)
                self._improve(items, by_item, users)
        self.diagonal = self._turn(items)
        self.items: Array = items
        self.columns = np.ascontiguousarray(self.items.T)  # BLAS multiplies this way round faster

    def _counts(self, queries: Queries) -> csr_array:
        """How often each history holds each item, [B, n_items]."""
        histories = queries.histories
        return weighted(histories, np.ones(len(histories.values)), self.train.n_items)

    def profiles(self, queries: Queries) -> csr_array:
        """The history's counts, and 1 for an item that only the user's training rows hold."""
        return csr_array(self._counts(queries).maximum(super().profiles(queries)))

    def _improve(self, vectors: Array, seen: csr_array, others: Array) -> None:
        diagonal = self._turn(others, vectors)
        extra = self.params.confidence - 1
        improve(vectors, seen, others, diagonal, extra, _STEPS_IN_TRAINING, self.threads)

    def _turn(self, vectors: Array, *alike: Array) -> Array:
        """Turn vectors V in place so that V'V + l2 I is diagonal, and return that diagonal.

        The other side's vectors are turned `alike`, so that no score changes.
        """
        variances, axes = np.linalg.eigh(vectors.T @ vectors)

        def turn_rows(start: int, stop: int, table: Array) -> None:
            table[start:stop] = table[start:stop] @ axes

        for table in (vectors, *alike):
            for_all_rows(turn_rows, len(table), self.threads, table)
        return np.asarray(variances.clip(0) + self.params.l2, np.float32)

    def _users(self, profiles: csr_array) -> Array:
        """Solved afresh, so that the latest rows of a history count."""
        users = np.zeros((profiles.shape[0], self.params.hidden_size), np.float32)
        extra = self.params.confidence - 1
        improve(users, profiles, self.items, self.diagonal, extra, _STEPS_IN_SCORING, threads=1)
        return users

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        candidates = self.item_vectors()[items]
        return np.asarray(np.einsum("bd,bcd->bc", self._users(profiles), candidates))

    def predict_all(self, profiles: csr_array) -> Array:
        return np.asarray(self._users(profiles) @ self.columns)

    def item_vectors(self) -> Array:
        return self.items
