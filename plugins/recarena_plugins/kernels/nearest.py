"""The largest values in each row of a sparse product, without ever holding the others."""

import numpy as np
from scipy.sparse import csr_array

from recarena import Array
from recarena_plugins.kernels.compiling import MATRIX, ROWS, Rows, for_all_rows, kernel, rows_of
from recarena_plugins.kernels.products import sparse_rows


def nearest_others(left: csr_array, right: csr_array, count: int, threads: int = 1) -> csr_array:
    """As `nearest`, but off the diagonal."""
    return nearest(left, right, count, np.arange(left.shape[0]), threads)


def nearest(
    left: csr_array, right: csr_array, count: int, skipped: Array | None = None, threads: int = 1
) -> csr_array:
    """The similarities `left @ right`, with the `count` largest of each row.

    No value may be negative. `skipped` names a column that each row leaves out, or -1 for none.
    """
    n_rows, n_columns = left.shape[0], right.shape[1]
    count = min(count, n_columns)
    columns = np.zeros((n_rows, count), np.int32)
    values = np.zeros((n_rows, count), np.float32)
    skipped = np.full(n_rows, -1, np.int64) if skipped is None else skipped.astype(np.int64)
    arguments = rows_of(left), rows_of(right), n_columns, skipped, columns, values
    for_all_rows(_keep_largest, n_rows, threads, *arguments)
    return sparse_rows(columns, values, n_columns)


@kernel("int64", "int64", ROWS, ROWS, "int64", "int64[::1]", "int32[:, ::1]", MATRIX)
def _keep_largest(
    start: int,
    stop: int,
    left: Rows,
    right: Rows,
    n_columns: int,
    skipped: Array,
    columns: Array,
    values: Array,
) -> None:
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    count = columns.shape[1]
    sums = np.zeros(n_columns, np.float32)
    touched = np.empty(n_columns + 1, np.uint32)  # a row of the product has few of the columns
    for row in range(start, stop):
        n_touched = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            inner, weight = left_columns[entry], left_values[entry]
            for other in range(right_starts[inner], right_starts[inner + 1]):
                column = right_columns[other]
                before = sums[column]
                sums[column] = before + weight * right_values[other]
                touched[n_touched] = column  # it stays only if it is new, which needs no branch
                n_touched += (before == 0) & (sums[column] != 0)
        if skipped[row] >= 0:
            sums[skipped[row]] = 0
        found = touched[:n_touched]
        kept = found if n_touched <= count else found[np.argpartition(-sums[found], count)[:count]]
        for place, column in enumerate(kept):
            columns[row, place] = column
            values[row, place] = sums[column]
        for column in found:
            sums[column] = 0
