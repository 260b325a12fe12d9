"""The two objectives of the window transformer."""

from typing import Annotated, Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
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
    Widths,
)
from recarena_plugins.inputs import absent_inputs, demographics, dense_attributes
from recarena_plugins.transformer_kmeans.network import WindowTransformer

_ANONYMOUS = (
    0.02  # the share of training rows that hide the user's id, so that new users can be served
)
_CONTESTED = 16  # one row in so many has its candidates put through the window


class TransformerKMeans(NextItemModel):
    class Params(NextItemModel.Params):
        objective: Literal["auto", "rating", "next_item"] = "auto"
        hidden_size: Size = 48
        window: Annotated[int, Field(ge=2, le=100)] = 4
        n_layers: Depth = 2
        n_heads: Count = 8
        head_size: Size = 4
        inner_size: Width = 256
        layers: Widths = (128, 128)
        dropout: Rate = 0.2
        negatives: Count = 7
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.6
        batch_size: PositiveInt = 1024
        weight_decay: NonNegativeFloat = 0.1

        adam_defaults = {"layer_rate": 0.15}

    epochs_per_million = 2
    cells_per_call = 2**12
    search = {
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.2, "step": 0.05},
        "weight_decay": {"low": 0.02, "high": 0.4, "log": True},
    }

    def settled_params(self) -> dict[str, Any]:
        settled = super().settled_params()
        if self.params.objective == "auto":
            settled["objective"] = "rating" if self.context.task == "rating" else "next_item"
        return settled

    def build(self, train: Train) -> nn.Module:
        self.objective = self.params.objective
        if self.context.task == "rating" and self.objective == "next_item":
            raise ValueError(
                "`objective: next_item` predicts no ratings; the rating task needs `rating`"
            )
        self.low, self.high = float(train.ratings.min()), float(train.ratings.max())
        self.mean, self.spread = float(train.ratings.mean()), float(train.ratings.std()) or 1.0
        self.sampler = NegativeSampler(train)
        self.run_length = 1 if self.objective == "rating" else self.run_length
        genres = dense_attributes(train.item_features.named("genres"), self.context)
        return WindowTransformer(train, genres, self.params)

    def can_personalise(self, queries: Queries) -> Array:
        """A user from outside the dataset may ask by a profile alone, as in `bench recommend`."""
        has_profile = np.zeros(len(queries), bool)
        for feature in demographics(queries.user_features).columns.values():
            has_profile |= feature.is_given()
        asks_by_profile = has_profile & (queries.users == NEW_USER)
        return np.asarray(super().can_personalise(queries) | asks_by_profile)

    def item_table(self) -> Tensor:
        return self.network.outputs()  # type: ignore[no-any-return]

    def item_vectors(self) -> Array:
        return self.network.movie.weight[1:].numpy(force=True)  # type: ignore[no-any-return]

    def states(self, queries: Queries, candidates: Tensor) -> Tensor:
        network, n_past = self.network, self.params.window - 1
        users = self.known(queries.users)
        if network.training:
            users = users * self.tensor(self.rng.random(len(users)) >= _ANONYMOUS)
        user = torch.cat(
            [network.user(users), *network.profile(demographics(queries.user_features))], 1
        )
        past = self.tensor(queries.histories.padded(n_past, left=True) + 1)
        ratings = (
            self.tensor(queries.ratings.padded(n_past, self.mean, left=True)) - self.mean
        ) / self.spread
        return network(past, ratings, user, candidates)  # type: ignore[no-any-return]

    def state(self, queries: Queries) -> Tensor:
        """With the candidate's slot blank, one pass serves a softmax over hundreds of movies."""
        return self.states(queries, self.tensor(np.zeros((len(queries), 1), np.int64)))[:, 0]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        states = self.states(queries, items + 1).float()
        logits = (states * F.embedding(items, self.item_table())).sum(2)
        if self.objective == "next_item":
            return logits
        return self.low + (self.high - self.low) * torch.sigmoid(logits + states[..., 0])

    def predict_all(self, queries: Queries) -> None:
        return None  # every candidate goes through the window

    def negatives(self, rows: Array) -> Array:
        """Items that compete with the targets of training rows [B], as [B, negatives]."""
        train, count = self.train, self.params.negatives
        if self.params.skip_seen:
            return self.sampler.draw(train.users[rows], count, self.rng)
        # Were seen items never negatives, being in the window would alone mark the target.
        steps = self.rng.integers(1, max(train.n_items, 2), size=(len(rows), count))
        return np.asarray((train.items[rows, None] + steps) % train.n_items)

    def loss(self, batch: Array) -> Tensor:
        train, rows = self.train, batch[batch >= 0]
        if self.objective == "rating":
            predicted = self.predict(train.before(rows), self.tensor(train.items[rows, None]))[:, 0]
            return F.mse_loss(predicted, self.tensor(train.ratings[rows]))
        rows = self.rng.choice(rows, -(-batch.size // _CONTESTED))
        negatives = self.negatives(rows)
        logits = self.predict(
            train.before(rows), self.tensor(np.hstack([train.items[rows, None], negatives]))
        )
        return super().loss(batch) - logits.log_softmax(1)[:, 0].mean() / 2

    def remarks(self, queries: Queries) -> list[str]:
        return absent_inputs(self.train)
