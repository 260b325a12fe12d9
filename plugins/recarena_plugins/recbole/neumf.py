"""RecBole's NeuMF. It ranks on the logit, since RecBole's sigmoid saturates into ties."""

from typing import Any

import numpy as np
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import Count, NegativeSampler, Rate, Size, Widths, binary_loss
from recarena_plugins.all_pairs import mlp_of_all_pairs
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class NeuMFNetwork(RecBoleNetwork):
    """NeuMF (He et al., 2017): matrix factorisation and an MLP, joined at the output.

    A subclass adds the loss of its task.
    """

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
        """RecBole's `forward` for ids of users [B] and items [B, C] -> logits [B, C]."""
        network = self.network
        size = self.params.hidden_size
        dropout, first_layer, *later_layers = network.mlp_layers.mlp_layers
        user = dropout(network.user_mlp_embedding(users))  # [B, D]
        item = dropout(network.item_mlp_embedding(items))  # [B, C, D]
        # The first layer is split in two, so that a user's half is computed once, not C times.
        from_user = F.linear(user, first_layer.weight[:, :size], first_layer.bias)
        from_item = F.linear(item, first_layer.weight[:, size:])
        hidden = from_user[:, None] + from_item
        for layer in later_layers:
            hidden = layer(hidden)

        output = network.predict_layer
        factor_weights, mlp_weights = output.weight[0].split([size, hidden.shape[-1]])
        item_factors = network.item_mf_embedding(items)  # [B, C, D]
        user_factors = network.user_mf_embedding(users) * factor_weights  # [B, D]
        from_factors = (item_factors * user_factors[:, None]).sum(2)
        from_mlp = (hidden * mlp_weights).sum(2)
        logits: Tensor = from_factors + from_mlp + output.bias
        return logits

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return self.logits(self.tensor(queries.users + 1), items + 1)

    def item_vectors(self) -> Array:
        table: Tensor = self.network.item_mf_embedding.weight
        return table[1:].numpy(force=True)


class NeuMF(NeuMFNetwork):
    """NeuMF (He et al., 2017) for ranking, by binary cross-entropy with uniform negatives."""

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
        negatives = self.sampler.draw(users, self.params.negatives, self.rng)
        items = np.hstack([self.train.items[batch, None], negatives])  # [B, 1 + negatives]
        return binary_loss(self.logits(self.tensor(users + 1), self.tensor(items + 1)))

    def predict_all(self, queries: Queries) -> Tensor:
        network = self.network
        users = self.tensor(queries.users + 1)
        output = network.predict_layer
        size = self.params.hidden_size
        factor_weights, mlp_weights = output.weight[:, :size], output.weight[:, size:]
        hidden_layers = [
            (layer.weight, layer.bias)
            for layer in network.mlp_layers.mlp_layers
            if isinstance(layer, nn.Linear)
        ]
        from_mlp = mlp_of_all_pairs(
            network.user_mlp_embedding(users),
            network.item_mlp_embedding.weight[1:],
            [*hidden_layers, (mlp_weights, output.bias)],
        )
        user_factors = network.user_mf_embedding(users) * factor_weights  # [B, D]
        return from_mlp.addmm_(user_factors, network.item_mf_embedding.weight[1:].T)
