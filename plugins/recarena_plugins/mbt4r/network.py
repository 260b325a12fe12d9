"""Item + position + metadata, through a bidirectional encoder."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import BANNED, FeatureEncoder, attention, working_type
from recarena_plugins.inputs import demographics
from recarena_plugins.mbt4r.windows import N_ERAS, N_GAPS, PADDING


def _field_encoder(width: int, size: int) -> nn.Sequential:
    encoder = nn.Sequential(nn.Linear(width, 32), nn.GELU(), nn.Linear(32, size, bias=False))
    nn.init.normal_(encoder[2].weight, std=0.02)  # type: ignore[arg-type]
    return encoder


class EncoderLayer(nn.Module):
    def __init__(self, params: Any) -> None:
        super().__init__()
        size, self.n_heads, self.reach = params.hidden_size, params.n_heads, params.max_length - 1
        self.query, self.key_value, self.merge = (
            nn.Linear(size, size),
            nn.Linear(size, 2 * size),
            nn.Linear(size, size),
        )
        self.widen, self.narrow = (
            nn.Linear(size, params.inner_size),
            nn.Linear(params.inner_size, size),
        )
        self.norms = nn.ModuleList([nn.LayerNorm(size), nn.LayerNorm(size)])
        self.dropout = nn.Dropout(params.dropout)
        # Attention starts out copying, so a masked position at once resembles its neighbours.
        nn.init.eye_(self.key_value.weight[size:])
        nn.init.eye_(self.merge.weight)
        # A learned bias for each offset. Heads start with different ranges, which saves many epochs.
        self.offsets = nn.Embedding(2 * self.reach + 1, self.n_heads)
        distances = torch.arange(-self.reach, self.reach + 1).abs().log1p()
        self.offsets.weight.data = -distances[:, None] * torch.linspace(2, 0.5, self.n_heads)

    def forward(self, states: Tensor, padding: Tensor, asked: Tensor | None) -> Tensor:
        """[B, L, D] -> the same, or only the `asked` positions [B, M]."""
        key, value = self.key_value(states).chunk(2, dim=2)
        positions = torch.arange(states.shape[1], device=states.device)
        bias = (
            self.offsets(positions - positions[:, None] + self.reach).permute(2, 0, 1) + padding
        )  # [B, H, L, L]
        if asked is not None:
            states = states.gather(1, asked[..., None].expand(-1, -1, states.shape[2]))
            bias = bias.gather(
                2, asked[:, None, :, None].expand(-1, self.n_heads, -1, bias.shape[3])
            )
        mixed = attention(self.query(states), key, value, self.n_heads, bias, nn.Identity())
        states = self.norms[0](states + self.dropout(self.merge(mixed)))
        return self.norms[1](states + self.dropout(self.narrow(F.gelu(self.widen(states)))))  # type: ignore[no-any-return]


class MetaTransformer(nn.Module):
    def __init__(self, train: Train, fields: list[Array], n_levels: int, params: Any) -> None:
        super().__init__()
        size = params.hidden_size
        self.item, self.position = (
            nn.Embedding(train.n_items + 2, size),
            nn.Embedding(params.max_length, size),
        )
        self.rating, self.gap, self.era = (
            nn.Embedding(n + 1, size) for n in (n_levels, N_GAPS, N_ERAS)
        )
        self.item_bias, self.taste = (
            nn.Embedding(train.n_items, 1),
            nn.Embedding(train.n_items, size),
        )
        for table in self.children():
            nn.init.normal_(table.weight, std=0.02)  # type: ignore[arg-type]
        self.fields = nn.ParameterList(
            nn.Parameter(torch.tensor(field), requires_grad=False) for field in fields
        )
        self.field_encoders = nn.ModuleList(
            _field_encoder(field.shape[1], size) for field in fields
        )
        self.profile = FeatureEncoder(demographics(train.user_features), 8)
        self.profile_encoders = nn.ModuleList(
            _field_encoder(8, size) for _ in range(len(self.profile))
        )
        self.norm, self.dropout = nn.LayerNorm(size), nn.Dropout(params.dropout)
        self.layers = nn.ModuleList(EncoderLayer(params) for _ in range(params.n_layers))
        self.rating_head = nn.Linear(size, size + 1)
        nn.init.normal_(self.rating_head.weight, std=0.01)

    def items(self) -> Tensor:
        """Each item's id and metadata vectors, summed: [n_items, D]."""
        encoded = (
            encoder(field) for encoder, field in zip(self.field_encoders, self.fields, strict=True)
        )
        return sum(encoded, self.item.weight[2:])

    def forward(
        self, items: Tensor, window: dict[str, Tensor], users: list[Tensor], asked: Tensor
    ) -> Tensor:
        """The states [B, M, D] at the `asked` positions."""
        tokens = window["tokens"]
        states = (
            F.embedding(tokens, torch.cat([self.item.weight[:2], items]))
            + self.position.weight[: tokens.shape[1]]
        )
        states = (
            states
            + self.rating(window["ratings"])
            + self.gap(window["gaps"])
            + self.era(window["eras"])
        )
        if users:
            vectors = (
                encoder(user) for encoder, user in zip(self.profile_encoders, users, strict=True)
            )
            states = states + torch.stack(list(vectors)).sum(0)[:, None]
        states = self.dropout(self.norm(states.to(working_type(states))))
        padding = (tokens == PADDING)[:, None, None] * BANNED
        for layer in self.layers:
            states = layer(states, padding, asked if layer is self.layers[-1] else None)
        return states  # type: ignore[no-any-return]
