"""The dual-module dense network. See docs/models/dual_dnn.md."""

from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, Features, Queries, Train
from recarena.nn import FeatureEncoder, NeuralModel, Rate, Size, Widths
from recarena_plugins.inputs import (
    RatingStatistics,
    absent_inputs,
    demographics,
    dense_attributes,
    level_of,
    rating_levels,
)

_SGD = {"optimizer": "sgd", "learning_rate": 0.05, "weight_decay": 0.001, "batch_size": 128}
_ATTRIBUTE_SIZE = 8  # of the vector of each user attribute


class DualNetwork(nn.Module):
    """A module for categories and one for numbers, joined by dense layers."""

    def __init__(
        self, train: Train, categories: Features, n_numbers: int, n_levels: int, params: Any
    ) -> None:
        super().__init__()
        size = params.hidden_size
        self.user = nn.Embedding(train.n_users + 1, size)  # row 0 is for unknown users
        self.item = nn.Embedding(train.n_items, size)
        nn.init.normal_(self.user.weight, std=0.05)
        nn.init.normal_(self.item.weight, std=0.05)
        self.attributes = FeatureEncoder(categories, _ATTRIBUTE_SIZE)

        n_embedded = 3 * size + _ATTRIBUTE_SIZE * len(self.attributes)
        categorical_width = params.layers[0]
        numeric_width = categorical_width // 4 + 1
        self.categorical = nn.Linear(n_embedded, categorical_width)
        self.numeric = nn.Linear(n_numbers, numeric_width)
        widths = [categorical_width + numeric_width, *params.layers[1:], n_levels]
        layers: list[nn.Module] = []
        for n_inputs, n_outputs in pairwise(widths):
            layers += [nn.ReLU(), nn.Dropout(params.dropout), nn.Linear(n_inputs, n_outputs)]
        self.joint = nn.Sequential(*layers)

    def forward(
        self, users: Tensor, items: Tensor, categories: Features, numbers: Tensor
    ) -> Tensor:
        """Users [B], items [B], the users' attributes and numbers [B, N] -> logits [B, levels]."""
        user = self.user(users)
        item = self.item(items)
        embedded = torch.cat([user, item, 4 * user * item, *self.attributes(categories)], dim=1)
        modules = torch.cat([self.categorical(embedded), self.numeric(numbers)], dim=1)
        logits: Tensor = self.joint(modules)
        return logits


class DualDNN(NeuralModel):
    """Classifies a pair by its rating's level, and predicts the expected rating.

    From "Dual module - wider and deeper stochastic gradient descent and dropout based dense neural
    network for movie recommendation".
    """

    network: DualNetwork

    class Params(NeuralModel.Params):
        presets = {"sgd": _SGD, "wide": _SGD | {"layers": (512, 256, 128), "dropout": 0.5}}

        preset: Literal["adam", "sgd", "wide"] = "adam"
        hidden_size: Size = 32
        layers: Widths = (256, 128)
        dropout: Rate = 0.0
        learning_rate: PositiveFloat = 5e-3
        layer_rate: PositiveFloat = 0.2
        weight_decay: NonNegativeFloat = 0.5
        batch_size: PositiveInt = 1024

    epochs_per_million = 4
    cells_per_call = 2**13
    search = {
        "learning_rate": {"low": 1e-3, "high": 2e-2, "log": True},
        "weight_decay": {"low": 0.05, "high": 3.0, "log": True},
        "dropout": [0.0, 0.2],
    }

    def build(self, train: Train) -> nn.Module:
        self.levels = rating_levels(train.ratings)
        self.level_of_row = level_of(train.ratings, self.levels)
        self.statistics = RatingStatistics.of(train.items, train.ratings, train.n_items, self.rng)
        self.centre = self.statistics.of_rows.mean(0)
        self.scale = self.statistics.of_rows.std(0) + 0.1
        item_attributes = train.item_features.named("genres", "year")
        self.item_numbers = dense_attributes(item_attributes, self.context)
        profile = demographics(train.user_features)
        categories = profile.of_kind("categorical", "multi")
        n_numbers = 2 + self.item_numbers.shape[1] + len(profile.of_kind("numeric"))
        return DualNetwork(train, categories, n_numbers, len(self.levels), self.params)

    def _logits(self, queries: Queries, items: Array, statistics: Array) -> Tensor:
        """One item for each query [B], with its statistics [B, 2] -> logits [B, levels]."""
        profile = demographics(queries.user_features)
        standardised = (statistics - self.centre) / self.scale
        user_numbers = profile.of_kind("numeric").dense()
        numbers = np.hstack([standardised, self.item_numbers[items], user_numbers])
        users = self.known(queries.users)
        logits: Tensor = self.network(users, self.tensor(items), profile, self.tensor(numbers))
        return logits.float()

    def loss(self, batch: Array) -> Tensor:
        queries = self.train.before(batch)
        logits = self._logits(queries, self.train.items[batch], self.statistics.of_rows[batch])
        return F.cross_entropy(logits, self.tensor(self.level_of_row[batch]))

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        pair_queries = queries.take(np.repeat(np.arange(len(queries)), items.shape[1]))
        pair_items = items.numpy(force=True).ravel()
        logits = self._logits(pair_queries, pair_items, self.statistics.of_keys[pair_items])
        expected = logits.softmax(1) @ self.tensor(self.levels)  # [B * C]
        return expected.view(items.shape)

    def item_vectors(self) -> Array:
        return self.network.item.weight.numpy(force=True)

    def remarks(self, queries: Queries) -> list[str]:
        return absent_inputs(self.train)
