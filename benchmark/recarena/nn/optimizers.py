"""Muon (Jordan et al., 2024) for a network's matrices, with AdamW for the rest."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_QUINTIC = 3.4445, -4.775, 2.0315  # five rounds of it take each singular value near 1
_ADAMS_STEP = (
    0.2  # the usual root mean square of AdamW's update, so that one learning rate serves both
)


def matrices_of(network: nn.Module) -> set[Tensor]:
    """The weights of linear and recurrent layers."""
    layers = (module for module in network.modules() if isinstance(module, nn.Linear | nn.RNNBase))
    return {
        weight
        for layer in layers
        for weight in layer.parameters()
        if weight.ndim == 2 and min(weight.shape) > 1
    }


class Muon(torch.optim.AdamW):
    """AdamW, except in a group with a `muon` key, which names the type that its arithmetic runs in.

    torch's own Muon works in bfloat16 even where that is emulated, and on one matrix at a time.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if "muon" in group:
                self._step_matrices(group)
        super().step()

    def _step_matrices(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp_(
                    state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM
                )
                wide = (weight.T, ahead.T) if len(weight) > weight.shape[1] else (weight, ahead)
                by_shape[wide[0].shape].append(wide)
                weight.grad = None  # so AdamW passes it by
        for (_, width), pairs in by_shape.items():
            weights, directions = zip(*pairs, strict=True)
            updates = _orthogonal(torch.stack(directions), group["muon"])
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * _ADAMS_STEP * width**0.5)


def _orthogonal(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Nearly the orthogonal factor of each wide matrix [B, M, N], by Newton-Schulz iteration."""
    first, third, fifth = _QUINTIC
    matrices = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)).to(dtype)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=third, alpha=fifth), matrices, beta=first
        )
    return matrices.float()
