"""Losses. The softmax over many items never holds all its logits."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from recarena.nn.kernels import linear, working_type

_CHUNK_CELLS = 2**19  # logits that fit in a core's cache
BANNED = -1e4  # added to a logit, it takes the item out of the softmax


def binary_loss(logits: Tensor) -> Tensor:
    """Binary cross-entropy of [B, C] logits whose first column is the positive."""
    labels = torch.zeros_like(logits, dtype=torch.float32)
    labels[:, 0] = 1
    return F.binary_cross_entropy_with_logits(logits.float(), labels)


def softmax_loss(states: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    """Equal to `F.cross_entropy(states @ table.T, targets)`, in value and gradients."""

    def ban_target(logits: Tensor, rows: slice) -> None:
        logits.scatter_(1, targets[rows, None], BANNED)

    return contrast_loss(states, F.embedding(targets, table), table, ban_target)


def contrast_loss(
    states: Tensor, targets: Tensor, rivals: Tensor, adjust: Callable[[Tensor, slice], None]
) -> Tensor:
    """Cross-entropy of each state's [N, D] own target vector [N, D] against shared rivals [S, D].

    `adjust(logits, rows)` changes some rows' rival logits in place, by constants.
    """
    dtype = working_type(states)
    own = (states.float() * targets).sum(1)
    table = F.pad(rivals.to(dtype), (0, 0, 1, 0))  # column 0 of the logits will hold the target's
    loss: Tensor = _Contrast.apply(states.to(dtype), table, own, adjust)  # type: ignore[no-untyped-call]
    return loss


class _Contrast(torch.autograd.Function):
    """Works through the rows in chunks, and takes each chunk's gradients while it is in cache."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        table: Tensor,
        own: Tensor,
        adjust: Callable[[Tensor, slice], None],
    ) -> Tensor:
        d_states, d_table = torch.empty_like(states), own.new_zeros(table.T.shape)
        chances, columns = torch.empty_like(own), table.T.contiguous()
        step = max(128, (_CHUNK_CELLS if states.is_cpu else 2**27) // len(table))
        for start in range(0, len(states), step):
            rows = slice(start, start + step)
            logits = linear(states[rows], table)
            adjust(logits[:, 1:], rows)
            logits[:, 0] = own[rows]
            shares = logits.softmax(1)
            chances[rows] = shares[:, 0]
            d_states[rows] = linear(shares, columns)
            d_table += (states[rows].T @ shares).float()
        ctx.save_for_backward(d_states, d_table.T, chances - 1)
        return -chances.clamp_min(1e-30).log().mean()

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        scale = outputs[0] / len(ctx.saved_tensors[0])
        return *(gradient * scale for gradient in ctx.saved_tensors), None
