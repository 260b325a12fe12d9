"""NeuMF (He et al., 2017): matrix factorisation and a multi-layer perceptron, joined at the output.

RecBole's network. It ranks on the logit, since the sigmoid of RecBole's `predict` saturates into ties.
"""

from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import (
    Count,
    NegativeSampler,
    Rate,
    Size,
    Widths,
    binary_loss,
    linear,
)
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class NeuMFNetwork(RecBoleNetwork):
    class Params(RecBoleNetwork.Params):
        hidden_size: Size = 64
        layers: Widths = (64, 32)
        dropout: Rate = 0.0
        learning_rate: PositiveFloat = 1e-2
        weight_decay: NonNegativeFloat = 0.1

    recbole = network_class("general", "NeuMF")
    epochs_per_million = 5
    cells_per_call = 2**13

    def settings(self) -> dict[str, Any]:
        params = self.params
        return {
            "mf_embedding_size": params.hidden_size,
            "mlp_embedding_size": params.hidden_size,
            "mlp_hidden_size": list(params.layers),
            "dropout_prob": params.dropout,
        }

    def logits(self, users: Tensor, items: Tensor) -> Tensor:
        """RecBole's `forward` for users [B] and items [B, C], with each user's share computed once."""
        network, size = self.network, self.params.hidden_size
        dropout, first, *rest = network.mlp_layers.mlp_layers
        user, item = (
            dropout(network.user_mlp_embedding(users)),
            dropout(network.item_mlp_embedding(items)),
        )
        hidden = linear(user, first.weight[:, :size], first.bias)[:, None] + linear(
            item, first.weight[:, size:]
        )
        for layer in rest:
            hidden = layer(hidden)
        of_factors, of_hidden = network.predict_layer.weight[0].split([size, hidden.shape[-1]])
        factors = (
            network.item_mf_embedding(items)
            * (network.user_mf_embedding(users) * of_factors)[:, None]
        )
        return factors.sum(2) + (hidden * of_hidden).sum(2) + network.predict_layer.bias  # type: ignore[no-any-return]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return self.logits(self.tensor(queries.users + 1), items + 1)

    def item_vectors(self) -> Array:
        return self.network.item_mf_embedding.weight[1:].numpy(force=True)  # type: ignore[no-any-return]


class NeuMF(NeuMFNetwork):
    class Params(NeuMFNetwork.Params):
        hidden_size: Size = 128
        layers: Widths = (32,)
        negatives: Count = 6
        layer_rate: PositiveFloat = 0.5
        batch_size: PositiveInt = 4096
        weight_decay: NonNegativeFloat = 0.15

    reads_history = False
    epochs_per_million = 7
    search = {
        "learning_rate": {"low": 5e-3, "high": 2e-2, "log": True},
        "weight_decay": {"low": 0.05, "high": 0.4, "log": True},
        "hidden_size": [64, 128],
    }

    def build(self, train: Train) -> nn.Module:
        self.sampler = NegativeSampler(train)
        return super().build(train)

    def loss(self, batch: Array) -> Tensor:
        users = self.train.users[batch]
        items = np.hstack(
            [
                self.train.items[batch, None],
                self.sampler.draw(users, self.params.negatives, self.rng),
            ]
        )
        return binary_loss(self.logits(self.tensor(users + 1), self.tensor(items + 1)))
