"""RecBole's Caser, with its convolutions of every height done as one matrix product."""

from typing import Annotated, Any

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Queries, Train
from recarena.nn import Count, NextItemModel, OptimizerName, Rate, Size, working_type
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class Caser(RecBoleNetwork, NextItemModel):
    """Caser (Tang and Wang, 2018): convolutions over the image of the latest items' embeddings."""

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
        table: Tensor = self.network.item_embedding.weight
        return table[1:]

    def state(self, queries: Queries) -> Tensor:
        network = self.network
        items = self.tensor(queries.histories.padded(self.params.max_length) + 1)
        image = network.item_embedding(items)  # [B, L, D]
        image = image.to(working_type(image))
        features = torch.cat([self._vertical(image), self._horizontal(image)], dim=1)
        summary = network.fc1(network.dropout(features)).relu()  # [B, D]
        user = network.user_embedding(self.tensor(queries.users + 1))
        state: Tensor = network.fc2(torch.cat([summary, user], dim=1))
        return state.relu()

    def _vertical(self, image: Tensor) -> Tensor:
        """Each filter's weighted sum of the image's rows: [B, filters * D]."""
        convolution = self.network.conv_v
        size = image.shape[2]
        identity = torch.eye(size, device=self.device)
        weight = torch.kron(convolution.weight.flatten(1), identity)  # [filters * D, L * D]
        return F.linear(image.flatten(1), weight, convolution.bias.repeat_interleave(size))

    def _horizontal(self, image: Tensor) -> Tensor:
        """Every filter at every height and offset, pooled over offsets: [B, L * filters]."""
        convolutions = self.network.conv_h  # one for each height, from 1 to L
        length = image.shape[1]
        padded_filters = []  # each [filters, L, D], with zeros outside the rows that it covers
        for offset in range(length):
            for height, convolution in enumerate(convolutions, 1):
                # A tall filter has fewer offsets; repeating its last one changes no maximum.
                above = min(offset, length - height)
                below = length - height - above
                padded_filters.append(F.pad(convolution.weight[:, 0], (0, 0, above, below)))
        responses = F.linear(image.flatten(1), torch.cat(padded_filters).flatten(1))
        pooled = responses.unflatten(1, (length, -1)).max(1).values
        biases = torch.cat([convolution.bias for convolution in convolutions])
        return torch.relu(pooled + biases).to(image.dtype)
