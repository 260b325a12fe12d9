"""The optimizers: SGD, AdamW, and Muon (Jordan et al., 2024) for a network's matrices."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from recarena.nn.params import TrainingParams

_MOMENTUM = 0.9
# Five rounds of s -> a s + b s^3 + c s^5, with these a, b and c, take a singular value near 1.
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
# The usual root mean square of AdamW's update. Muon's is scaled to it, so one rate serves both.
_ADAMW_UPDATE_RMS = 0.2


def make_optimizer(network: nn.Module, params: TrainingParams) -> torch.optim.Optimizer:
    """Make the optimizer that the parameters name.

    Args:
        network: The network whose weights it moves.
        params: Settled parameters.

    Returns:
        SGD with one group of weights, or else an optimizer whose first group is the embeddings.
    """
    weights = list(network.parameters())
    rate = params.learning_rate
    decay = params.weight_decay
    if params.optimizer == "sgd":
        return torch.optim.SGD(weights, rate, momentum=_MOMENTUM, weight_decay=decay, fused=True)

    embeddings = {layer.weight for layer in network.modules() if isinstance(layer, nn.Embedding)}
    for_muon = _layer_matrices(network) if params.optimizer == "muon" else set()
    muon_type = torch.bfloat16 if params.precision == "bfloat16" else torch.float32
    others = [weight for weight in weights if weight not in embeddings]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in weights if weight in embeddings], "lr": rate},
        {"params": [weight for weight in others if weight in for_muon], "muon": muon_type},
        {"params": [weight for weight in others if weight.ndim > 1 and weight not in for_muon]},
        # Biases and the scales of norms do not decay.
        {"params": [weight for weight in others if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    # Under `adam` the group for Muon is empty, which leaves plain AdamW.
    return Muon(groups, rate * params.layer_rate, betas=(0.9, 0.98), weight_decay=decay, fused=True)


def _layer_matrices(network: nn.Module) -> set[Tensor]:
    """The weights of linear and recurrent layers, but for single rows and columns."""
    layers = (module for module in network.modules() if isinstance(module, nn.Linear | nn.RNNBase))
    return {
        weight
        for layer in layers
        for weight in layer.parameters()
        if weight.ndim == 2 and min(weight.shape) > 1
    }


class Muon(torch.optim.AdamW):
    """Muon for a group whose `muon` key names the type to compute in, and AdamW for the others.

    torch's own Muon works in bfloat16 even where that is emulated, and on one matrix at a time.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Move every weight that has a gradient."""
        for group in self.param_groups:
            if "muon" in group:
                self._step_matrices(group)
        super().step()

    def _step_matrices(self, group: dict[str, Any]) -> None:
        # Matrices of one shape are orthogonalised as one batch. Tall ones are transposed first.
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is None:
                continue
            direction = self._nesterov_direction(weight, weight.grad)
            weight.grad = None  # so that AdamW skips it
            if weight.shape[0] > weight.shape[1]:
                weight = weight.T
                direction = direction.T
            by_shape[weight.shape].append((weight, direction))

        for (_, width), pairs in by_shape.items():
            weights, directions = zip(*pairs, strict=True)
            updates = _orthogonalised(torch.stack(directions), group["muon"])
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # An orthogonal update has a root mean square of 1 / sqrt(width).
                weight.sub_(update, alpha=group["lr"] * _ADAMW_UPDATE_RMS * width**0.5)

    def _nesterov_direction(self, weight: Tensor, gradient: Tensor) -> Tensor:
        """Update the weight's momentum, and overwrite the gradient with its blend of the two."""
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        return gradient.lerp_(state["momentum"], _MOMENTUM)


def _orthogonalised(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Nearly the orthogonal factor of each wide matrix [B, M, N], by Newton-Schulz iteration."""
    a, b, c = _NEWTON_SCHULZ
    norms = matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    matrices = (matrices / norms).to(dtype)
    for _ in range(5):
        gram = matrices @ matrices.mT  # G = X X'
        polynomial = gram.baddbmm(gram, gram, beta=b, alpha=c)  # P = b G + c G G
        matrices = matrices.baddbmm(polynomial, matrices, beta=a)  # X = a X + P X
    return matrices.float()
