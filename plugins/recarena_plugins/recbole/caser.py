"""Caser (Tang and Wang, 2018): convolutions over the image that the latest items' embeddings make.

RecBole's network, with its convolutions of every height done as one matrix product.
"""

from typing import Annotated, Any

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Queries, Train
from recarena.nn import (
    Count,
    NextItemModel,
    OptimizerName,
    Rate,
    Size,
    linear,
    working_type,
)
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class Caser(RecBoleNetwork, NextItemModel):
    class Params(NextItemModel.Params):
        hidden_size: Size = 64
        max_length: Annotated[int, Field(ge=1, le=100)] = 5  # its cube sets the cost
        horizontal_filters: Count = 8
        vertical_filters: Count = 4
        dropout: Rate = 0.1
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1e-2
        weight_decay: NonNegativeFloat = 0.05  # in place of RecBole's penalty on norms

    recbole = network_class("sequential", "Caser")
    search = {
        "learning_rate": {"low": 3e-3, "high": 2e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.5, "step": 0.05},
        "weight_decay": {"low": 0.01, "high": 0.3, "log": True},
    }

    def settings(self) -> dict[str, Any]:
        params = self.params
        return {
            "embedding_size": params.hidden_size,
            "nh": params.horizontal_filters,
            "nv": params.vertical_filters,
            "dropout_prob": params.dropout,
            "reg_weight": 0.0,
            "MAX_ITEM_LIST_LENGTH": params.max_length,
        }

    def build(self, train: Train) -> nn.Module:
        params = self.params
        image_size = params.max_length * params.hidden_size
        n_horizontal = params.horizontal_filters * params.max_length**2
        n_vertical = params.vertical_filters * params.hidden_size
        # `state` lays the filters out as matrices: their parts, the whole, and their gradients.
        n_bytes = 16 * (n_horizontal + n_vertical) * image_size
        self.context.reserve(n_bytes, "The matrix of Caser's filters")
        return super().build(train)

    def item_table(self) -> Tensor:
        return self.network.item_embedding.weight[1:]  # type: ignore[no-any-return]

    def state(self, queries: Queries) -> Tensor:
        network, length = self.network, self.params.max_length
        image = network.item_embedding(
            self.tensor(queries.histories.padded(length) + 1)
        )  # [B, L, D]
        image = image.to(working_type(image))
        across = torch.kron(
            network.conv_v.weight.flatten(1), torch.eye(image.shape[2], device=self.device)
        )
        vertical = linear(
            image.flatten(1), across, network.conv_v.bias.repeat_interleave(image.shape[2])
        )
        features = torch.cat([vertical, self._horizontal(image)], 1)
        summary = network.fc1(network.dropout(features)).relu()
        user = network.user_embedding(self.tensor(queries.users + 1))
        return network.fc2(torch.cat([summary, user], 1)).relu()  # type: ignore[no-any-return]

    def _horizontal(self, image: Tensor) -> Tensor:
        """Every filter at every height and offset, pooled over the offsets: [B, heights * filters]."""
        length, convolutions = image.shape[1], self.network.conv_h
        # A tall filter has fewer offsets; repeating its last one changes no maximum.
        placed = [
            F.pad(
                conv.weight[:, 0],
                (0, 0, top := min(offset, length - height), length - height - top),
            )
            for offset in range(length)
            for height, conv in enumerate(convolutions, 1)
        ]
        responses = linear(image.flatten(1), torch.cat(placed).flatten(1)).unflatten(
            1, (length, -1)
        )
        return (  # type: ignore[no-any-return]
            (responses.max(1).values + torch.cat([conv.bias for conv in convolutions]))
            .relu()
            .to(image.dtype)
        )
