"""SASRec (Kang and McAuley, 2018): causal self-attention over the latest items.

RecBole's network, read at every position where RecBole keeps only the last.
"""

from typing import Any, Self

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, model_validator
from torch import Tensor

from recarena.nn import (
    BANNED,
    Count,
    Depth,
    OptimizerName,
    Rate,
    SequenceModel,
    Size,
    Width,
    attention,
    linear,
    working_type,
)
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class SASRec(RecBoleNetwork, SequenceModel):
    class Params(SequenceModel.Params):
        hidden_size: Size = 64
        inner_size: Width = 256
        n_layers: Depth = 2
        n_heads: Count = 2
        dropout: Rate = 0.1
        attention_dropout: Rate = 0.0
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1.5e-2
        weight_decay: NonNegativeFloat = 0.05
        layer_rate: PositiveFloat = 0.8

        adam_defaults = {"layer_rate": 0.15}  # at Muon's rate the layers collapse to popularity

        @model_validator(mode="after")
        def _heads_divide(self) -> Self:
            if self.hidden_size % self.n_heads:
                raise ValueError("hidden_size must be a multiple of n_heads")
            return self

    recbole = network_class("sequential", "SASRec")
    search = {
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.5, "step": 0.05},
        "weight_decay": {"low": 0.01, "high": 0.3, "log": True},
    }

    def settings(self) -> dict[str, Any]:
        params = self.params
        return super().settings() | {
            "hidden_dropout_prob": params.dropout,
            "attn_dropout_prob": params.attention_dropout,
            "MAX_ITEM_LIST_LENGTH": params.max_length,
        }

    def item_table(self) -> Tensor:
        return self.network.item_embedding.weight[1:]  # type: ignore[no-any-return]

    def encode(self, items: Tensor) -> Tensor:
        network, length = self.network, items.shape[1]
        states: Tensor = network.item_embedding(items) + network.position_embedding.weight[:length]
        states = network.dropout(network.LayerNorm(states.to(working_type(states))))  # [B, L, D]
        # Padding is on the right, so the causal mask alone hides it from every real position.
        causal = torch.full((length, length), BANNED, device=items.device).triu(1)
        for layer in network.trm_encoder.layer:
            block, feed = layer.multi_head_attention, layer.feed_forward
            parts = block.query, block.key, block.value
            projected = linear(
                states, torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts])
            )
            query, key, value = projected.chunk(3, dim=2)
            mixed = attention(
                query, key, value, block.num_attention_heads, causal, block.attn_dropout
            )
            states = block.LayerNorm(states + block.out_dropout(block.dense(mixed)))
            states = feed.LayerNorm(
                states + feed.dropout(feed.dense_2(F.gelu(feed.dense_1(states))))
            )
        return states  # type: ignore[no-any-return]
