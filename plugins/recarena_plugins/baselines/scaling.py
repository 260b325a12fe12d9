"""Weighing the rows and columns of sparse matrices."""

import numpy as np
from scipy.sparse import csr_array

from recarena import Array, Train


def scaled(matrix: csr_array, rows: Array | None = None, columns: Array | None = None) -> csr_array:
    """A float32 copy, with each row and each column multiplied by its factor."""
    result = csr_array(matrix).astype(np.float32)  # a copy
    if rows is not None:
        result.data *= np.repeat(rows.astype(np.float32), np.diff(result.indptr))
    if columns is not None:
        result.data *= columns.astype(np.float32)[result.indices]
    return result


def damped_users(train: Train, damping: float) -> Array:
    """A weight for each user, in proportion to (the user's rows) ^ -damping.

    The mean over all rows is 1, so that a penalty keeps its meaning as the damping changes.
    """
    weights = train.by_user.histories.lengths.clip(1) ** -float(damping)
    return np.asarray(weights / weights[train.users].mean())
