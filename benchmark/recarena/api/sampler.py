"""The contract of a sampler of negatives."""

from typing import Annotated

import numpy as np
from pydantic import Field

from recarena.api.arrays import Array
from recarena.api.component import Component
from recarena.api.inputs import Queries, Train

MOST_NEGATIVES = 10_000


class Sampler(Component):
    """Says how likely each item is to be a negative. Write either method, or both.

    The harness draws `size` distinct items for each case, from outside its targets and its masked
    items. A sampler is never shown a target, so its negatives cannot give one away.
    """

    class Params(Component.Params):
        size: Annotated[int, Field(ge=1, le=MOST_NEGATIVES)] = 100

    def item_weights(self, train: Train) -> Array:
        """Weigh the items for all queries alike.

        Args:
            train: The training rows, without those of validation.

        Returns:
            Weights of 0 or more, [n_items]. An item's chance is in proportion to its weight.
        """
        return np.ones(train.n_items, np.int64)

    def query_weights(self, train: Train, queries: Queries) -> Array | None:
        """Weigh the items for each query. This costs as much as ranking every item.

        Args:
            train: The training rows, without those of validation.
            queries: A batch of B users, with their histories.

        Returns:
            Factors of 0 or more for the item weights, [B, n_items], or None to leave them.
        """
        return None

    def describe(self) -> str:
        """Word the draw for the board.

        Returns:
            The end of the sentence "Targets are ranked among 100 unseen items ...".
        """
        return f"drawn by {type(self).__name__}"
