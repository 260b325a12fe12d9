"""RecBole's NeuMF and LightGCN, trained on ratings by squared error."""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import Depth, NeuralModel, Size
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class
from recarena_plugins.recbole.neumf import NeuMFNetwork


class SquaredError(NeuralModel):
    def loss(self, batch: Array) -> Tensor:
        predicted = self.predict(
            self.train.before(batch), self.tensor(self.train.items[batch, None])
        )
        return F.mse_loss(predicted[:, 0].float(), self.tensor(self.train.ratings[batch]))


class NCFRating(SquaredError, NeuMFNetwork):
    class Params(NeuMFNetwork.Params):
        hidden_size: Size = 32
        weight_decay: NonNegativeFloat = 0.5

    search = {
        "learning_rate": {"low": 2e-3, "high": 2e-2, "log": True},
        "weight_decay": {"low": 0.1, "high": 3.0, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        self.mean = float(train.ratings.mean())
        return super().build(train)

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return self.mean + super().predict(queries, items)


class LightGCNRating(SquaredError, RecBoleNetwork):
    """LightGCN's dot product, added to the mean and a bias of the user and of the item."""

    class Params(NeuralModel.Params):
        hidden_size: Size = 32
        n_layers: Depth = 2
        learning_rate: PositiveFloat = 5e-2
        weight_decay: NonNegativeFloat = 0.2
        batch_size: PositiveInt = 32768  # each step runs over the whole graph

    recbole = network_class("general", "LightGCN")
    epochs_per_million = 5
    search = {
        "learning_rate": {"low": 1e-2, "high": 0.2, "log": True},
        "weight_decay": {"low": 0.02, "high": 1.0, "log": True},
    }

    def settings(self) -> dict[str, Any]:
        return {"embedding_size": self.params.hidden_size, "n_layers": self.params.n_layers}

    def build(self, train: Train) -> nn.Module:
        self.mean, network = float(train.ratings.mean()), super().build(train)
        network.user_bias, network.item_bias = (
            nn.Embedding.from_pretrained(torch.zeros(n + 1, 1), freeze=False)
            for n in (train.n_users, train.n_items)
        )
        return network

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        network, users = self.network, self.tensor(queries.users + 1)
        user_table, item_table = network.forward()
        match = (F.embedding(items + 1, item_table) * F.embedding(users, user_table)[:, None]).sum(
            2
        )
        return self.mean + network.user_bias(users) + network.item_bias(items + 1)[..., 0] + match  # type: ignore[no-any-return]
