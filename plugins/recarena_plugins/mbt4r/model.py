"""Masked-item training, and the rating head."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from recarena import NEW_USER, Array, Queries, Train
from recarena.nn import (
    Count,
    Depth,
    NegativeSampler,
    NextItemModel,
    OptimizerName,
    Rate,
    Size,
    Width,
    filled,
    window_batches,
)
from recarena_plugins.inputs import absent_inputs, demographics, mean_ratings
from recarena_plugins.mbt4r.metadata import item_fields
from recarena_plugins.mbt4r.network import MetaTransformer
from recarena_plugins.mbt4r.windows import WindowMaker, around

_GROUP = 256  # windows in one pass of scoring


class MBT4R(NextItemModel):
    class Params(NextItemModel.Params):
        hidden_size: Size = 64
        inner_size: Width = 128
        n_layers: Depth = 2
        n_heads: Count = 2
        max_length: Annotated[int, Field(ge=2, le=1024)] = 24
        mask_rate: Annotated[float, Field(gt=0, lt=1)] = 0.3
        dropout: Rate = 0.1
        text_encoder: str = "none"  # or a sentence-transformers model
        item_loss: NonNegativeFloat = 0.01  # the weight of the masked-item loss in the rating task
        later_rows: bool = (
            True  # in the rating task, also read the user's training rows after the target
        )
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.6
        batch_size: PositiveInt = 1536
        weight_decay: NonNegativeFloat = 0.01

        adam_defaults = {"layer_rate": 0.1}

        @model_validator(mode="after")
        def _heads_divide(self) -> Self:
            if self.hidden_size % self.n_heads:
                raise ValueError("hidden_size must be a multiple of n_heads")
            return self

    search = {
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.3, "step": 0.05},
        "weight_decay": {"low": 0.01, "high": 0.3, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        self.rates, self.windows = self.context.task == "rating", WindowMaker(train)
        self.mean, self.item_means = (
            float(train.ratings.mean()),
            mean_ratings(train.items, train.ratings, train.n_items, 5),
        )
        self.trained_pairs = NegativeSampler(train)
        fields = item_fields(train, self.context, self.params.text_encoder)
        return MetaTransformer(train, fields, len(self.windows.levels), self.params)

    def optimizer(self) -> torch.optim.Optimizer:
        optimizer = super().optimizer()
        if self.rates:  # ratings are far noisier targets than items
            optimizer.param_groups[0]["lr"] /= 4
        return optimizer

    def item_table(self) -> Tensor:
        return self.network.items()  # type: ignore[no-any-return]

    def batches(self) -> Sequence[Array]:
        return window_batches(self.train, self.params.max_length, self.batch_size, self.rng)

    def states(self, table: Tensor, rows: Queries, asked: Array, n_masked: int) -> Tensor:
        """Hide the `asked` positions [B, M], the first `n_masked` with their item too, and encode."""
        width = max(int(rows.histories.lengths.max()), int(asked.max()) + 1)
        hidden = np.zeros((2, len(rows), width), bool)
        np.put_along_axis(hidden[0], asked[:, :n_masked], True, axis=1)
        np.put_along_axis(hidden[1], asked[:, n_masked:], True, axis=1)
        window = {
            name: self.tensor(part)
            for name, part in vars(self.windows.make(rows, width, *hidden)).items()
        }
        users = self.network.profile(demographics(rows.user_features))
        return self.network(table, window, users, self.tensor(asked))  # type: ignore[no-any-return]

    def loss(self, batch: Array) -> Tensor:
        train, table, lengths = self.train, self.item_table(), (batch >= 0).sum(axis=1)
        order = self.rng.random(batch.shape) + 2 * (batch < 0)
        if (
            not self.rates
        ):  # as in a test, the last position is asked; and neighbours seldom both are
            order += (np.arange(batch.shape[1]) + self.rng.integers(2, size=(len(batch), 1))) % 2
            order[np.arange(len(batch)), lengths - 1] = -1
        asked = np.argsort(order, axis=1)[
            :, : max(1, round(self.params.mask_rate * batch.shape[1]))
        ]
        targets = np.take_along_axis(batch, asked, axis=1)
        n_masked = min(1, asked.shape[1] - 1) if self.rates else asked.shape[1]
        windows = (
            train.by_user.take(train.users[batch[:, 0]])
            .head(train.positions[batch[:, 0]] + lengths)
            .tail(lengths)
        )
        states = self.states(table, windows, asked, n_masked)
        item_loss = (
            self._item_loss(states[:, :n_masked], targets[:, :n_masked], table)
            if n_masked
            else torch.zeros(())
        )
        if not self.rates:
            return item_loss
        whole = train.by_user.take(windows.users)
        shown = np.ones(whole.histories.lengths.sum(), bool)
        starts = np.cumsum(whole.histories.lengths) - whole.histories.lengths
        shown[(starts[:, None] + train.positions[targets])[targets >= 0]] = False
        targets = targets[:, n_masked:]
        predicted = self._ratings(states[:, n_masked:], table, train.items[targets], whole, shown)
        errors = (predicted - self.tensor(train.ratings[targets]))[self.tensor(targets >= 0)]
        return errors.square().mean() + self.params.item_loss * item_loss  # type: ignore[no-any-return]

    def _item_loss(self, states: Tensor, targets: Array, table: Tensor) -> Tensor:
        places = filled(targets)
        states = states.flatten(0, 1).index_select(0, self.tensor(places))
        return self.next_item_loss(states, targets.ravel()[places], table)

    def _ratings(
        self, states: Tensor, table: Tensor, items: Array, known: Queries, shown: Array
    ) -> Tensor:
        """The rating head. Beside the window it reads a summary of all the user's shown ratings."""
        network, (rows, rated) = self.network, known.histories.flat()
        residuals = (known.ratings.flat()[1] - self.item_means[rated]) * shown
        counts = np.bincount(rows, shown, len(known))
        weights = self.tensor(residuals / np.sqrt(counts + 5)[rows]).float()
        starts = self.tensor(np.cumsum(known.histories.lengths) - known.histories.lengths)
        taste = F.embedding_bag(
            self.tensor(rated), network.taste.weight, starts, mode="sum", per_sample_weights=weights
        )
        leniency = self.tensor(np.bincount(rows, residuals, len(known)) / (counts + 5)).float()
        head, targets = network.rating_head(states).float(), self.tensor(items)
        match = (
            (head[..., 1:] + network.dropout(taste)[:, None]) * F.embedding(targets, table)
        ).sum(2)
        return (  # type: ignore[no-any-return]
            self.mean
            + leniency[:, None]
            + network.item_bias(targets)[..., 0]
            + head[..., 0]
            + match
        )

    def state(self, queries: Queries) -> Tensor:
        rows = around(queries.tail(self.params.max_length - 1), np.zeros(len(queries), np.int64))
        return self.states(self.item_table(), rows, rows.histories.lengths[:, None] - 1, 1)[:, 0]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        if not self.rates:
            return super().predict(queries, items)
        table, targets = self.item_table(), items.numpy(force=True).ravel()
        owners, later = (
            np.repeat(np.arange(len(queries)), items.shape[1]),
            self._later_rows(queries),
        )
        groups = np.array_split(np.arange(len(targets)), -(-len(targets) // _GROUP))
        ratings = [
            self._rate(table, queries.take(owners[g]), targets[g], later.take(owners[g]))
            for g in groups
        ]
        return torch.cat(ratings).view(items.shape)

    def predict_all(self, queries: Queries) -> Tensor | None:
        return None if self.rates else super().predict_all(queries)

    def _later_rows(self, queries: Queries) -> Queries:
        """Each user's training rows that are not in the history. Only a random split has any."""
        rows, items = queries.histories.flat()
        in_history = np.bincount(
            rows[self.trained_pairs.has_seen(queries.users[rows].clip(0), items)],
            minlength=len(queries),
        )
        trained = self.train.by_user.take(queries.users)
        wanted = (queries.users != NEW_USER) & self.params.later_rows
        return trained.tail((trained.histories.lengths - in_history).clip(0) * wanted)

    def _rate(self, table: Tensor, before: Queries, items: Array, after: Queries) -> Tensor:
        room = self.params.max_length - 1
        n_after = np.minimum(
            after.histories.lengths, np.maximum(room // 2, room - before.histories.lengths)
        )
        near = before.tail(room - n_after)
        states = self.states(
            table, around(near, items, after.head(n_after)), near.histories.lengths[:, None], 0
        )
        whole = around(before, items, after)
        shown = whole.histories.places()[1] != np.repeat(
            before.histories.lengths, whole.histories.lengths
        )
        return self._ratings(states, table, items[:, None], whole, shown)[:, 0]

    def remarks(self, queries: Queries) -> list[str]:
        return absent_inputs(self.train)
