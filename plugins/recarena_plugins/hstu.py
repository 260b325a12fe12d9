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
    working_type,
)
from recarena_plugins.inputs import level_of, rating_levels

_BUCKETS = 64  # of the logarithm of a span of seconds


class Block(nn.Module):
    def __init__(self, params: Any) -> None:
        super().__init__()
        size, self.n_heads = params.hidden_size, params.n_heads
        width = params.n_heads * params.head_size
        self.project, self.merge = nn.Linear(size, 4 * width, bias=False), nn.Linear(width, size)
        self.by_offset, self.by_span = nn.Embedding(params.max_length, 1), nn.Embedding(_BUCKETS, 1)
        nn.init.normal_(self.project.weight, std=0.02)
        nn.init.zeros_(self.by_span.weight)
        self.by_offset.weight.data = 1 / torch.arange(1.0, params.max_length + 1)[:, None]
        self.dropout = nn.Dropout(params.dropout)

    def forward(self, states: Tensor, offsets: Tensor, spans: Tensor) -> Tensor:
        gate, *parts = F.silu(self.project(F.layer_norm(states, states.shape[-1:]))).chunk(4, dim=2)
        query, key, value = (
            part.unflatten(2, (self.n_heads, -1)).transpose(1, 2) for part in parts
        )
        by_span = (
            self.by_span.weight.T.expand(len(spans), -1).gather(1, spans.flatten(1)).view_as(spans)
        )
        bias = (by_span + self.by_offset.weight[offsets.clamp(min=0), 0]).to(query.dtype)
        weights = F.silu(query @ key.transpose(2, 3) + bias[:, None]) * (offsets >= 0).to(
            query.dtype
        )
        mixed = (weights @ value).transpose(1, 2).flatten(2)
        return states + self.merge(self.dropout(gate * F.layer_norm(mixed, mixed.shape[-1:])))  # type: ignore[no-any-return]


class HSTU(SequenceModel):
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
        self.levels, size = rating_levels(train.ratings)[0], self.params.hidden_size
        tables = {
            "item": nn.Embedding(train.n_items + 1, size),
            "ratings": nn.Embedding(len(self.levels), size),
        }
        for table in tables.values():
            nn.init.normal_(table.weight, std=0.05)
        blocks = nn.ModuleList(Block(self.params) for _ in range(self.params.n_layers))
        return nn.ModuleDict(
            {**tables, "dropout": nn.Dropout(self.params.dropout), "blocks": blocks}
        )

    def item_table(self) -> Tensor:
        return F.normalize(self.network["item"].weight[1:], dim=1)

    def inputs(self, queries: Queries, width: int) -> tuple[Tensor, ...]:
        times = queries.times.padded(width, 0)
        ratings = level_of(queries.ratings.padded(width, 0), self.levels)
        return *super().inputs(queries, width), self.tensor(ratings), self.tensor(times)

    def encode(self, items: Tensor, ratings: Tensor, times: Tensor) -> Tensor:
        network, positions = self.network, torch.arange(items.shape[1], device=items.device)
        states = network["item"](items) + network["ratings"](ratings)
        states = network["dropout"](
            states.to(working_type(states)) * np.sqrt(self.params.hidden_size)
        )
        # Subtract as integers: float32 cannot tell apart timestamps that are a minute apart.
        ticks = times[:, :, None] - times[:, None]
        seconds = ticks.float().abs_().div_(self.train.ticks_per_second)
        spans = seconds.log1p_().mul_(3).long().clamp_(max=_BUCKETS - 1)
        for block in network["blocks"]:
            states = block(states, positions[:, None] - positions, spans)
        return F.normalize(states.float(), dim=2) / self.params.temperature  # type: ignore[no-any-return]
