"""A GRU that reads a user's latest items with their ratings, and predicts the rating of the next."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import (
    Length,
    NeuralModel,
    Rate,
    Size,
    run_gru,
    window_batches,
)


class GRURating(NeuralModel):
    class Params(NeuralModel.Params):
        hidden_size: Size = 32
        max_length: Length = 50
        dropout: Rate = 0.2
        learning_rate: PositiveFloat = 1e-2
        layer_rate: PositiveFloat = 0.3
        weight_decay: NonNegativeFloat = 0.3

    epochs_per_million = 4
    search = {
        "learning_rate": {"low": 2e-3, "high": 3e-2, "log": True},
        "weight_decay": {"low": 0.03, "high": 2.0, "log": True},
        "dropout": [0.0, 0.2, 0.5],
    }

    def build(self, train: Train) -> nn.Module:
        self.mean, size = float(train.ratings.mean()), self.params.hidden_size
        items = nn.Embedding(train.n_items + 1, size + 1)  # column 0 is the item's bias
        nn.init.normal_(items.weight, std=0.02)
        gru = nn.GRU(size + 2, size, bias=False, batch_first=True)
        return nn.ModuleDict(
            {
                "item": items,
                "dropout": nn.Dropout(self.params.dropout),
                "gru": gru,
                "head": nn.Linear(size, size + 1),
            }
        )

    def batches(self) -> Sequence[Array]:
        return window_batches(self.train, self.params.max_length, self.batch_size, self.rng)

    def _states(self, rows: Queries, width: int) -> Tensor:
        """The state before any row, and after each: [B, width + 1, D + 1]."""
        network = self.network
        items = network["item"](self.tensor(rows.histories.padded(width) + 1))
        surprise = (
            self.tensor(rows.ratings.padded(width, self.mean))[..., None]
            - self.mean
            - items[..., :1]
        )
        inputs = torch.cat(
            [network["dropout"](items[..., 1:] * surprise), surprise, torch.ones_like(surprise)], 2
        )
        return network["head"](F.pad(run_gru(network["gru"], inputs), (0, 0, 1, 0))).float()  # type: ignore[no-any-return]

    def _ratings(self, states: Tensor, items: Tensor) -> Tensor:
        vectors = self.network["item"](items + 1)
        return (  # type: ignore[no-any-return]
            self.mean
            + vectors[..., 0]
            + states[..., 0]
            + (vectors[..., 1:] * states[..., 1:]).sum(2)
        )

    def loss(self, batch: Array) -> Tensor:
        train, real = self.train, batch >= 0
        states = self._states(
            train.before(batch.max(axis=1)).tail(real.sum(axis=1) - 1), batch.shape[1]
        )[:, :-1]
        errors = self._ratings(states, self.tensor(train.items[batch])) - self.tensor(
            train.ratings[batch]
        )
        return errors[self.tensor(real)].square().mean()

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        lengths = np.minimum(queries.histories.lengths, self.params.max_length)
        states = self._states(queries, max(int(lengths.max()), 1))
        return self._ratings(states[torch.arange(len(queries)), self.tensor(lengths), None], items)
