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
    """Trains `predict` on the ratings, by their mean squared error."""

    def loss(self, batch: Array) -> Tensor:
        items = self.tensor(self.train.items[batch, None])
        predicted = self.predict(self.train.before(batch), items)[:, 0]
        return F.mse_loss(predicted.float(), self.tensor(self.train.ratings[batch]))


class NCFRating(SquaredError, NeuMFNetwork):
    """The logit of NeuMF (He et al., 2017), added to the mean rating."""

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
    """The dot product of LightGCN (He et al., 2020), added to the mean and two biases."""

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
        self.mean = float(train.ratings.mean())
        network = super().build(train)
        network.user_bias = _zero_biases(train.n_users + 1)
        network.item_bias = _zero_biases(train.n_items + 1)
        return network

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        user_ids = self.tensor(queries.users + 1)
        item_ids = items + 1
        user_table, item_table = self.network.forward()
        item_vectors = F.embedding(item_ids, item_table)  # [B, C, D]
        user_vectors = F.embedding(user_ids, user_table)[:, None]  # [B, 1, D]
        products = (item_vectors * user_vectors).sum(2)
        user_biases: Tensor = self.network.user_bias(user_ids)  # [B, 1]
        item_biases: Tensor = self.network.item_bias(item_ids)[..., 0]  # [B, C]
        return self.mean + user_biases + item_biases + products


def _zero_biases(count: int) -> nn.Embedding:
    biases: nn.Embedding = nn.Embedding.from_pretrained(torch.zeros(count, 1), freeze=False)
    return biases
