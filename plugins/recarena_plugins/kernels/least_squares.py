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

        (diagonal + sum(extra * n * y y')) x = sum((1 + extra * n) * y)

    The sums are over the vectors y of the row's seen columns, each seen n times.

    Args:
        vectors: [rows, D].
        seen: Sparse counts, [rows, columns].
        others: The columns' vectors, [columns, D], in axes where `others' others` is diagonal.
        diagonal: That diagonal plus the penalty, [D].
        extra: What each count adds to the weight of a pair. An unseen one weighs 1.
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
    starts, columns, counts = seen
    size = len(diagonal)
    residual = np.empty(size, np.float32)  # b - A x
    direction = np.zeros(size, np.float32)
    image = np.empty(size, np.float32)  # A direction
    for row in range(start, stop):
        vector = vectors[row]
        cells = range(starts[row], starts[row + 1])
        for axis in range(size):
            residual[axis] = -diagonal[axis] * vector[axis]
        for cell in cells:
            other = others[columns[cell]]
            error = np.float32(1) - _dot(other, vector)
            _add(residual, np.float32(1) + extra * counts[cell] * error, other)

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
            for cell in cells:
                other = others[columns[cell]]
                overlap = _dot(other, direction)
                curvature += extra * counts[cell] * overlap**2
                if step + 1 < steps:  # only a later step needs the image and the residual
                    _add(image, extra * counts[cell] * overlap, other)
            length = norm / curvature
            _add(vector, length, direction)
            _add(residual, -length, image)
            former_norm = norm
