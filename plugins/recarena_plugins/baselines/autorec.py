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
        first = np.unique(train.items * train.n_users + train.users, return_index=True)[1]
        places = train.items[first], train.users[first]
        self.by_item = csr_array(
            (train.ratings[first] - self.mean, places), (train.n_items, train.n_users)
        )
        size = self.params.hidden_size
        encoder, decoder = nn.Linear(train.n_users, size), nn.Linear(size, train.n_users)
        return nn.ModuleDict(
            {"dropout": nn.Dropout(self.params.dropout), "encoder": encoder, "decoder": decoder}
        )

    def batches(self) -> Sequence[Array]:
        rated = np.flatnonzero(self.train.item_counts)
        return [rated[batch] for batch in row_batches(len(rated), self.batch_size, self.rng)]

    def _codes(self, ratings: Tensor) -> Tensor:
        return torch.sigmoid(self.network["encoder"](self.network["dropout"](ratings))) - 0.5

    def loss(self, batch: Array) -> Tensor:
        rows = self.by_item[batch].tocoo()
        rebuilt = self.network["decoder"](self._codes(self.tensor(rows.toarray())))
        return F.mse_loss(
            rebuilt[self.tensor(rows.row), self.tensor(rows.col)].float(), self.tensor(rows.data)
        )

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        distinct, places = items.unique(return_inverse=True)
        codes = self._codes(self.tensor(self.by_item[distinct.numpy(force=True)].toarray()))
        decoder, users = self.network["decoder"], self.tensor(queries.users)
        return (  # type: ignore[no-any-return]
            self.mean
            + (codes[places] * decoder.weight[users, None]).sum(2)
            + decoder.bias[users, None]
        )
