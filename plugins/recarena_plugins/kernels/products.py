"""Products of sparse matrices, without the sparse result that costs SciPy most of its time."""

import numpy as np
from scipy.sparse import csr_array

from recarena import Array
from recarena_plugins.kernels.compiling import (
    MATRIX,
    ROWS,
    Rows,
    for_all_rows,
    kernel,
    rows_of,
)


def product(left: csr_array, right: csr_array, threads: int = 1) -> Array:
    """`(left @ right).toarray()`, in float32."""
    n_rows = left.shape[0]
    result = np.zeros((n_rows, right.shape[1]), np.float32)
    for_all_rows(_add_product, n_rows, threads, rows_of(left), rows_of(right), result)
    return result


def sparse_rows(columns: Array, values: Array, n_columns: int) -> csr_array:
    """A sparse matrix from the columns and values of each row, both [rows, count]."""
    is_kept = values != 0
    starts = np.append(0, np.cumsum(np.count_nonzero(is_kept, axis=1)))
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    return csr_array((values[is_kept], columns[is_kept], starts), (len(values), n_columns))


@kernel("int64", "int64", ROWS, ROWS, MATRIX)
def _add_product(start: int, stop: int, left: Rows, right: Rows, result: Array) -> None:
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    for row in range(start, stop):
        sums = result[row]
        for entry in range(left_starts[row], left_starts[row + 1]):
            inner, weight = left_columns[entry], left_values[entry]
            for other in range(right_starts[inner], right_starts[inner + 1]):
                sums[right_columns[other]] += weight * right_values[other]
