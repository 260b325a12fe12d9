"""Many small ridge regressions, each on a few columns of one sparse design."""

import numpy as np
from scipy.sparse import csr_array

from recarena import Array
from recarena_plugins.kernels.compiling import ROWS, VECTOR, Rows, for_all_rows, kernel, rows_of

_TOLERANCE = 0.03  # a regression is solved when a sweep moves it by this share of the first one
_MOST_SWEEPS = 30


def regress(
    design: csr_array, targets: csr_array, allowed: csr_array, penalties: Array, threads: int = 1
) -> csr_array:
    """For each column y of `targets`, the weights w that minimise |y - Xw|^2 + sum(penalties w^2).

    Args:
        design: X, [examples, inputs].
        targets: [examples, outputs].
        allowed: [outputs, inputs]. An output has weights only where its row has entries.
        penalties: Above 0, [inputs].
        threads: How many may work.

    Returns:
        The weights, [inputs, outputs].
    """
    weights = allowed.astype(np.float32)  # a copy
    weights.data[:] = 0
    curvatures = design.power(2).sum(axis=0) + penalties
    for_all_rows(
        _coordinate_descent,
        weights.shape[0],
        threads,
        rows_of(csr_array(design.T)),
        rows_of(csr_array(targets.T)),
        design.shape[0],
        penalties.astype(np.float32),
        curvatures.astype(np.float32),
        rows_of(weights),
    )
    return csr_array(weights.T)


@kernel("int64", "int64", ROWS, ROWS, "int64", VECTOR, VECTOR, ROWS)
def _coordinate_descent(
    start: int,
    stop: int,
    inputs: Rows,
    outputs: Rows,
    n_examples: int,
    penalties: Array,
    curvatures: Array,
    weights: Rows,
) -> None:
    """Set each weight in turn to its best value, given the others."""
    input_starts, input_examples, input_values = inputs
    output_starts, output_examples, output_values = outputs
    weight_starts, weight_inputs, weight_values = weights
    errors = np.zeros(n_examples, np.float32)  # y - Xw
    for output in range(start, stop):
        errors[:] = 0
        for entry in range(output_starts[output], output_starts[output + 1]):
            errors[output_examples[entry]] = output_values[entry]
        first_move = np.float32(0)
        for sweep in range(_MOST_SWEEPS):
            move = np.float32(0)
            for place in range(weight_starts[output], weight_starts[output + 1]):
                column = weight_inputs[place]
                slope = -penalties[column] * weight_values[place]
                for entry in range(input_starts[column], input_starts[column + 1]):
                    slope += input_values[entry] * errors[input_examples[entry]]
                change = slope / curvatures[column]
                for entry in range(input_starts[column], input_starts[column + 1]):
                    errors[input_examples[entry]] -= change * input_values[entry]
                weight_values[place] += change
                move += change * slope
            if sweep == 0:
                first_move = move
            if move <= _TOLERANCE**2 * first_move:
                break
