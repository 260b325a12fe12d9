"""How kernels are compiled, and how they share rows among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from scipy.sparse import csr_array

from recarena import Array

Kernel = Callable[..., Any]
Rows = tuple[Array, Array, Array]
"""A sparse matrix for a kernel: where each row starts, then all columns, and all values."""

# Indices are unsigned, so that Numba adds no test for a negative one to each look-up.
ROWS = "Tuple((uint64[::1], uint32[::1], float32[::1]))"
VECTOR = "float32[::1]"
MATRIX = "float32[:, ::1]"

_PARTS_PER_THREAD = 8  # so that a thread which shares its core does not hold up the rest


def kernel(*argument_types: str) -> Callable[[Kernel], Kernel]:
    """Compile a function when it is imported, which is off every fit's clock, and cache it."""
    signature = f"({', '.join(argument_types)},)"
    compiler: Callable[[Kernel], Kernel] = numba.njit(
        signature, cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
    )
    return compiler


def rows_of(matrix: csr_array) -> Rows:
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.uint64), columns, matrix.data.astype(np.float32, copy=False)


def for_all_rows(function: Kernel, n_rows: int, threads: int, *arguments: object) -> None:
    """Call `function(start, stop, *arguments)` for ranges that together hold every row."""
    if threads == 1:
        function(0, n_rows, *arguments)
        return
    cuts = np.linspace(0, n_rows, threads * _PARTS_PER_THREAD + 1).astype(int)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda start, stop: function(start, stop, *arguments), cuts[:-1], cuts[1:]))
