"""Layers that are faster on a CPU than torch's own, and an encoder of features."""

import numpy as np
import torch
from torch import Tensor, nn

from recarena.api.arrays import Array
from recarena.api.features import Feature, Features
from recarena.nn.kernels import linear


class Dropout(nn.Dropout):
    """Cuts four masks from each random 64-bit word."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and inputs.is_cpu and 0 < self.p < 1):
            return super().forward(inputs)
        words = torch.empty(-(-inputs.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: inputs.numel()].view(inputs.shape)
        threshold = min(round(self.p * 2**16) - 2**15, 2**15 - 2)
        kept = draws.clamp_(threshold, threshold + 1).sub_(
            threshold
        )  # 0 or 1; booleans convert slowly
        return inputs * kept.to(inputs.dtype).mul_(1 / (1 - self.p))


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


def speed_up(network: nn.Module) -> None:
    """Turn a network's plain dropout and linear layers into ours. Its weights stay as they are."""
    faster: dict[type, type[nn.Module]] = {nn.Dropout: Dropout, nn.Linear: Linear}
    for module in network.modules():
        module.__class__ = faster.get(type(module), type(module))


def attention(
    query: Tensor, key: Tensor, value: Tensor, n_heads: int, bias: Tensor, dropout: nn.Module
) -> Tensor:
    """Multi-head attention of [B, Q, D] over [B, K, D]. `bias` is added to the logits [B, heads, Q, K].

    Written out because torch's fused kernel has a slow backward pass in bfloat16 on a CPU.
    """
    query, key, value = (
        part.unflatten(2, (n_heads, -1)).transpose(1, 2) for part in (query, key, value)
    )
    logits = torch.add(
        bias.to(query.dtype), query @ key.transpose(2, 3), alpha=query.shape[-1] ** -0.5
    )
    mixed: Tensor = dropout(logits.softmax(-1)) @ value
    return mixed.transpose(1, 2).flatten(2)


class FeatureEncoder(nn.Module):
    """A vector for each attribute: an embedding of a category, the mean of several, or a scaled number."""

    def __init__(self, features: Features, size: int) -> None:
        super().__init__()
        self.tables = nn.ModuleDict(
            {
                f"of_{name}": nn.EmbeddingBag(
                    max(len(column.labels), 2) + 1, size, mode="sum", padding_idx=0
                )
                for name, column in features.of_kind(
                    "categorical", "multi", "numeric"
                ).columns.items()
            }
        )
        for weight in self.parameters():
            nn.init.normal_(weight[1:], std=0.1)

    def __len__(self) -> int:
        return len(self.tables)

    def forward(self, features: Features) -> list[Tensor]:
        """A [rows, size] tensor for each attribute."""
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
