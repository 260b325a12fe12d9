"""Item + position + metadata, through a bidirectional encoder."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import BANNED, FeatureEncoder, attention, working_type
from recarena_plugins.inputs import demographics
from recarena_plugins.mbt4r.windows import FIRST_ITEM, N_ERAS, N_GAPS, PADDING

_ATTRIBUTE_SIZE = 8  # of the vector of each user attribute


def _field_encoder(width: int, size: int) -> nn.Sequential:
    """A small MLP from a metadata field [N, width] to [N, size]."""
    first = nn.Linear(width, 32)
    last = nn.Linear(32, size, bias=False)
    nn.init.normal_(last.weight, std=0.02)
    return nn.Sequential(first, nn.GELU(), last)


class EncoderLayer(nn.Module):
    """A post-norm transformer layer, with a learned bias for each head and relative position."""

    def __init__(self, params: Any) -> None:
        super().__init__()
        size = params.hidden_size
        self.n_heads = params.n_heads
        self.max_offset = params.max_length - 1
        self.query = nn.Linear(size, size)
        self.key_value = nn.Linear(size, 2 * size)
        self.merge = nn.Linear(size, size)
        self.widen = nn.Linear(size, params.inner_size)
        self.narrow = nn.Linear(params.inner_size, size)
        self.attention_norm = nn.LayerNorm(size)
        self.output_norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(params.dropout)
        # Attention starts out copying, so a masked position at once resembles its neighbours.
        nn.init.eye_(self.key_value.weight[size:])
        nn.init.eye_(self.merge.weight)
        # Heads start with different ranges, which saves many epochs.
        self.offset_bias = nn.Embedding(2 * self.max_offset + 1, self.n_heads)
        distances = torch.arange(-self.max_offset, self.max_offset + 1).abs().log1p()
        self.offset_bias.weight.data = -distances[:, None] * torch.linspace(2, 0.5, self.n_heads)

    def forward(self, states: Tensor, padding: Tensor, asked: Tensor | None) -> Tensor:
        """Apply the layer.

        Args:
            states: [B, L, D].
            padding: `BANNED` at padded positions and 0 elsewhere, [B, 1, 1, L].
            asked: The only positions [B, M] whose outputs are wanted, or None for all.

        Returns:
            New states [B, L, D], or [B, M, D].
        """
        _, length, size = states.shape
        key, value = self.key_value(states).chunk(2, dim=2)
        positions = torch.arange(length, device=states.device)
        offsets = positions - positions[:, None] + self.max_offset  # [L, L]
        bias = self.offset_bias(offsets).permute(2, 0, 1) + padding  # [B, heads, L, L]
        if asked is not None:
            states = states.gather(1, asked[..., None].expand(-1, -1, size))
            bias = bias.gather(2, asked[:, None, :, None].expand(-1, self.n_heads, -1, length))
        mixed = attention(self.query(states), key, value, self.n_heads, bias, nn.Identity())
        states = self.attention_norm(states + self.dropout(self.merge(mixed)))
        hidden = F.gelu(self.widen(states))
        outputs: Tensor = self.output_norm(states + self.dropout(self.narrow(hidden)))
        return outputs


class MetaTransformer(nn.Module):
    """The encoder, and the weights of the rating head.

    Args:
        train: The training rows.
        fields: The items' metadata, each [n_items, width].
        n_levels: How many rating levels there are.
        params: The model's parameters.
    """

    def __init__(self, train: Train, fields: list[Array], n_levels: int, params: Any) -> None:
        super().__init__()
        size = params.hidden_size
        self.item = nn.Embedding(FIRST_ITEM + train.n_items, size)
        self.position = nn.Embedding(params.max_length, size)
        self.rating = nn.Embedding(n_levels + 1, size)
        self.gap = nn.Embedding(N_GAPS + 1, size)
        self.era = nn.Embedding(N_ERAS + 1, size)
        self.item_bias = nn.Embedding(train.n_items, 1)
        self.taste = nn.Embedding(train.n_items, size)  # what liking an item says of a user
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.02)

        self.fields = nn.ParameterList()
        self.field_encoders = nn.ModuleList()
        for field in fields:
            self.fields.append(nn.Parameter(torch.tensor(field), requires_grad=False))
            self.field_encoders.append(_field_encoder(field.shape[1], size))
        self.profile = FeatureEncoder(demographics(train.user_features), _ATTRIBUTE_SIZE)
        self.profile_encoders = nn.ModuleList(
            _field_encoder(_ATTRIBUTE_SIZE, size) for _ in range(len(self.profile))
        )

        self.norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(params.dropout)
        self.layers = nn.ModuleList(EncoderLayer(params) for _ in range(params.n_layers))
        self.rating_head = nn.Linear(size, size + 1)  # a bias and factors
        nn.init.normal_(self.rating_head.weight, std=0.01)

    def items(self) -> Tensor:
        """Each item's id and metadata vectors, summed: [n_items, D]."""
        vectors = self.item.weight[FIRST_ITEM:]
        for encoder, field in zip(self.field_encoders, self.fields, strict=True):
            vectors = vectors + encoder(field)
        return vectors

    def forward(
        self, items: Tensor, window: dict[str, Tensor], profile: list[Tensor], asked: Tensor
    ) -> Tensor:
        """Encode B windows.

        Args:
            items: `items()`, [n_items, D].
            window: The fields of a `Window`, each [B, L].
            profile: A tensor [B, 8] for each user attribute, from `self.profile`.
            asked: Positions [B, M].

        Returns:
            The states at those positions, [B, M, D].
        """
        tokens = window["tokens"]
        token_table = torch.cat([self.item.weight[:FIRST_ITEM], items])
        states: Tensor = (
            F.embedding(tokens, token_table)
            + self.position.weight[: tokens.shape[1]]
            + self.rating(window["ratings"])
            + self.gap(window["gaps"])
            + self.era(window["eras"])
        )
        if profile:
            pairs = zip(self.profile_encoders, profile, strict=True)
            vectors = [encoder(attribute) for encoder, attribute in pairs]
            states = states + torch.stack(vectors).sum(0)[:, None]
        states = self.dropout(self.norm(states.to(working_type(states))))
        padding = (tokens == PADDING)[:, None, None] * BANNED
        *early_layers, last_layer = self.layers
        for layer in early_layers:
            states = layer(states, padding, None)
        asked_states: Tensor = last_layer(states, padding, asked)
        return asked_states
