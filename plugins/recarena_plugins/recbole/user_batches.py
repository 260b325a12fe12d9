"""Batches of whole users, as an autoencoder takes them."""

from collections.abc import Sequence

import numpy as np

from recarena import Array
from recarena.nn import NeuralModel, row_batches

_MIN_STEPS = 8  # in an epoch


class UserBatches(NeuralModel):
    """An example is a user with all their items, and `batch_size` counts users."""

    def default_batch_size(self) -> int:
        """Users in a step when none is given: fewer on small data, which needs enough steps."""
        n_users = int(np.count_nonzero(self.train.positions == 0))
        default: int = self.Params.model_fields["batch_size"].default
        return min(default, n_users // _MIN_STEPS + 1)

    def batches(self) -> Sequence[Array]:
        """One epoch's batches, in which a user's first training row stands for the user."""
        first_rows = np.flatnonzero(self.train.positions == 0)
        batches = row_batches(len(first_rows), self.batch_size, self.rng)
        return [first_rows[batch] for batch in batches]
