"""Layers that are faster on a CPU than torch's own, and an encoder of features."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from recarena.api.arrays import Array
from recarena.api.features import Feature, Features


class Dropout(nn.Dropout):
    """`nn.Dropout`, faster on a CPU: each random 64-bit word gives the draws of four cells."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and inputs.is_cpu and 0 < self.p < 1):
            return super().forward(inputs)
        n_words = math.ceil(inputs.numel() / 4)
        words = torch.empty(n_words, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: inputs.numel()].view(inputs.shape)
        # Draws are uniform from -2**15, so a share `p` of them is at or below the threshold.
        threshold = min(round(self.p * 2**16) - 2**15, 2**15 - 2)
        # `draws > threshold` as 0 or 1, without booleans, which are slow to convert.
        kept = draws.clamp_(threshold, threshold + 1).sub_(threshold)
        return inputs * kept.to(inputs.dtype).mul_(1 / (1 - self.p))


def use_fast_dropout(network: nn.Module) -> None:
    """Turn each plain `nn.Dropout` of a network into our `Dropout`, in place."""
    for module in network.modules():
        if type(module) is nn.Dropout:
            module.__class__ = Dropout


def attention(
    query: Tensor, key: Tensor, value: Tensor, n_heads: int, bias: Tensor, dropout: nn.Module
) -> Tensor:
    """Multi-head scaled dot-product attention.

    It is written out because torch's fused kernel has a slow backward pass in bfloat16 on a CPU.

    Args:
        query: [B, Q, D].
        key: [B, K, D].
        value: [B, K, D].
        n_heads: How many heads share the D columns.
        bias: Added to the logits, and broadcast to [B, heads, Q, K]. `BANNED` hides a key.
        dropout: Applied to the attention weights.

    Returns:
        The heads' outputs side by side, [B, Q, D].
    """
    query = split_heads(query, n_heads)
    key = split_heads(key, n_heads)
    value = split_heads(value, n_heads)
    products = query @ key.transpose(2, 3)  # [B, heads, Q, K]
    scale = query.shape[-1] ** -0.5
    logits = torch.add(bias.to(query.dtype), products, alpha=scale)  # bias + scale * products
    weights: Tensor = dropout(logits.softmax(-1))
    return (weights @ value).transpose(1, 2).flatten(2)


def split_heads(vectors: Tensor, n_heads: int) -> Tensor:
    """Give each attention head its share of the columns.

    Args:
        vectors: [B, L, D].
        n_heads: A divisor of D.

    Returns:
        A view [B, heads, L, D / heads].
    """
    return torch.unflatten(vectors, 2, (n_heads, -1)).transpose(1, 2)


class FeatureEncoder(nn.Module):
    """A learned vector for each attribute but text. `len(encoder)` counts those attributes.

    A category gets its embedding, and several get the mean of theirs; none gives zeros. A number
    blends the embeddings of its lowest and its highest value.

    Args:
        features: The attributes to encode. Only their names, kinds and labels are read.
        size: The length of each vector.
    """

    def __init__(self, features: Features, size: int) -> None:
        super().__init__()
        self.tables = nn.ModuleDict()
        for name, feature in features.of_kind("categorical", "multi", "numeric").columns.items():
            n_vectors = max(len(feature.labels), 2) + 1  # a number needs two, and 0 is padding
            table = nn.EmbeddingBag(n_vectors, size, mode="sum", padding_idx=0)
            # The prefix keeps a name such as `type` from clashing with a method of the module.
            self.tables[f"of_{name}"] = table
        for weight in self.parameters():
            nn.init.normal_(weight[1:], std=0.1)

    def __len__(self) -> int:
        return len(self.tables)

    def forward(self, features: Features) -> list[Tensor]:
        """Encode the attributes of N users or items.

        Args:
            features: N rows, with every attribute that the encoder was made for.

        Returns:
            A tensor [N, size] for each attribute.
        """
        vectors = []
        for name, table in self.tables.items():
            device = next(table.parameters()).device
            codes, counts, weights = _bags(features[name.removeprefix("of_")])
            starts = np.cumsum(counts) - counts
            vector = table(
                torch.tensor(codes, device=device),
                torch.tensor(starts, device=device),
                torch.tensor(weights.astype(np.float32), device=device),
            )
            vectors.append(vector)
        return vectors


def _bags(feature: Feature) -> tuple[Array, Array, Array]:
    """The table's rows for all bags in turn, how many each bag has, and each one's weight."""
    if feature.kind == "numeric":  # a blend of the vectors of the lowest and the highest value
        scaled = feature.scaled()
        weights = np.stack([1 - scaled, scaled], axis=1)
        return np.tile([1, 2], len(scaled)), np.full(len(scaled), 2), weights.ravel()
    bags = feature.codes
    owners, codes = bags.flat()
    return codes + 1, bags.lengths, 1 / bags.lengths[owners]
