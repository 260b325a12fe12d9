"""The Collaborative Filtering Network. See docs/models/cfn.md."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Array, Queries, Ragged, Train
from recarena.nn import (
    Count,
    NegativeSampler,
    NeuralModel,
    Rate,
    Size,
    Widths,
    binary_loss,
)
from recarena_plugins.baselines.neighbours import item_neighbours


class CFN(NeuralModel):
    class Params(NeuralModel.Params):
        # Without batch norm, the layers need a higher rate to get past popularity.
        presets = {
            "base": {
                "hidden_size": 8,
                "batch_norm": False,
                "dropout": 0.0,
                "l2": 0.0,
                "layer_rate": 0.5,
            }
        }

        preset: Literal["improved", "base"] = "improved"
        hidden_size: Size = 16
        layers: Widths = (64, 32)
        batch_norm: bool = True
        dropout: Rate = 0.2
        l2: NonNegativeFloat = 0.01
        negatives: Count = 4
        sampling: Literal["uniform", "dynamic"] = "uniform"
        dynamic_share: Annotated[float, Field(gt=0, le=1)] = 0.25
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.15
        weight_decay: NonNegativeFloat = 0.1

    reads_history = False
    epochs_per_million = 7
    cells_per_call = 2**13
    search = {
        "learning_rate": {"low": 1.2e-2, "high": 3e-2, "log": True},
        "dropout": [0.0, 0.05],
        "hidden_size": [48, 64],
        "layers": [[128, 64]],
    }

    def build(self, train: Train) -> nn.Module:
        params, self.sampler = self.params, NegativeSampler(train)
        if params.sampling == "dynamic":
            similar = item_neighbours(train, min(100, 1 + train.n_items // 8))
            self.similar = Ragged(similar.indices, similar.indptr[:-1], np.diff(similar.indptr))
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([2 * params.hidden_size, *params.layers]):
            norm = [nn.BatchNorm1d(outputs)] if params.batch_norm else []
            layers += [nn.Linear(inputs, outputs), *norm, nn.ReLU(), nn.Dropout(params.dropout)]
        users, items = (
            nn.Embedding(count, params.hidden_size) for count in (train.n_users, train.n_items)
        )
        for table in (users, items):
            nn.init.normal_(table.weight, std=0.05)
        return nn.ModuleDict(
            {
                "user": users,
                "item": items,
                "mlp": nn.Sequential(*layers, nn.Linear(params.layers[-1], 1)),
            }
        )

    def negatives(self, users: Array) -> Array:
        """`dynamic` swaps some for a neighbour of a random item of the user's, where that is unseen."""
        uniform = self.sampler.draw(users, self.params.negatives, self.rng)
        if self.params.sampling == "uniform":
            return uniform
        owners = np.repeat(users, self.params.negatives)
        similar = self._one_of_each(
            self.similar[self._one_of_each(self.train.by_user.histories[owners])]
        )
        swapped = (self.rng.random(len(owners)) < self.params.dynamic_share) & (similar >= 0)
        swapped &= ~self.sampler.has_seen(owners, similar.clip(0))
        return np.where(swapped, similar, uniform.ravel()).reshape(uniform.shape)

    def _one_of_each(self, rows: Ragged) -> Array:
        return (
            rows.head(self.rng.integers(rows.lengths.clip(1)) + 1).padded(1)[:, 0].astype(np.int64)
        )

    def _joined(self, users: Array, items: Tensor) -> Tensor:
        movies = self.network["item"](items)
        return torch.cat(
            [self.network["user"](self.tensor(users))[:, None].expand_as(movies), movies], 2
        )

    def _logits(self, joined: Tensor) -> Tensor:
        return self.network["mlp"](joined.flatten(0, 1)).view(joined.shape[:2])  # type: ignore[no-any-return]

    def loss(self, batch: Array) -> Tensor:
        users = self.train.users[batch]
        joined = self._joined(
            users, self.tensor(np.hstack([self.train.items[batch, None], self.negatives(users)]))
        )
        return binary_loss(self._logits(joined)) + self.params.l2 * joined.square().mean()  # type: ignore[no-any-return]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return self._logits(self._joined(queries.users, items))

    def item_vectors(self) -> Array:
        return self.network["item"].weight.numpy(force=True)  # type: ignore[no-any-return]
