"""Sequential networks, trained on one example for each prefix of a history, as in RecBole."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, CannotRun, Queries, Train
from recarena.nn import Length, row_batches
from recarena_plugins.recbole.bridge import HISTORY, LENGTH, RIGHT_ALIGNED_HISTORY, Batch, Data
from recarena_plugins.recbole.general import General

_PART_QUANTILES = (0.5, 0.75, 1)  # of the lengths in a batch, at which its parts end


class Sequential(General):
    """An example is a training row and the `max_length` items before it."""

    class Params(General.Params):
        max_length: Length = 20
        batch_size: PositiveInt = 512
        layer_rate: PositiveFloat = 0.3
        learning_rate: PositiveFloat = 1e-2

    epochs_per_million = 3

    def settings(self) -> dict[str, Any]:
        """RecBole's config keys, where they differ from its shipped values."""
        return super().settings() | {"MAX_ITEM_LIST_LENGTH": self.params.max_length}

    def build(self, train: Train) -> nn.Module:
        """RecBole's untrained network. Raises `CannotRun` if a selected feature is missing."""
        for name in self.settings().get("selected_features", ()):
            fields = Data(train, None).item_fields
            if name not in fields:
                raise CannotRun(f"selected_features names {name}; items have {', '.join(fields)}")
        return super().build(train)

    @property
    def is_pointwise(self) -> bool:
        """Whether the loss takes labelled pairs. Sequential networks leave `input_type` unset."""
        return hasattr(self.network, "LABEL_FIELD")

    def batches(self) -> Sequence[Array]:
        """One epoch's batches, of every row but each user's first."""
        rows = np.flatnonzero(self.train.positions > 0)
        if not len(rows):
            return []
        return [rows[batch] for batch in row_batches(len(rows), self.batch_size, self.rng)]

    def loss(self, batch: Array) -> Tensor:
        """The mean loss of a batch, taken in parts of like length where that spares padding.

        The batch itself stays mixed, since steps on histories of one length learn more slowly.
        """
        if not self.traits.ignores_padding:
            return self.loss_of_part(batch)
        lengths = self.train.positions[batch].clip(max=self.params.max_length)
        widths = np.unique(np.quantile(lengths, _PART_QUANTILES, method="higher"))
        part_of_row = np.searchsorted(widths, lengths)
        parts = [batch[part_of_row == number] for number in range(len(widths))]
        totals = [self.loss_of_part(part) * len(part) for part in parts]
        return torch.stack(totals).sum() / len(batch)

    def loss_of_part(self, rows: Array) -> Tensor:
        """The network's own mean loss of some rows."""
        return super().loss(rows)

    def inputs(self, queries: Queries, items: Array | None = None) -> Batch:
        """`General.inputs`, with the histories [B, width] and their lengths [B]."""
        lengths = queries.histories.lengths.clip(1, self.params.max_length)
        width = int(lengths.max()) if self.traits.ignores_padding else self.params.max_length
        histories = queries.histories.padded(width) + 1
        # Several networks divide by the length, so an empty history reads as the most popular item.
        histories[queries.histories.lengths == 0, 0] = self.train.item_counts.argmax() + 1
        rotation = (np.arange(width) + lengths[:, None]) % width

        fields = super().inputs(queries, items)
        fields[HISTORY] = self.tensor(histories)
        fields[LENGTH] = self.tensor(lengths)
        fields[RIGHT_ALIGNED_HISTORY] = self.tensor(np.take_along_axis(histories, rotation, 1))
        return fields
