"""Ridge regression with a sparse design X and a weight for each pair of items."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from recarena import Array, Context
from recarena_plugins.baselines.scaling import scaled
from recarena_plugins.kernels.compiling import for_all_rows
from recarena_plugins.kernels.nearest import nearest_others
from recarena_plugins.kernels.products import product, sparse_rows
from recarena_plugins.kernels.regressions import regress

MOST_DENSE_ITEMS = 2**14  # whose matrix takes 1 GB, and a minute to invert

_BLOCK = 32  # items that are worked on together, to stay in cache
_TOLERANCE = 0.03  # the share of its first residual at which an item counts as solved
_MOST_STEPS = 200
_MOST_FLOAT32_CONDITION = 1e5  # past this, float32 would keep under two digits


def inverse(design: csr_array, l2: float, threads: int) -> Array:
    """The inverse of X'X + l2 I, by Cholesky. It takes n^3 operations for n columns."""
    matrix = product(csr_array(design.T), design, threads)
    factorise, invert = lapack.spotrf, lapack.spotri
    if matrix.sum(axis=1).max() / l2 > _MOST_FLOAT32_CONDITION:
        matrix = matrix.astype(np.float64)
        factorise, invert = lapack.dpotrf, lapack.dpotri
    matrix[np.diag_indices_from(matrix)] += l2
    # LAPACK works in place on the transpose, and fills in only one triangle.
    factor, _ = factorise(matrix.T, overwrite_a=True)
    triangle, _ = invert(factor, overwrite_c=True)
    lower = triangle.T
    for start in range(0, len(lower), _BLOCK):
        stop = start + _BLOCK
        lower[start:stop, stop:] = lower[stop:, start:stop].T
        corner = lower[start:stop, start:stop]
        corner += np.tril(corner, -1).T
    return np.asarray(lower, np.float32)


def solver(design: csr_array, l2: float, threads: int) -> Callable[[csr_array], Array]:
    """A function from sparse rows s, [B, n], to the rows w with (X'X + l2 I) w = s."""
    if design.shape[1] <= MOST_DENSE_ITEMS:
        inverted = inverse(design, l2, threads)
        return lambda sides: np.asarray(sides @ inverted)
    diagonal = (design.power(2).sum(axis=0) + l2).astype(np.float32)
    return partial(_conjugate_gradients, design, csr_array(design.T), l2, diagonal[:, None])


def _conjugate_gradients(
    design: csr_array, transposed: csr_array, l2: float, diagonal: Array, sides: csr_array
) -> Array:
    """It never holds X'X, whose `diagonal` [n, 1] is the preconditioner."""
    residual = sides.T.toarray(order="C")  # [n, B], as are the others
    solution = np.zeros_like(residual)
    direction = residual / diagonal
    norms = first_norms = _dots(residual, direction)
    for _ in range(_MOST_STEPS):
        if (norms <= _TOLERANCE**2 * first_norms).all():
            break
        image = transposed @ (design @ direction)
        image += np.float32(l2) * direction
        lengths = norms / _dots(direction, image).clip(1e-30)
        solution += lengths * direction
        residual -= lengths * image
        scaled = residual / diagonal
        former_norms, norms = norms, _dots(residual, scaled)
        direction *= norms / former_norms.clip(1e-30)
        direction += scaled
    return np.ascontiguousarray(solution.T)


def _dots(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("nc,nc->c", left, right))


def strongest(
    weights_of: Callable[[Array], Array], n_items: int, count: int, threads: int
) -> csr_array:
    """A sparse matrix [n_items, n_items], of the weights in each row that are furthest from 0.

    Args:
        weights_of: A function from a few items, [B], to their whole rows, [B, n_items].
        n_items: The size of the catalogue.
        count: How many weights each row keeps.
        threads: How many may work.
    """
    count = min(count, n_items)
    columns = np.empty((n_items, count), np.int32)
    values = np.empty((n_items, count), np.float32)

    def fill(first_block: int, stop: int) -> None:
        for block in range(first_block, stop):
            items = np.arange(block * _BLOCK, min((block + 1) * _BLOCK, n_items))
            weights = weights_of(items)
            columns[items] = np.argpartition(-np.abs(weights), count - 1)[:, :count]
            values[items] = np.take_along_axis(weights, columns[items], 1)

    for_all_rows(fill, math.ceil(n_items / _BLOCK), threads)
    return sparse_rows(columns, values, n_items)


def on_neighbours(
    design: csr_array, targets: csr_array, penalties: Array, count: int, context: Context
) -> csr_array:
    """Regress each item's targets on only the `count` other items that go with them most.

    Args:
        design: [examples, n_items].
        targets: [examples, n_items].
        penalties: On the squared weights from each item, [n_items].
        count: How many weights each scored item has.
        context: For the threads and the memory.

    Returns:
        Sparse weights, [the design's item, the scored item].
    """
    n_items = design.shape[1]
    context.reserve(40 * n_items * min(count, n_items), "The table of item neighbours")
    # This orders the neighbours by how much of the loss each would remove alone.
    even = scaled(design, columns=(design.power(2).sum(axis=0) + penalties) ** -0.5)
    neighbours = nearest_others(csr_array(targets.T), even, count, context.threads)
    return regress(design, targets, neighbours, penalties, context.threads)


def on_all_others(
    design: csr_array, targets: csr_array, penalties: Array, count: int, context: Context
) -> csr_array:
    """As `on_neighbours`, but it regresses on all other items, and keeps the strongest weights."""
    n_items = design.shape[1]
    context.reserve(20 * n_items**2, f"A matrix of {n_items:,} by {n_items:,} items")
    scales = (penalties**-0.5).astype(np.float32)
    even = scaled(design, columns=scales)  # for which every penalty is 1
    inverted = inverse(even, 1, context.threads)
    weights = product(csr_array(targets.T), even, context.threads) @ inverted  # [scored, design's]
    # A Lagrange multiplier holds each item's weight on itself at 0.
    inverted *= (weights.diagonal() / inverted.diagonal())[:, None]
    weights -= inverted
    np.fill_diagonal(weights, 0)
    kept = strongest(lambda scored: weights[scored] * scales, n_items, count, context.threads)
    return csr_array(kept.T)
