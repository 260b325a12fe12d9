"""A faster way to run torch's GRU on a CPU."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def run_gru(gru: nn.GRU, inputs: Tensor) -> Tensor:
    """Compute `gru(inputs)[0]`, faster if it is on a CPU and has no biases.

    Args:
        gru: A one-way, batch-first GRU with states of size H.
        inputs: [B, L, D].

    Returns:
        The last layer's state after each step, [B, L, H].
    """
    if not inputs.is_cpu or gru.bias:  # cuDNN has its own fused kernel
        outputs: Tensor = gru(inputs)[0]
        return outputs
    run_layer: Callable[[Tensor, Tensor], Tensor] = _GRULayer.apply
    states = inputs.transpose(0, 1).contiguous()  # [L, B, D]
    for input_weight, state_weight in gru.all_weights:
        states = run_layer(F.linear(states, input_weight), state_weight)
    return states.transpose(0, 1)


class _GRULayer(torch.autograd.Function):
    """A GRU layer without biases. Its written-out gradient takes a third of the operations.

    With x the projected input and u = previous @ weight.T, each in three parts:

        reset     = sigmoid(x_reset + u_reset)
        update    = sigmoid(x_update + u_update)
        candidate = tanh(x_candidate + reset * u_candidate)
        state     = (1 - update) * candidate + update * previous
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        """Projected inputs [L, B, 3H] and the weight [3H, H] -> states [L, B, H]."""
        length, batch_size, _ = inputs.shape
        size = weight.shape[1]
        weight = weight.to(inputs.dtype)
        columns = weight.T.contiguous()
        states = inputs.new_zeros(length + 1, batch_size, size)
        projected = torch.empty_like(inputs)  # u
        gates = inputs[..., : 2 * size].clone()  # these two start as x, and are finished in place
        candidates = inputs[..., 2 * size :].clone()

        # Each step's views are made at once, as indexing would cost as much as the arithmetic.
        state = states.unbind()
        u = projected.unbind()
        u_gates, u_candidate = (part.unbind() for part in projected.split(2 * size, dim=2))
        gate = gates.unbind()
        reset, update = (part.unbind() for part in gates.chunk(2, dim=2))
        candidate = candidates.unbind()
        for t in range(length):
            torch.mm(state[t], columns, out=u[t])
            gate[t].add_(u_gates[t]).sigmoid_()
            candidate[t].addcmul_(reset[t], u_candidate[t]).tanh_()
            torch.lerp(candidate[t], state[t], update[t], out=state[t + 1])
        ctx.save_for_backward(weight, states[:-1], projected[..., 2 * size :], gates, candidates)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor, Tensor]:
        weight, previous, u_candidate, gates, candidate = ctx.saved_tensors
        reset, update = gates.chunk(2, dim=2)
        # The slope of a state by the argument of each tanh or sigmoid, [L, B, H].
        by_candidate = (1 - update) * (1 - candidate * candidate)
        by_reset = by_candidate * u_candidate * reset * (1 - reset)
        by_update = (previous - candidate) * update * (1 - update)
        # Its slope by u, [L, B, 3, H]. The loop scales that into the gradient of the loss by u.
        d_projected = torch.stack([by_reset, by_update, by_candidate * reset], dim=2)
        d_states = d_outputs[0].clone(memory_format=torch.contiguous_format)

        d_state = d_states.unbind()
        d_u_parts = d_projected.unbind()
        d_u = d_projected.flatten(2).unbind()  # the same memory, as [B, 3H]
        updates = update.unbind()
        for t in reversed(range(len(d_state))):
            d_u_parts[t].mul_(d_state[t][:, None])
            if t > 0:  # the previous state acts both directly and through u
                d_state[t - 1].addcmul_(d_state[t], updates[t])
                d_state[t - 1].addmm_(d_u[t], weight)
        d_weight = d_projected.flatten(2).flatten(0, 1).T @ previous.flatten(0, 1)

        # The gradient by x is that by u, except that x_candidate is not scaled by `reset`.
        d_projected[:, :, 2] = d_states * by_candidate
        return d_projected.flatten(2), d_weight
