"""The rating head of MBT4R."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from recarena import Array, Queries, Train
from recarena_plugins.inputs import mean_ratings
from recarena_plugins.mbt4r.network import MetaTransformer

_PRIOR = 5  # added to counts of ratings, which steadies a summary of few


class RatingHead:
    """Turns states into ratings, with the weights that `MetaTransformer` holds for it.

    rating = mean + user's bias + item's bias + state's bias + (state's factors + taste) . item

    A window holds few of a user's ratings, so the user's bias and taste summarise all that are
    shown, as in SVD++ (Koren, 2008). With r = rating - its item's mean, over n ratings:

        user's bias = sum(r) / (n + 5)
        taste = sum(r * that item's taste vector) / sqrt(n + 5)
    """

    def __init__(self, train: Train, network: MetaTransformer) -> None:
        self.network = network
        self.mean = float(train.ratings.mean())
        self.item_means = mean_ratings(train.items, train.ratings, train.n_items, _PRIOR)

    def ratings(
        self, states: Tensor, table: Tensor, items: Tensor, known: Queries, shown: Array
    ) -> Tensor:
        """Predict ratings.

        Args:
            states: The encoder's states at the positions to rate, [B, M, D].
            table: The items' vectors, [n_items, D].
            items: The item at each of those positions, [B, M].
            known: All the rows of the B users.
            shown: A boolean for each of those rows in turn: whether its rating may be read.

        Returns:
            Ratings [B, M].
        """
        network = self.network
        user_biases, tastes = self._summary(known, shown, table.device)
        outputs: Tensor = network.rating_head(states).float()  # [B, M, 1 + D]
        factors = outputs[..., 1:] + network.dropout(tastes)[:, None]
        products: Tensor = (factors * F.embedding(items, table)).sum(2)
        item_biases: Tensor = network.item_bias(items)[..., 0]
        return self.mean + user_biases[:, None] + item_biases + outputs[..., 0] + products

    def _summary(self, known: Queries, shown: Array, device: torch.device) -> tuple[Tensor, Tensor]:
        """Each user's bias [B] and taste [B, D]."""
        owners, items = known.histories.flat()
        ratings = known.ratings.values
        residuals = (ratings - self.item_means[items]) * shown
        counts = np.bincount(owners, shown, len(known)) + _PRIOR
        biases = np.bincount(owners, residuals, len(known)) / counts
        weights = residuals / np.sqrt(counts)[owners]
        starts = np.cumsum(known.histories.lengths) - known.histories.lengths
        tastes = F.embedding_bag(
            torch.tensor(items, device=device),
            self.network.taste.weight,
            torch.tensor(starts, device=device),
            mode="sum",
            per_sample_weights=torch.tensor(weights.astype(np.float32), device=device),
        )
        return torch.tensor(biases.astype(np.float32), device=device), tastes
