"""A recurrent baseline for the rating task."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import Length, NeuralModel, Rate, Size, run_gru, window_batches


class GRURating(NeuralModel):
    """A GRU (Cho et al., 2014) over a user's latest items and ratings, which rates the next item.

    It is this project's own baseline. Its state acts as the user's bias and factors do in `SVD`.
    """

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
        self.mean = float(train.ratings.mean())
        size = self.params.hidden_size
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

    def _states(self, queries: Queries, width: int) -> Tensor:
        """The state before any row, and after each: [B, width + 1, 1 + D]. Column 0 is a bias."""
        network = self.network
        items = network["item"](self.tensor(queries.histories.padded(width) + 1))  # [B, L, 1 + D]
        ratings = self.tensor(queries.ratings.padded(width, self.mean))[..., None]
        residuals = ratings - self.mean - items[..., :1]  # [B, L, 1]
        weighted_items = network["dropout"](items[..., 1:] * residuals)
        ones = torch.ones_like(residuals)  # in place of biases, which the fast GRU lacks
        hidden = run_gru(network["gru"], torch.cat([weighted_items, residuals, ones], dim=2))
        hidden = F.pad(hidden, (0, 0, 1, 0))  # zeros come before the first row
        states: Tensor = network["head"](hidden)
        return states.float()

    def _ratings(self, states: Tensor, items: Tensor) -> Tensor:
        """States [B, C or 1, 1 + D] and item indices [B, C] -> ratings [B, C]."""
        vectors: Tensor = self.network["item"](items + 1)
        products = (vectors[..., 1:] * states[..., 1:]).sum(2)
        return self.mean + vectors[..., 0] + states[..., 0] + products

    def loss(self, batch: Array) -> Tensor:
        train = self.train
        is_row = batch >= 0  # [B, L]
        # A window's last row is only a target, so the inputs stop before it.
        inputs = train.before(batch.max(axis=1)).tail(is_row.sum(axis=1) - 1)
        states = self._states(inputs, batch.shape[1])[:, :-1]  # the state before each row
        predicted = self._ratings(states, self.tensor(train.items[batch]))
        errors = predicted - self.tensor(train.ratings[batch])
        return errors[self.tensor(is_row)].square().mean()

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        lengths = np.minimum(queries.histories.lengths, self.params.max_length)
        states = self._states(queries, max(int(lengths.max()), 1))
        last_states = states[torch.arange(len(queries)), self.tensor(lengths)]  # [B, 1 + D]
        return self._ratings(last_states[:, None], items)
