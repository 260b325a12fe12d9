"""MBT4R's training and scoring: which positions of a window are hidden, and what is asked."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import NEW_USER, Array, Queries, Train
from recarena.nn import (
    NegativeSampler,
    NextItemModel,
    OptimizerName,
    Rate,
    Width,
    unpadded_indices,
    window_batches,
)
from recarena_plugins.inputs import absent_inputs, demographics
from recarena_plugins.mbt4r.metadata import item_fields
from recarena_plugins.mbt4r.network import MetaTransformer
from recarena_plugins.mbt4r.rating import RatingHead
from recarena_plugins.mbt4r.windows import WindowMaker, around
from recarena_plugins.params import EncoderParams

_WINDOWS_PER_PASS = 256  # in scoring


class MBT4R(NextItemModel):
    """A bidirectional transformer that names masked items, and rates items whose rating is hidden.

    From "A transformer-based architecture for collaborative filtering modeling in personalized
    recommender systems".
    """

    network: MetaTransformer

    class Params(EncoderParams, NextItemModel.Params):
        inner_size: Width = 128
        max_length: Annotated[int, Field(ge=2, le=1024)] = 24
        mask_rate: Annotated[float, Field(gt=0, lt=1)] = 0.3
        dropout: Rate = 0.1
        text_encoder: str = "none"  # or a sentence-transformers model
        item_loss: NonNegativeFloat = 0.01  # the weight of the masked-item loss in the rating task
        # In the rating task, also read the user's training rows after the target.
        later_rows: bool = True
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.6
        batch_size: PositiveInt = 1536
        weight_decay: NonNegativeFloat = 0.01

        adam_defaults = {"layer_rate": 0.1}

    search = {
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.3, "step": 0.05},
        "weight_decay": {"low": 0.01, "high": 0.3, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        self.is_rating_task = self.context.task == "rating"
        self.window_maker = WindowMaker(train)
        self.trained_pairs = NegativeSampler(train)
        fields = item_fields(train, self.context, self.params.text_encoder)
        network = MetaTransformer(train, fields, len(self.window_maker.levels), self.params)
        self.head = RatingHead(train, network)
        return network

    def optimizer(self) -> torch.optim.Optimizer:
        optimizer = super().optimizer()
        if self.is_rating_task:  # ratings are far noisier targets, so embeddings learn slower
            optimizer.param_groups[0]["lr"] /= 4
        return optimizer

    def item_table(self) -> Tensor:
        return self.network.items()

    def batches(self) -> Sequence[Array]:
        return window_batches(self.train, self.params.max_length, self.batch_size, self.rng)

    def states(self, table: Tensor, windows: Queries, asked: Array, n_masked: int) -> Tensor:
        """Encode windows with some positions hidden.

        Args:
            table: `item_table()`.
            windows: The rows of B windows.
            asked: Positions [B, M], which hide their rating and time.
            n_masked: How many of them, from the first column, hide their item too.

        Returns:
            The states at the asked positions, [B, M, D].
        """
        width = max(int(windows.histories.lengths.max()), int(asked.max()) + 1)
        masked = np.zeros((len(windows), width), bool)
        unrated = np.zeros_like(masked)
        np.put_along_axis(masked, asked[:, :n_masked], True, axis=1)
        np.put_along_axis(unrated, asked[:, n_masked:], True, axis=1)
        window = self.window_maker.make(windows, width, masked, unrated)
        tensors = {name: self.tensor(array) for name, array in vars(window).items()}
        profile = self.network.profile(demographics(windows.user_features))
        states: Tensor = self.network(table, tensors, profile, self.tensor(asked))
        return states

    def loss(self, batch: Array) -> Tensor:
        table = self.item_table()
        windows = self._windows_of(batch)
        asked = self._draw_asked(batch)  # [B, M]
        targets = np.take_along_axis(batch, asked, axis=1)  # training rows, or -1 for padding
        if not self.is_rating_task:
            states = self.states(table, windows, asked, n_masked=asked.shape[1])
            return self._item_loss(states, targets, table)

        # One position is masked, if that leaves any to be rated.
        if asked.shape[1] == 1:
            states = self.states(table, windows, asked, n_masked=0)
            return self._rating_loss(states, targets, targets, windows.users, table)
        states = self.states(table, windows, asked, n_masked=1)
        item_loss = self._item_loss(states[:, :1], targets[:, :1], table)
        rating_loss = self._rating_loss(
            states[:, 1:], targets[:, 1:], targets, windows.users, table
        )
        item_weight: float = self.params.item_loss
        return rating_loss + item_weight * item_loss

    def _windows_of(self, batch: Array) -> Queries:
        """The items, ratings and times of a batch of windows of row numbers."""
        first_rows = batch[:, 0]
        lengths = (batch >= 0).sum(axis=1)
        histories = self.train.by_user.take(self.train.users[first_rows])
        return histories.head(self.train.positions[first_rows] + lengths).tail(lengths)

    def _draw_asked(self, batch: Array) -> Array:
        """A random `mask_rate` of each window's positions, [B, M]: those with the lowest keys."""
        n_windows, width = batch.shape
        keys = self.rng.random(batch.shape) + 2 * (batch < 0)  # padding comes last
        if not self.is_rating_task:
            # Either the odd or the even positions come first, so neighbours are seldom both asked.
            parities = self.rng.integers(2, size=(n_windows, 1))
            keys += (np.arange(width) + parities) % 2
            # The last position is always asked, as it is in a test.
            last_positions = (batch >= 0).sum(axis=1) - 1
            keys[np.arange(n_windows), last_positions] = -1
        n_asked = max(1, round(self.params.mask_rate * width))
        return np.argsort(keys, axis=1)[:, :n_asked]

    def _item_loss(self, states: Tensor, targets: Array, table: Tensor) -> Tensor:
        """The softmax loss of the items of rows [B, M], given their states [B, M, D]."""
        cells = unpadded_indices(targets)
        states = states.flatten(0, 1).index_select(0, self.tensor(cells))
        return self.next_item_loss(states, targets.ravel()[cells], table)

    def _rating_loss(
        self, states: Tensor, targets: Array, hidden: Array, users: Array, table: Tensor
    ) -> Tensor:
        """The squared error of the ratings of rows [B, M]. The head may not read rows `hidden`."""
        train = self.train
        known = train.by_user.take(users)
        lengths = known.histories.lengths
        starts = np.cumsum(lengths) - lengths
        hidden_cells = starts[:, None] + train.positions[hidden]
        shown = np.ones(lengths.sum(), bool)
        shown[hidden_cells[hidden >= 0]] = False
        items = self.tensor(train.items[targets])
        predicted = self.head.ratings(states, table, items, known, shown)
        errors = predicted - self.tensor(train.ratings[targets])
        return errors[self.tensor(targets >= 0)].square().mean()

    def state(self, queries: Queries) -> Tensor:
        """The state of a masked position after the history, [B, D]."""
        any_items = np.zeros(len(queries), np.int64)  # the mask replaces them
        windows = around(queries.tail(self.params.max_length - 1), any_items)
        asked = windows.histories.lengths[:, None] - 1
        return self.states(self.item_table(), windows, asked, n_masked=1)[:, 0]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        if not self.is_rating_task:
            return super().predict(queries, items)
        # Each pair of a query and an item has a window of its own.
        table = self.item_table()
        later = self._later_rows(queries)
        pair_items = items.numpy(force=True).ravel()
        pair_queries = np.repeat(np.arange(len(queries)), items.shape[1])
        n_passes = math.ceil(len(pair_items) / _WINDOWS_PER_PASS)
        ratings = []
        for pairs in np.array_split(np.arange(len(pair_items)), n_passes):
            rows = pair_queries[pairs]
            ratings.append(
                self._rate(table, queries.take(rows), pair_items[pairs], later.take(rows))
            )
        return torch.cat(ratings).view(items.shape)

    def predict_all(self, queries: Queries) -> Tensor | None:
        return None if self.is_rating_task else super().predict_all(queries)

    def _later_rows(self, queries: Queries) -> Queries:
        """Each user's training rows that are not in the history. Only a random split has any."""
        owners, items = queries.histories.flat()
        is_trained = self.trained_pairs.has_seen(queries.users[owners].clip(0), items)
        n_in_history = np.bincount(owners[is_trained], minlength=len(queries))
        trained = self.train.by_user.take(queries.users)
        n_later = (trained.histories.lengths - n_in_history).clip(0)
        is_wanted = (queries.users != NEW_USER) & self.params.later_rows
        return trained.tail(np.where(is_wanted, n_later, 0))

    def _rate(self, table: Tensor, before: Queries, items: Array, after: Queries) -> Tensor:
        """The ratings [B] of items [B], each placed between its rows `before` and `after`."""
        # Later rows get half of the window, and whatever the earlier ones leave of theirs.
        room = self.params.max_length - 1
        room_after = np.maximum(room // 2, room - before.histories.lengths)
        n_after = np.minimum(after.histories.lengths, room_after)
        recent = before.tail(room - n_after)
        windows = around(recent, items, after.head(n_after))
        states = self.states(table, windows, recent.histories.lengths[:, None], n_masked=0)

        known = around(before, items, after)
        owners, positions = known.histories.places()
        shown = positions != before.histories.lengths[owners]  # all but the new row
        return self.head.ratings(states, table, self.tensor(items[:, None]), known, shown)[:, 0]

    def remarks(self, queries: Queries) -> list[str]:
        return absent_inputs(self.train)
