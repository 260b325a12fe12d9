"""Losses. The softmax over many items never holds all its logits."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from recarena.nn.devices import working_type

BANNED = -1e4
"""Added to a logit, it takes that item or key out of a softmax."""

AdjustLogits = Callable[[Tensor, slice], None]
"""Given the negatives' logits [rows, S] and the slice of those rows, adds constants in place."""

_CPU_CHUNK_CELLS = 2**19  # logits that fit in a core's cache
_GPU_CHUNK_CELLS = 2**27


def binary_loss(logits: Tensor) -> Tensor:
    """Binary cross-entropy of positives and their negatives.

    Args:
        logits: [B, C]. Column 0 is the positive, and the others are negatives.

    Returns:
        The mean over all B * C logits, a scalar.
    """
    labels = torch.zeros_like(logits, dtype=torch.float32)
    labels[:, 0] = 1
    return F.binary_cross_entropy_with_logits(logits.float(), labels)


def softmax_loss(states: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    """`F.cross_entropy(states @ table.T, targets)`, in value and gradients, in less memory.

    Args:
        states: [N, D].
        table: A vector for each item, [n_items, D].
        targets: Each state's item index, [N].

    Returns:
        The mean loss, a scalar.
    """

    def ban_target(logits: Tensor, rows: slice) -> None:  # it is not its own negative
        logits.scatter_(1, targets[rows, None], BANNED)

    return contrastive_loss(states, F.embedding(targets, table), table, ban_target)


def contrastive_loss(
    states: Tensor, targets: Tensor, negatives: Tensor, adjust: AdjustLogits
) -> Tensor:
    """Cross-entropy of each state's own target against negatives that all states share.

    Args:
        states: [N, D].
        targets: The vector of each state's target, [N, D].
        negatives: [S, D].
        adjust: Corrects or bans the negatives' logits, a chunk of rows at a time.

    Returns:
        The mean loss, a scalar.
    """
    dtype = working_type(states)
    target_logits = (states.float() * targets).sum(1)  # [N]
    # A first row of zeros leaves column 0 of the logits free for the target.
    table = F.pad(negatives.to(dtype), (0, 0, 1, 0))  # [1 + S, D]
    cross_entropy: Callable[..., Tensor] = _ChunkedCrossEntropy.apply
    return cross_entropy(states.to(dtype), table, target_logits, adjust)


class _ChunkedCrossEntropy(torch.autograd.Function):
    """Works through the rows in chunks, and takes each chunk's gradients while it is in cache.

    The gradient of a row's loss by its logits is their softmax, less 1 at the target.
    `d_x` is the gradient of the summed loss by `x`.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, table: Tensor, target_logits: Tensor, adjust: AdjustLogits
    ) -> Tensor:
        columns = table.T.contiguous()  # [D, 1 + S]
        d_states = torch.empty_like(states)
        d_columns = target_logits.new_zeros(columns.shape)
        target_probabilities = torch.empty_like(target_logits)
        chunk_cells = _CPU_CHUNK_CELLS if states.is_cpu else _GPU_CHUNK_CELLS
        chunk_rows = max(128, chunk_cells // len(table))
        for start in range(0, len(states), chunk_rows):
            rows = slice(start, start + chunk_rows)
            logits = F.linear(states[rows], table)  # [rows, 1 + S]
            adjust(logits[:, 1:], rows)
            logits[:, 0] = target_logits[rows]
            probabilities = logits.softmax(1)
            target_probabilities[rows] = probabilities[:, 0]
            d_states[rows] = F.linear(probabilities, columns)
            d_columns += (states[rows].T @ probabilities).float()
        d_target_logits = target_probabilities - 1
        ctx.save_for_backward(d_states, d_columns.T, d_target_logits)
        return -target_probabilities.clamp_min(1e-30).log().mean()

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        d_states, d_table, d_target_logits = ctx.saved_tensors
        scale = d_outputs[0] / len(d_states)  # the loss is a mean
        return d_states * scale, d_table * scale, d_target_logits * scale, None
