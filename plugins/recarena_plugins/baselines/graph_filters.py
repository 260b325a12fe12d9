"""Filters of a user's items on the graph of who has which item. They need no training."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from recarena import Array, Context, Model, Train
from recarena_plugins.baselines.defaults import settled
from recarena_plugins.baselines.profiles import CatalogueModel
from recarena_plugins.baselines.scaling import scaled
from recarena_plugins.kernels.products import product

_POWER_ITERATIONS = 6
_RUNGE_KUTTA_ORDER = 4

Rank = Annotated[int, Field(ge=1, le=2048)]


class GFCF(CatalogueModel):
    """GF-CF (Shen et al., 2021): a linear filter plus an ideal low-pass filter.

    With R the normalised matrix of users by items, V its leading right singular vectors and D the
    items' numbers of users, a profile r scores r R'R + low_pass * r D^-1/2 V V' D^1/2.
    """

    class Params(Model.Params):
        rank: Rank | None = None  # 256, or less for small data
        low_pass: NonNegativeFloat = 0.7

    search = {
        "rank": {"low": 16, "high": 512, "log": True},
        "low_pass": {"low": 0.03, "high": 10.0, "log": True},
    }
    portfolio = [{"rank": 256, "low_pass": 0.3}, {"rank": 128, "low_pass": 3.0}]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        full_rank = min(train.n_users, train.n_items)
        # A filter that passes most of the spectrum would only return the user's own items.
        self.params = settled(self.params, rank=min(256, 1 + full_rank // 16))
        rank = min(self.params.rank, full_rank)
        n_numbers = 4 * (train.n_users + train.n_items) * rank
        context.reserve(4 * n_numbers, f"A table of {rank:,} singular vectors")
        by_user = train.matrix()
        user_roots = np.sqrt(by_user.sum(axis=1).clip(1))
        item_roots = np.sqrt(by_user.sum(axis=0).clip(1))
        self.by_user = scaled(by_user, rows=1 / user_roots, columns=1 / item_roots)  # R
        self.by_item = csr_array(self.by_user.T)
        seed = np.random.default_rng(context.seed).integers(2**32)
        _, values, vectors = randomized_svd(
            self.by_user, rank, n_iter=_POWER_ITERATIONS, random_state=seed
        )
        vectors = vectors[values > 1e-4]  # the others point anywhere
        self.into_spectrum = np.ascontiguousarray((vectors / item_roots).T)  # [n_items, rank]
        self.from_spectrum = np.ascontiguousarray(vectors * item_roots)  # [rank, n_items]

    def predict_all(self, profiles: csr_array) -> Array:
        scores = (self.params.low_pass * profiles @ self.into_spectrum) @ self.from_spectrum
        scores += (self.by_item @ product(profiles, self.by_item).T).T
        return np.asarray(scores)


class BSPM(GFCF):
    """BSPM (Choi et al., 2023): GF-CF's scores s, sharpened along ds/dt = -s R'R."""

    class Params(GFCF.Params):
        low_pass: NonNegativeFloat = 0.3
        sharpening: Annotated[float, Field(ge=0, le=4)] = 2.0  # the time t for which it runs

    search = GFCF.search | {"sharpening": {"low": 0.0, "high": 2.8}}
    portfolio = [
        {"rank": 448, "low_pass": 0.2, "sharpening": 2.5},
        {"rank": 64, "low_pass": 0.1, "sharpening": 1.8},
        {"rank": 256, "low_pass": 3.0, "sharpening": 1.0},
    ]

    def predict_all(self, profiles: csr_array) -> Array:
        # For a linear equation, a step of Runge-Kutta is the start of the exponential's series.
        scores = term = np.ascontiguousarray(super().predict_all(profiles).T)  # [n_items, B]
        for power in range(1, _RUNGE_KUTTA_ORDER + 1):
            term = self.by_item @ (self.by_user @ term)
            term *= -self.params.sharpening / power
            scores += term
        return np.ascontiguousarray(scores.T)
