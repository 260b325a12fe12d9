"""The two objectives of the window transformer."""

import math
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

_ID_DROPOUT = 0.02  # the share of training rows that hide the user's id, to serve new users
_CANDIDATE_SHARE = 1 / 16  # of training rows, which also put real candidates through the window


class TransformerKMeans(NextItemModel):
    """A transformer over the latest items and a candidate, then an MLP that also reads the user.

    From "Enhancing Sequence Movie Recommendation System Using Deep Learning and KMeans". The
    paper's second stage is `KMeansReranker`.
    """

    network: WindowTransformer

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
        shortlist: Count | Literal["all"] = 50  # of items that go through the window in scoring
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
        self.lowest_rating = float(train.ratings.min())
        self.rating_range = float(train.ratings.max()) - self.lowest_rating
        self.rating_mean = float(train.ratings.mean())
        self.rating_std = float(train.ratings.std()) or 1.0
        self.sampler = NegativeSampler(train)
        if self.objective == "rating":
            self.run_length = 1  # there is no softmax, so a user's rows have nothing to share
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
        return self.network.outputs()

    def item_vectors(self) -> Array:
        return self.network.item.weight[1:].numpy(force=True)

    def _inputs(self, queries: Queries) -> tuple[Tensor, Tensor, Tensor]:
        """What the network reads of the queries: `past`, `ratings` and `user`."""
        network = self.network
        users = self.known(queries.users)
        if network.training:
            users = users * self.tensor(self.rng.random(len(users)) >= _ID_DROPOUT)
        id_vectors = network.user(users)
        attributes = network.profile(demographics(queries.user_features))
        user = torch.cat([id_vectors, *attributes], dim=1)

        n_past = self.params.window - 1
        past = self.tensor(queries.histories.padded(n_past, left=True) + 1)
        ratings = self.tensor(queries.ratings.padded(n_past, self.rating_mean, left=True))
        standardised = (ratings - self.rating_mean) / self.rating_std
        return past, standardised, user

    def states(self, queries: Queries, candidates: Tensor) -> Tensor:
        """Candidates [B, C] as item indices plus 1, or 0 for a blank -> states [B, C, 1 + D]."""
        states: Tensor = self.network(*self._inputs(queries), candidates)
        return states

    def state(self, queries: Queries) -> Tensor:
        """With the candidate's slot blank, one pass serves a softmax over hundreds of items."""
        blanks = self.tensor(np.zeros((len(queries), 1), np.int64))
        return self.states(queries, blanks)[:, 0]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        if self._has_shortlist:
            return self._scores_in_two_stages(queries).gather(1, items)
        return self._scores_in_window(queries, items)

    def predict_all(self, queries: Queries) -> Tensor:
        if self._has_shortlist:
            return self._scores_in_two_stages(queries)
        table = self.item_table()
        if self.objective == "next_item":
            return self._all_logits(queries, table)
        table[:, 0] += 1  # adds each state's first number to its logit, as in the window
        return self._as_ratings(self._all_logits(queries, table))

    @property
    def _has_shortlist(self) -> bool:
        """Only `next_item` teaches the network to score with the candidate's slot blank."""
        size: int | Literal["all"] = self.params.shortlist
        return self.objective == "next_item" and size != "all" and size < self.train.n_items

    def _scores_in_window(self, queries: Queries, items: Tensor) -> Tensor:
        """The paper's scores [B, C], for which each candidate goes through the whole network."""
        states = self.states(queries, items + 1).float()
        logits = (states * F.embedding(items, self.item_table())).sum(2)  # [B, C]
        if self.objective == "next_item":
            return logits
        return self._as_ratings(logits + states[..., 0])

    def _scores_in_two_stages(self, queries: Queries) -> Tensor:
        """Scores [B, n_items]. A blank slot ranks all items, and the window reorders the best."""
        scores = F.linear(self.state(queries), self.item_table())
        eligible = scores.clone()
        if self.params.skip_seen:
            owners, items = queries.histories.flat()
            eligible[self.tensor(owners), self.tensor(items).long()] = -torch.inf
        shortlists = eligible.topk(self.params.shortlist, sorted=False).indices

        chunks = self._chunks(len(queries), self.params.shortlist)
        in_window = torch.cat(
            [self._scores_in_window(queries.take(rows), shortlists[rows]) for rows in chunks]
        )
        above_the_rest = 1 + scores.amax(1, keepdim=True) - in_window.amin(1, keepdim=True)
        return scores.scatter_(1, shortlists, in_window + above_the_rest)

    def _all_logits(self, queries: Queries, table: Tensor) -> Tensor:
        logits = []
        for rows in self._chunks(len(queries), self.params.window):
            past, ratings, user = self._inputs(queries.take(rows))
            logits.append(self.network.all_logits(past, ratings, user, table))
        return torch.cat(logits)

    def _chunks(self, n_queries: int, tokens_each: int) -> list[Array]:
        """Numbers of the queries, in parts whose tokens take little memory."""
        n_chunks = math.ceil(n_queries * tokens_each / self.cells_per_call)
        return np.array_split(np.arange(n_queries), min(n_chunks, n_queries))

    def _as_ratings(self, logits: Tensor) -> Tensor:
        return self.lowest_rating + self.rating_range * torch.sigmoid(logits)

    def negatives(self, rows: Array) -> Array:
        """Items that compete with the targets of training rows [B], as [B, negatives]."""
        train = self.train
        count = self.params.negatives
        if self.params.skip_seen:
            return self.sampler.draw(train.users[rows], count, self.rng)
        # Were seen items never negatives, being in the window would alone mark the target.
        # So any other item may be one: the target's index, shifted by 1 to n_items - 1.
        shifts = self.rng.integers(1, max(train.n_items, 2), size=(len(rows), count))
        return np.asarray((train.items[rows, None] + shifts) % train.n_items)

    def loss(self, batch: Array) -> Tensor:
        rows = batch[batch >= 0]
        if self.objective == "rating":
            return self._rating_loss(rows)
        sample = self.rng.choice(rows, math.ceil(batch.size * _CANDIDATE_SHARE))
        candidate_loss = self._candidate_loss(sample)
        blank_slot_loss = super().loss(batch)
        return blank_slot_loss + candidate_loss / 2

    def _rating_loss(self, rows: Array) -> Tensor:
        items = self.tensor(self.train.items[rows, None])
        predicted = self._scores_in_window(self.train.before(rows), items)[:, 0]
        return F.mse_loss(predicted, self.tensor(self.train.ratings[rows]))

    def _candidate_loss(self, rows: Array) -> Tensor:
        """A softmax over each target and its negatives, all in the window as in scoring."""
        candidates = np.hstack([self.train.items[rows, None], self.negatives(rows)])
        logits = self._scores_in_window(self.train.before(rows), self.tensor(candidates))
        return -logits.log_softmax(1)[:, 0].mean()

    def remarks(self, queries: Queries) -> list[str]:
        return absent_inputs(self.train)
