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
    rating_levels,
)

_SGD = {"optimizer": "sgd", "learning_rate": 0.05, "weight_decay": 0.001, "batch_size": 128}


class DualNetwork(nn.Module):
    def __init__(
        self, train: Train, categories: Features, n_numbers: int, n_levels: int, params: Any
    ) -> None:
        super().__init__()
        size, width = params.hidden_size, params.layers[0]
        self.user, self.item = (
            nn.Embedding(train.n_users + 1, size),
            nn.Embedding(train.n_items, size),
        )
        for table in (self.user, self.item):
            nn.init.normal_(table.weight, std=0.05)
        self.attributes = FeatureEncoder(categories, 8)
        self.categorical = nn.Linear(3 * size + 8 * len(self.attributes), width)
        self.numeric = nn.Linear(n_numbers, width // 4 + 1)
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([width + width // 4 + 1, *params.layers[1:], n_levels]):
            layers += [nn.ReLU(), nn.Dropout(params.dropout), nn.Linear(inputs, outputs)]
        self.joint = nn.Sequential(*layers)

    def forward(
        self, users: Tensor, items: Tensor, categories: Features, numbers: Tensor
    ) -> Tensor:
        """Logits of the rating levels, [B, levels]."""
        user, item = self.user(users), self.item(items)
        embedded = torch.cat([user, item, 4 * user * item, *self.attributes(categories)], 1)
        return self.joint(torch.cat([self.categorical(embedded), self.numeric(numbers)], 1))  # type: ignore[no-any-return]


class DualDNN(NeuralModel):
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
        self.levels, self.level_of_row = rating_levels(train.ratings)
        self.statistics = RatingStatistics.of(train.items, train.ratings, train.n_items, self.rng)
        self.centre, self.scale = (
            self.statistics.of_rows.mean(0),
            self.statistics.of_rows.std(0) + 0.1,
        )
        item_attributes = train.item_features.named("genres", "year")
        self.item_numbers = dense_attributes(item_attributes, self.context)
        profile = demographics(train.user_features)
        n_numbers = 2 + self.item_numbers.shape[1] + len(profile.of_kind("numeric"))
        return DualNetwork(
            train, profile.of_kind("categorical", "multi"), n_numbers, len(self.levels), self.params
        )

    def _logits(self, queries: Queries, items: Array, statistics: Array) -> Tensor:
        profile = demographics(queries.user_features)
        numbers = np.hstack(
            [
                (statistics - self.centre) / self.scale,
                self.item_numbers[items],
                profile.of_kind("numeric").dense(),
            ]
        )
        return self.network(  # type: ignore[no-any-return]
            self.known(queries.users), self.tensor(items), profile, self.tensor(numbers)
        ).float()

    def loss(self, batch: Array) -> Tensor:
        logits = self._logits(
            self.train.before(batch), self.train.items[batch], self.statistics.of_rows[batch]
        )
        return F.cross_entropy(logits, self.tensor(self.level_of_row[batch]))

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        flat, owners = (
            items.numpy(force=True).ravel(),
            np.repeat(np.arange(len(queries)), items.shape[1]),
        )
        chances = self._logits(queries.take(owners), flat, self.statistics.of_keys[flat]).softmax(1)
        return (chances @ self.tensor(self.levels)).view(items.shape)

    def item_vectors(self) -> Array:
        return self.network.item.weight.numpy(force=True)  # type: ignore[no-any-return]

    def remarks(self, queries: Queries) -> list[str]:
        return absent_inputs(self.train)
