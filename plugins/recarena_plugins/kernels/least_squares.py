"""The step of implicit ALS: each row's vector, given the vectors of all the columns."""

import numpy as np
from scipy.sparse import csr_array

from recarena import Array
from recarena_plugins.kernels.compiling import (
    MATRIX,
    ROWS,
    VECTOR,
    Rows,
    for_all_rows,
    kernel,
    rows_of,
)

_TOLERANCE = 1e-4  # the share of its first residual at which a row counts as solved


def improve(
    vectors: Array,
    seen: csr_array,
    others: Array,
    diagonal: Array,
    extra: float,
    steps: int,
    threads: int,
) -> None:
    """Move each row's vector x towards the solution of its equations, in place.

        (diagonal + extra * sum(y y')) x = (1 + extra) * sum(y)

    The sums are over the vectors y of the row's seen columns.

    Args:
        vectors: [rows, D].
        seen: Sparse [rows, columns].
        others: The columns' vectors, [columns, D], in axes where `others' others` is diagonal.
        diagonal: That diagonal plus the penalty, [D].
        extra: How much more a seen pair weighs than an unseen one, which weighs 1.
        steps: The most steps of conjugate gradients.
        threads: How many may work.
    """
    arguments = vectors, rows_of(seen), others, diagonal, extra, steps
    for_all_rows(_conjugate_gradients, len(vectors), threads, *arguments)


@kernel(VECTOR, VECTOR)
def _dot(left: Array, right: Array) -> np.float32:
    total = np.float32(0)
    for axis in range(len(left)):
        total += left[axis] * right[axis]
    return total


@kernel(VECTOR, "float32", VECTOR)
def _add(vector: Array, weight: np.float32, added: Array) -> None:
    for axis in range(len(vector)):
        vector[axis] += weight * added[axis]


@kernel("int64", "int64", MATRIX, ROWS, MATRIX, VECTOR, "float32", "int64")
def _conjugate_gradients(
    start: int,
    stop: int,
    vectors: Array,
    seen: Rows,
    others: Array,
    diagonal: Array,
    extra: np.float32,
    steps: int,
) -> None:
    """With A x = b for the equations. `diagonal` is most of A, so it is the preconditioner."""
    starts, columns, _ = seen
    size = len(diagonal)
    residual = np.empty(size, np.float32)  # b - A x
    direction = np.zeros(size, np.float32)
    image = np.empty(size, np.float32)  # A direction
    for row in range(start, stop):
        vector = vectors[row]
        own_columns = columns[starts[row] : starts[row + 1]]
        for axis in range(size):
            residual[axis] = -diagonal[axis] * vector[axis]
        for column in own_columns:
            error = np.float32(1) - _dot(others[column], vector)
            _add(residual, np.float32(1) + extra * error, others[column])

        former_norm = first_norm = np.float32(0)
        for step in range(steps):
            norm = np.float32(0)
            for axis in range(size):
                norm += residual[axis] ** 2 / diagonal[axis]
            if step == 0:
                first_norm = norm
            if norm <= _TOLERANCE**2 * first_norm + 1e-30:
                break
            kept = norm / former_norm if step else np.float32(0)
            for axis in range(size):
                direction[axis] = residual[axis] / diagonal[axis] + kept * direction[axis]
                image[axis] = diagonal[axis] * direction[axis]
            curvature = _dot(direction, image)
            for column in own_columns:
                overlap = _dot(others[column], direction)
                curvature += extra * overlap**2
                if step + 1 < steps:  # only a later step needs the image and the residual
                    _add(image, extra * overlap, others[column])
            length = norm / curvature
            _add(vector, length, direction)
            _add(residual, -length, image)
            former_norm = norm
