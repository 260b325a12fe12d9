"""Scoring every query with every item, in tiles that stay in cache."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

_NUMBERS_PER_TILE = 2**20  # in the output of the widest layer


def tiles(n_queries: int, n_items: int, width: int) -> tuple[list[slice], list[slice]]:
    """Slices of the queries and of the items. The wider the widest layer, the smaller a tile."""
    n_cells = math.ceil(_NUMBERS_PER_TILE / width)
    n_columns = min(n_items, n_cells)
    return _slices(n_queries, n_cells // n_columns), _slices(n_items, n_columns)


def _slices(count: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, count, step)]


def mlp_of_all_pairs(
    users: Tensor, items: Tensor, layers: Sequence[tuple[Tensor, Tensor]]
) -> Tensor:
    """The output of an MLP that reads a user's and an item's vector side by side.

    Args:
        users: [B, D].
        items: [N, D].
        layers: Each linear layer's weight and bias. A ReLU follows all but the last, which has
            one output.

    Returns:
        An output for each pair, [B, N].
    """
    (first_weight, first_bias), (second_weight, second_bias), *later_layers = layers
    user_weight, item_weight = first_weight.chunk(2, dim=1)
    from_users = F.linear(users, user_weight, first_bias)[:, None]  # [B, 1, width]
    # relu(item + user) = max(item, -user) + user. The last term goes through the second layer
    # once for each user, which saves a pass over the pairs.
    floors = -from_users
    second_biases = F.linear(from_users, second_weight, second_bias)
    second_weights = second_weight.T.expand(len(users), -1, -1)

    outputs = users.new_empty(len(users), len(items))
    widest = max(len(weight) for weight, _ in layers)
    row_slices, column_slices = tiles(len(users), len(items), widest)
    for columns in column_slices:
        from_items = F.linear(items[columns], item_weight)  # [columns, width]
        for rows in row_slices:
            hidden = torch.maximum(from_items, floors[rows])  # [rows, columns, width]
            hidden = torch.baddbmm(second_biases[rows], hidden, second_weights[rows])
            for weight, bias in later_layers:
                hidden = F.linear(hidden.relu_(), weight, bias)
            outputs[rows, columns] = hidden[..., 0]
    return outputs
