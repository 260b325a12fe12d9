"""General and context-aware networks, driven through their own loss and prediction."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from recbole.utils import InputType
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import NegativeSampler
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import ITEM, LABEL, NEGATIVE, RATING, USER, Batch
from recarena_plugins.recbole.catalogue import Traits
from recarena_plugins.recbole.profiles import Profiles, reads_profiles, with_profiles
from recarena_plugins.recbole.user_batches import UserBatches

_QUERIES_PER_CALL = 128  # some networks hold a vector for each pair of a query and an item


class General(RecBoleNetwork):
    """An example is a training row and one negative. The other trained families extend this."""

    class Params(RecBoleNetwork.Params):
        learning_rate: PositiveFloat = 5e-3

    traits: ClassVar[Traits]
    search = {
        "learning_rate": {"low": 5e-4, "high": 3e-2, "log": True},
        "weight_decay": {"low": 1e-3, "high": 0.3, "log": True},
    }
    cells_per_call = 2**13

    def settings(self) -> dict[str, Any]:
        """RecBole's config keys, where they differ from its shipped values."""
        return self.traits.settings | super().settings()

    def build(self, train: Train) -> nn.Module:
        """RecBole's untrained network."""
        self.sampler = NegativeSampler(train)
        return super().build(train)

    @property
    def is_pointwise(self) -> bool:
        """Whether the loss takes labelled pairs, and not a negative beside each positive."""
        return bool(getattr(self.network, "input_type", None) == InputType.POINTWISE)

    def inputs(self, queries: Queries, items: Array | None = None) -> Batch:
        """RecBole's fields for B queries and, if given, for an item index [B] of each."""
        fields = {USER: self.tensor(queries.users + 1)}
        if items is not None:
            fields[ITEM] = self.tensor(items + 1)
        return fields

    def examples(self, rows: Array) -> Batch:
        """The batch that `calculate_loss` takes, for row numbers [B] of the training data."""
        train = self.train
        positives = train.items[rows]
        negatives = self.sampler.draw(train.users[rows], 1, self.rng)[:, 0]
        if not self.is_pointwise:
            fields = self.inputs(train.before(rows), positives)
            fields[NEGATIVE] = self.tensor(negatives + 1)
            return fields

        twice = np.tile(rows, 2)
        labels = np.repeat(np.array([1, 0], np.float32), len(rows))
        fields = self.inputs(train.before(twice), np.concatenate([positives, negatives]))
        fields[LABEL] = self.tensor(labels)
        fields[RATING] = self.tensor(train.ratings[twice].astype(np.float32) * labels)
        return fields

    def loss(self, batch: Array) -> Tensor:
        """The network's own loss of a batch. Some networks return it in parts."""
        loss = self.network.calculate_loss(self.examples(batch))
        parts = loss if isinstance(loss, tuple) else (loss,)
        return torch.stack([part.sum() for part in parts]).sum()

    def predict_all(self, queries: Queries) -> Tensor | None:
        """Scores [B, n_items], or None if the network scores only pairs."""
        starts = range(_QUERIES_PER_CALL, len(queries), _QUERIES_PER_CALL)
        chunks = np.split(np.arange(len(queries)), starts)
        try:
            return torch.cat([self._full_sort(queries.take(rows)) for rows in chunks])
        except NotImplementedError:
            return None

    def _full_sort(self, queries: Queries) -> Tensor:
        network = self.network
        if reads_profiles(self.recbole):
            network = with_profiles(network, Profiles.of(self.train, queries))
        scores: Tensor = network.full_sort_predict(self.inputs(queries))
        return scores.reshape(len(queries), -1)[:, 1:]  # without the padding id

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        """Item indices [B, C] -> scores [B, C]."""
        scores = self.predict_all(queries)
        if scores is not None:
            return scores.to(items.device).gather(1, items)
        owners = np.repeat(np.arange(len(queries)), items.shape[1])
        pairs = self.inputs(queries.take(owners), items.numpy(force=True).ravel())
        return self.predict_pairs(pairs).view(items.shape)

    def predict_pairs(self, pairs: Batch) -> Tensor:
        """The scores [N] of the `inputs` of N pairs of a query and an item."""
        scores: Tensor = self.network.predict(pairs)
        return scores


class UserWise(UserBatches, General):
    """An example is a user with all their items, as in an autoencoder."""

    class Params(General.Params):
        batch_size: PositiveInt = 256
        learning_rate: PositiveFloat = 2e-3

    epochs_per_million = 15


class Alternating(UserWise):
    """RecVAE: an epoch is some passes that train the encoder, then some that train the decoder."""

    epochs_per_million = 5

    def batches(self) -> Sequence[Array]:
        """The batches of all of an epoch's passes."""
        batches: list[Array] = []
        for _ in range(self.params.n_enc_epochs):
            batches += super().batches()
        self._encoder_steps_left = len(batches)
        for _ in range(self.params.n_dec_epochs):
            batches += super().batches()
        return batches

    def loss(self, batch: Array) -> Tensor:
        """The loss of the epoch's next batch, with the other half of the network frozen."""
        if self._encoder_steps_left == 0:
            self.network.update_prior()
        trains_encoder = self._encoder_steps_left > 0
        self._encoder_steps_left -= 1
        self.network.encoder.requires_grad_(trains_encoder)
        self.network.decoder.requires_grad_(not trains_encoder)
        loss: Tensor = self.network.calculate_loss(self.examples(batch), trains_encoder)
        return loss


class ContextAware(General):
    """An example holds the features of its user and its item, beside their ids."""

    class Params(General.Params):
        batch_size: PositiveInt = 1024

    def inputs(self, queries: Queries, items: Array | None = None) -> Batch:
        """The token fields of B queries' users and, if given, of an item index [B] of each."""
        fields = {name: codes[queries.users + 1] for name, codes in self.data.user_fields.items()}
        if items is not None:
            fields |= {name: codes[items + 1] for name, codes in self.data.item_fields.items()}
        return {name: self.tensor(codes) for name, codes in fields.items()}

    def predict_pairs(self, pairs: Batch) -> Tensor:
        """The network's output [N]. RecBole's `predict` adds a sigmoid, which makes ties."""
        scores: Tensor = self.network(pairs)
        return scores
