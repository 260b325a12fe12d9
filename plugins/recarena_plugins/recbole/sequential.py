"""Sequential networks, trained on one example for each prefix of a history, as in RecBole."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn

from recarena import Array, CannotRun, Queries, Train
from recarena.nn import Length, row_batches
from recarena_plugins.recbole.bridge import (
    HISTORY,
    LENGTH,
    MASKED_HISTORY,
    MASKED_ITEMS,
    MASKED_NEGATIVES,
    MASKED_POSITIONS,
    RIGHT_ALIGNED_HISTORY,
    Batch,
    Data,
)
from recarena_plugins.recbole.general import General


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

    def inputs(self, queries: Queries, items: Array | None = None) -> Batch:
        """`General.inputs`, with the histories [B, max_length] and their lengths [B]."""
        width = self.params.max_length
        histories = queries.histories.padded(width) + 1
        lengths = queries.histories.lengths.clip(1, width)
        # Several networks divide by the length, so an empty history reads as the most popular item.
        histories[queries.histories.lengths == 0, 0] = self.train.item_counts.argmax() + 1
        rotation = (np.arange(width) + lengths[:, None]) % width

        fields = super().inputs(queries, items)
        fields[HISTORY] = self.tensor(histories)
        fields[LENGTH] = self.tensor(lengths)
        fields[RIGHT_ALIGNED_HISTORY] = self.tensor(np.take_along_axis(histories, rotation, 1))
        return fields


class Masked(Sequential):
    """BERT4Rec: an example is a window that ends in a training row, with some items masked."""

    class Params(Sequential.Params):
        max_length: Annotated[int, Field(ge=2)] = 20  # the last position is the target's

    def inputs(self, queries: Queries, items: Array | None = None) -> Batch:
        """The fields for scoring, in which each history follows one padding id.

        To make room for the mask, RecBole drops a history's first id however short the history is.
        """
        latest = queries.histories.tail(self.params.max_length - 1)
        histories = latest.padded(self.params.max_length - 1) + 1
        fields = super().inputs(queries, items)
        fields[HISTORY] = self.tensor(np.pad(histories, [(0, 0), (1, 0)]))
        fields[LENGTH] = self.tensor(latest.lengths + 1)
        return fields

    def examples(self, rows: Array) -> Batch:
        """Masked windows [B, max_length], and each mask's position, item and negative [B, M]."""
        train = self.train
        users = train.users[rows]
        prefixes = train.by_user.histories[users].head(train.positions[rows] + 1)
        windows = prefixes.tail(self.params.max_length)
        ids = windows.padded(self.params.max_length) + 1

        positions = self._draw_positions(windows.lengths)
        is_used = positions > 0
        originals = np.take_along_axis(ids, positions, axis=1)
        masks = np.where(is_used, self.network.mask_token, originals)
        np.put_along_axis(ids, positions, masks, axis=1)
        negatives = self.sampler.draw(users, positions.shape[1], self.rng)
        return {
            MASKED_HISTORY: self.tensor(ids),
            MASKED_POSITIONS: self.tensor(positions),
            MASKED_ITEMS: self.tensor(originals * is_used),
            MASKED_NEGATIVES: self.tensor(negatives + 1),
        }

    def _draw_positions(self, lengths: Array) -> Array:
        """The positions to mask in windows of these lengths: [B] -> [B, M], padded with 0.

        A window's last position is always among them. Its first never is, since RecBole's loss
        reads position 0 as padding; so every window shows at least one item.
        """
        counts = np.rint(self.params.mask_ratio * lengths).astype(np.int64).clip(1, lengths - 1)
        masks_only_last = self.rng.random(len(lengths)) < self.params.ft_ratio
        counts[masks_only_last] = 1

        columns = np.arange(self.params.max_length)
        sort_keys = self.rng.random((len(lengths), len(columns)))
        sort_keys[(columns == 0) | (columns >= lengths[:, None])] = np.inf
        sort_keys[columns == lengths[:, None] - 1] = -np.inf
        positions = np.argsort(sort_keys, axis=1)
        positions[columns >= counts[:, None]] = 0
        return positions[:, : counts.max()]
