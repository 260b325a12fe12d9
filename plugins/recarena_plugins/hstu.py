"""HSTU (Zhai et al., 2024): pointwise attention, gated, with biases for relative position and time.

The published code measures time from the next event, which is the target's. Here it runs from each
position's own event, so a target's timestamp is never an input.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Queries, Train
from recarena.nn import (
    Count,
    Depth,
    OptimizerName,
    Rate,
    SequenceModel,
    Size,
    split_heads,
    working_type,
)
from recarena_plugins.inputs import level_of, rating_levels

_TIME_BUCKETS = 64  # a gap falls into bucket floor(3 * ln(1 + seconds))


class Block(nn.Module):
    """One HSTU layer. Its attention weights come from SiLU, and are not normalised."""

    def __init__(self, params: Any) -> None:
        super().__init__()
        self.n_heads = params.n_heads
        width = params.n_heads * params.head_size
        self.project = nn.Linear(params.hidden_size, 4 * width, bias=False)
        self.merge = nn.Linear(width, params.hidden_size)
        self.offset_bias = nn.Embedding(params.max_length, 1)
        self.time_bias = nn.Embedding(_TIME_BUCKETS, 1)
        nn.init.normal_(self.project.weight, std=0.02)
        nn.init.zeros_(self.time_bias.weight)
        # Attention starts out favouring recent items: 1, 1/2, 1/3 and so on.
        self.offset_bias.weight.data = 1 / torch.arange(1.0, params.max_length + 1)[:, None]
        self.dropout = nn.Dropout(params.dropout)

    def forward(self, states: Tensor, offsets: Tensor, time_buckets: Tensor) -> Tensor:
        """Apply the layer.

        Args:
            states: [B, L, D].
            offsets: Each query's position less each key's, [L, L].
            time_buckets: The bucket of the time between them, [B, L, L].

        Returns:
            New states [B, L, D].
        """
        projected = F.silu(self.project(F.layer_norm(states, states.shape[-1:])))
        gate, query, key, value = projected.chunk(4, dim=2)
        query = split_heads(query, self.n_heads)  # [B, heads, L, head_size]
        key = split_heads(key, self.n_heads)
        value = split_heads(value, self.n_heads)

        bias = self._bias(offsets, time_buckets).to(query.dtype)
        logits = query @ key.transpose(2, 3) + bias[:, None]  # [B, heads, L, L]
        causal = (offsets >= 0).to(query.dtype)
        weights = F.silu(logits) * causal
        mixed = (weights @ value).transpose(1, 2).flatten(2)  # [B, L, heads * head_size]
        gated = gate * F.layer_norm(mixed, mixed.shape[-1:])
        update: Tensor = self.merge(self.dropout(gated))
        return states + update

    def _bias(self, offsets: Tensor, time_buckets: Tensor) -> Tensor:
        """The bias of each query and key, [B, L, L]."""
        tables = self.time_bias.weight.T.expand(len(time_buckets), -1)  # [B, buckets]
        by_time = tables.gather(1, time_buckets.flatten(1)).view_as(time_buckets)
        by_offset = self.offset_bias.weight[offsets.clamp(min=0), 0]
        return by_time + by_offset


class HSTU(SequenceModel):
    """HSTU (Zhai et al., 2024) over items and their ratings. A score is cosine / temperature."""

    class Params(SequenceModel.Params):
        hidden_size: Size = 64
        n_layers: Depth = 2
        n_heads: Count = 2
        head_size: Size = 32
        dropout: Rate = 0.1
        temperature: PositiveFloat = 0.07
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.8
        weight_decay: NonNegativeFloat = 0.05

        adam_defaults = {"layer_rate": 0.5}

    search = {
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.5, "step": 0.05},
        "weight_decay": {"low": 0.01, "high": 0.3, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        params = self.params
        self.levels = rating_levels(train.ratings)
        items = nn.Embedding(train.n_items + 1, params.hidden_size)  # row 0 is padding
        ratings = nn.Embedding(len(self.levels), params.hidden_size)
        nn.init.normal_(items.weight, std=0.05)
        nn.init.normal_(ratings.weight, std=0.05)
        blocks = nn.ModuleList(Block(params) for _ in range(params.n_layers))
        dropout = nn.Dropout(params.dropout)
        return nn.ModuleDict(
            {"item": items, "ratings": ratings, "dropout": dropout, "blocks": blocks}
        )

    def item_table(self) -> Tensor:
        return F.normalize(self.network["item"].weight[1:], dim=1)

    def inputs(self, queries: Queries, width: int) -> tuple[Tensor, ...]:
        times = queries.times.padded(width, 0)
        ratings = level_of(queries.ratings.padded(width, 0), self.levels)
        return *super().inputs(queries, width), self.tensor(ratings), self.tensor(times)

    def encode(self, items: Tensor, ratings: Tensor, times: Tensor) -> Tensor:
        """Item ids, rating levels and timestamps, each [B, L] -> states [B, L, D]."""
        network = self.network
        states = network["item"](items) + network["ratings"](ratings)
        states = states.to(working_type(states)) * np.sqrt(self.params.hidden_size)
        states = network["dropout"](states)

        positions = torch.arange(items.shape[1], device=items.device)
        offsets = positions[:, None] - positions  # [L, L]
        # Subtract as integers: float32 cannot tell apart timestamps that are a minute apart.
        ticks = times[:, :, None] - times[:, None]  # [B, L, L]
        seconds = ticks.float().abs_().div_(self.train.ticks_per_second)
        time_buckets = seconds.log1p_().mul_(3).long().clamp_(max=_TIME_BUCKETS - 1)
        for block in network["blocks"]:
            states = block(states, offsets, time_buckets)
        temperature: float = self.params.temperature
        return F.normalize(states.float(), dim=2) / temperature
