"""A faster way to run torch's GRU on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

from recarena.nn.kernels import linear


def run_gru(gru: nn.GRU, inputs: Tensor) -> Tensor:
    """`gru(inputs)[0]` for a one-way, batch-first GRU: [B, L, D] -> [B, L, H]."""
    if not inputs.is_cpu or gru.bias:  # cuDNN has its own fused kernel
        return gru(inputs)[0]  # type: ignore[no-any-return]
    states = inputs.transpose(0, 1).contiguous()
    for from_input, from_state in gru.all_weights:
        states = _Recurrence.apply(linear(states, from_input), from_state)  # type: ignore[no-untyped-call]
    return states.transpose(0, 1)


class _Recurrence(torch.autograd.Function):
    """A GRU layer without biases. With its gradient written out, a step takes a third of the operations."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        length, size = len(inputs), weight.shape[1]
        weight = weight.to(inputs.dtype)
        states = inputs.new_zeros(length + 1, inputs.shape[1], size)
        recalled, gates, fresh = (
            torch.empty_like(inputs),
            inputs[..., : 2 * size].clone(),
            inputs[..., 2 * size :].clone(),
        )
        steps = (
            states,
            states[1:],
            recalled,
            *recalled.split(2 * size, 2),
            gates,
            *gates.chunk(2, 2),
            fresh,
        )
        columns = weight.T.contiguous()
        for old, new, recall, to_gates, to_fresh, gate, reset, keep, candidate in zip(
            *steps, strict=False
        ):
            torch.mm(old, columns, out=recall)
            gate.add_(to_gates).sigmoid_()
            torch.lerp(candidate.addcmul_(reset, to_fresh).tanh_(), old, keep, out=new)
        ctx.save_for_backward(weight, states[:-1], recalled[..., 2 * size :], gates, fresh)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor, Tensor]:
        weight, olds, recalled, gates, fresh = ctx.saved_tensors
        reset, keep = gates.chunk(2, 2)
        by_fresh = (1 - keep) * (1 - fresh * fresh)
        by_reset, by_keep = (
            by_fresh * recalled * reset * (1 - reset),
            (olds - fresh) * keep * (1 - keep),
        )
        d_recalled = torch.stack(
            [by_reset, by_keep, by_fresh * reset], 2
        )  # [L, B, 3, H], per unit of d_state
        d_states = outputs[0].clone(memory_format=torch.contiguous_format)
        states, recalls, flat, keeps = (
            t.unbind() for t in (d_states, d_recalled, d_recalled.flatten(2), keep)
        )
        for step in range(len(states) - 1, -1, -1):
            recalls[step].mul_(states[step][:, None])
            if step:
                states[step - 1].addcmul_(states[step], keeps[step]).addmm_(flat[step], weight)
        d_weight = d_recalled.flatten(2).flatten(0, 1).T @ olds.flatten(0, 1)
        d_recalled[:, :, 2] = d_states * by_fresh
        return d_recalled.flatten(2), d_weight
