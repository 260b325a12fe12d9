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
    """D^-1/2 A D^-1/2 of a sparse matrix [users, items], over users and then items, as CSR."""
    graph = sparse.block_array([[None, interactions], [interactions.T, None]], format="csr")
    scale = sparse.diags_array((graph.sum(axis=1) + 1e-7) ** -0.5)
    return sparse.csr_array(scale @ graph @ scale, dtype=np.float32)


class SymmetricMatrix:
    """Stands in for a sparse tensor in `torch.sparse.mm`.

    Being symmetric, it needs no transposed copy for the backward pass.

    Args:
        matrix: A symmetric CSR matrix [N, N] of float32.
    """

    def __init__(self, matrix: Any) -> None:
        self.row_starts = torch.tensor(matrix.indptr)
        self.columns = torch.tensor(matrix.indices)
        self.values = torch.tensor(matrix.data)
        self.shape = matrix.shape

    def to(self, device: torch.device) -> "SymmetricMatrix":
        """Move the matrix to a device, in place, and return it."""
        self.row_starts = self.row_starts.to(device)
        self.columns = self.columns.to(device)
        self.values = self.values.to(device)
        return self

    def times(self, dense: Tensor) -> Tensor:
        """The product with a dense matrix: [N, D] -> [N, D], in float32."""
        return torch.nn.functional.embedding_bag(
            self.columns,
            dense.float(),
            self.row_starts[:-1],
            mode="sum",
            per_sample_weights=self.values,
        )

    # NGCF's `node_dropout` reads these two, and builds a true sparse tensor of the edges it keeps.

    def _values(self) -> Tensor:
        return self.values

    def _indices(self) -> Tensor:
        rows = torch.repeat_interleave(self.row_starts.diff())
        return torch.stack([rows, self.columns]).long()

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is not torch.sparse.mm:
            return NotImplemented
        return _Product.apply(*args)  # type: ignore[no-untyped-call]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SymmetricMatrix, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.times(gradients[0].contiguous())


@cache
def with_fast_graph(network: Any) -> Any:
    """A subclass of a RecBole class that builds its graph our way, or the class if it has none."""
    if not hasattr(network, "get_norm_adj_mat"):
        return network

    def get_norm_adj_mat(self: Any) -> SymmetricMatrix:
        return SymmetricMatrix(normalised_adjacency(self.interaction_matrix))

    return type(network.__name__, (network,), {"get_norm_adj_mat": get_norm_adj_mat})
