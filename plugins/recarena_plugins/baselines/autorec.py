"""Item-based AutoRec (Sedhain et al., 2015): an autoencoder of each item's ratings."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import NeuralModel, Rate, Size, row_batches


class AutoRec(NeuralModel):
    """Item-based AutoRec (Sedhain et al., 2015), on ratings less their overall mean."""

    class Params(NeuralModel.Params):
        hidden_size: Size = 256
        dropout: Rate = 0.3  # of the input ratings
        learning_rate: PositiveFloat = 3e-3
        weight_decay: NonNegativeFloat = 1.0
        batch_size: PositiveInt = 128  # items

    epochs_per_million = 25
    cells_per_call = 2**13
    search = {
        "learning_rate": {"low": 1e-3, "high": 2e-2, "log": True},
        "weight_decay": {"low": 0.1, "high": 5.0, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        self.mean = float(train.ratings.mean())
        # A sparse array would add up a repeated pair's ratings, so only the first is kept.
        pairs = train.items * train.n_users + train.users
        _, rows = np.unique(pairs, return_index=True)
        cells = (train.items[rows], train.users[rows])
        centred = train.ratings[rows] - self.mean
        self.by_item = csr_array((centred, cells), (train.n_items, train.n_users))
        return nn.ModuleDict(
            {
                "dropout": nn.Dropout(self.params.dropout),
                "encoder": nn.Linear(train.n_users, self.params.hidden_size),
                "decoder": nn.Linear(self.params.hidden_size, train.n_users),
            }
        )

    def batches(self) -> Sequence[Array]:
        """Batches of the items that have ratings, in place of rows."""
        rated = np.flatnonzero(self.train.item_counts)
        return [rated[batch] for batch in row_batches(len(rated), self.batch_size, self.rng)]

    def _encode(self, ratings: Array) -> Tensor:
        """Items' centred ratings [N, n_users], 0 where there is none -> codes [N, D]."""
        inputs = self.network["dropout"](self.tensor(ratings))
        return torch.sigmoid(self.network["encoder"](inputs)) - 0.5

    def loss(self, batch: Array) -> Tensor:
        observed = self.by_item[batch].tocoo()
        rebuilt = self.network["decoder"](self._encode(observed.toarray()))  # [B, n_users]
        predicted = rebuilt[self.tensor(observed.row), self.tensor(observed.col)]
        return F.mse_loss(predicted.float(), self.tensor(observed.data))

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        distinct, inverse = items.unique(return_inverse=True)
        ratings = self.by_item[distinct.numpy(force=True)].toarray()
        codes = self._encode(ratings)[inverse]  # [B, C, D]
        # Of the decoder's outputs, only the querying user's is needed.
        decoder: nn.Linear = self.network["decoder"]
        users = self.tensor(queries.users)
        products = (codes * decoder.weight[users, None]).sum(2)  # [B, C]
        return self.mean + products + decoder.bias[users, None]
