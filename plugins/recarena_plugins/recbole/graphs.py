"""The user-item graph of RecBole's graph models.

RecBole builds it through a method that SciPy has removed, and multiplies by it in a slow layout.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor


def normalised_adjacency(interactions: Any) -> Any:
    """D^-1/2 A D^-1/2, over users and then items."""
    graph = sparse.block_array([[None, interactions], [interactions.T, None]], format="csr")
    scale = sparse.diags_array((graph.sum(axis=1) + 1e-7) ** -0.5)
    return sparse.csr_array(scale @ graph @ scale, dtype=np.float32)


class SymmetricMatrix:
    """Stands in for a sparse tensor in `torch.sparse.mm`. Being symmetric, it is its own gradient's matrix."""

    def __init__(self, matrix: Any) -> None:
        self.parts = [torch.tensor(part) for part in (matrix.indptr, matrix.indices, matrix.data)]
        self.shape = matrix.shape

    def to(self, device: torch.device) -> "SymmetricMatrix":
        self.parts = [part.to(device) for part in self.parts]
        return self

    def times(self, dense: Tensor) -> Tensor:
        starts, columns, values = self.parts
        return torch.nn.functional.embedding_bag(
            columns, dense.float(), starts[:-1], mode="sum", per_sample_weights=values
        )

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _Product.apply(*args) if function is torch.sparse.mm else NotImplemented  # type: ignore[no-untyped-call]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SymmetricMatrix, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.times(outputs[0].contiguous())


@cache
def with_fast_graph(network: Any) -> Any:
    """The network's class, or a subclass that builds the same graph our way."""
    if not hasattr(network, "get_norm_adj_mat"):
        return network

    def get_norm_adj_mat(self: Any) -> SymmetricMatrix:
        return SymmetricMatrix(normalised_adjacency(self.interaction_matrix))

    return type(network.__name__, (network,), {"get_norm_adj_mat": get_norm_adj_mat})
