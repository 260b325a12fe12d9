"""LRURec (Yue et al., 2024): linear recurrences over the history, between feed-forward layers.

The recurrence is over complex numbers. Not every device has those, so a tensor holds their real
and imaginary parts along an axis of size 2.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import Depth, OptimizerName, Rate, SequenceModel, Size, Width, working_type

_FIRST_RADII = (0.8, 0.99)  # the factors start out evenly spread over this ring
_FIRST_SPREAD = 0.02  # the standard deviation of the first weights


def _accumulate(terms: Tensor, factors: Tensor) -> Tensor:
    """In place, `terms[t] += factors * terms[t - 1]`, for terms [L, B, 2, H] and factors [2, H]."""
    real, imaginary = factors
    steps = zip(terms[:, :, 0], terms[:, :, 1], strict=True)
    for (last_real, last_imaginary), (next_real, next_imaginary) in pairwise(steps):
        next_real.addcmul_(real, last_real).addcmul_(imaginary, last_imaginary, value=-1)
        next_imaginary.addcmul_(real, last_imaginary).addcmul_(imaginary, last_real)
    return terms


class Recurrence(torch.autograd.Function):
    """`_accumulate`, whose gradient is the same recurrence run backwards with conjugate factors."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, factors: Tensor) -> Tensor:
        states = _accumulate(inputs.clone(), factors)
        ctx.save_for_backward(states, factors)
        return states

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor, Tensor]:
        states, (real, imaginary) = ctx.saved_tensors
        conjugates = torch.stack([real, -imaginary])
        d_inputs = _accumulate(d_outputs[0].flip(0), conjugates).flip(0)
        # A factor's gradient is the sum of each step's, times the conjugate of the state before.
        like_parts = (d_inputs[1:] * states[:-1]).sum((0, 1))  # [2, H]
        unlike_parts = (d_inputs[1:] * states[:-1].flip(2)).sum((0, 1))
        return d_inputs, torch.stack([like_parts.sum(0), unlike_parts[1] - unlike_parts[0]])


class RecurrentUnit(nn.Module):
    """state = factor * last state + gain * write(input), and the output is a real map of that."""

    def __init__(self, size: int, n_states: int) -> None:
        super().__init__()
        smallest, largest = _FIRST_RADII
        squared_radii = torch.empty(n_states).uniform_(smallest**2, largest**2)
        # A factor is exp(-decay + i angle). As a decay is learned by its log, no state can grow.
        self.log_decays = nn.Parameter((-squared_radii.log() / 2).log())
        self.log_angles = nn.Parameter((2 * math.pi * (1 - torch.rand(n_states))).log())
        self.log_gains = nn.Parameter((1 - squared_radii).log() / 2)
        self.write = nn.Linear(size, 2 * n_states)
        self.read = nn.Linear(2 * n_states, size)

    def forward(self, inputs: Tensor) -> Tensor:
        """[L, B, D] -> [L, B, D]."""
        angles = self.log_angles.exp()
        factors = torch.exp(-self.log_decays.exp()) * torch.stack([angles.cos(), angles.sin()])
        gains = self.log_gains.exp().repeat(2)  # applied to the weights, which are fewer
        written = F.linear(inputs, self.write.weight * gains[:, None], self.write.bias * gains)
        recur: Callable[[Tensor, Tensor], Tensor] = Recurrence.apply
        states = recur(torch.unflatten(written.float(), 2, (2, -1)), factors)
        outputs: Tensor = self.read(states.flatten(2))
        return outputs


class Residual(nn.Module):
    """Adds the output of some layers to their input, and normalises the sum."""

    def __init__(self, params: Any, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers, nn.Dropout(params.dropout))
        self.norm = nn.LayerNorm(params.hidden_size)

    def forward(self, states: Tensor) -> Tensor:
        outputs: Tensor = self.norm(states + self.layers(states))
        return outputs


def _block(params: Any) -> nn.Module:
    size = params.hidden_size
    feed_forward = (
        nn.Linear(size, params.inner_size),
        nn.GELU(),
        nn.Dropout(params.dropout),
        nn.Linear(params.inner_size, size),
    )
    recurrent = RecurrentUnit(size, n_states=2 * size)
    return nn.Sequential(Residual(params, recurrent), Residual(params, *feed_forward))


class LRURec(SequenceModel):
    """LRURec (Yue et al., 2024). A score is a dot product plus the item's bias."""

    class Params(SequenceModel.Params):
        hidden_size: Size = 64
        inner_size: Width = 256  # of the feed-forward layers
        n_layers: Depth = 2
        dropout: Rate = 0.2
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.8
        weight_decay: NonNegativeFloat = 0.05

        adam_defaults = {"layer_rate": 0.3}
        sparse_defaults = {"dropout": 0.5, "weight_decay": 0.25}

    search = {
        "hidden_size": [64, 128],
        "max_length": [20, 50, 100, 200],
        "dropout": {"low": 0.0, "high": 0.6, "step": 0.05},
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
    }
    portfolio = [
        {"max_length": 200, "dropout": 0.1},
        {"max_length": 50, "dropout": 0.5},
    ]

    def build(self, train: Train) -> nn.Module:
        params = self.params
        encoder = nn.Sequential(
            nn.Dropout(params.dropout),
            nn.LayerNorm(params.hidden_size),
            *(_block(params) for _ in range(params.n_layers)),
        )
        items = nn.Embedding(train.n_items + 1, params.hidden_size + 1)  # a vector, then a bias
        network = nn.ModuleDict({"item": items, "encoder": encoder})
        for layer in network.modules():
            if isinstance(layer, nn.Linear | nn.Embedding):
                for weight in layer.parameters():
                    nn.init.normal_(weight, std=_FIRST_SPREAD)
        return network

    def item_table(self) -> Tensor:
        table: Tensor = self.network["item"].weight
        return table[1:]  # row 0 is padding

    def item_vectors(self) -> Array:
        return super().item_vectors()[:, :-1]

    def encode(self, items: Tensor) -> Tensor:
        """Item ids [B, L] -> the state after each item, [B, L, D + 1], whose 1 takes the bias."""
        inputs = self.network["item"](items.T)[:, :, :-1]
        states = self.network["encoder"](inputs.to(working_type(inputs)))  # [L, B, D]
        return F.pad(states.transpose(0, 1), (0, 1), value=1)
