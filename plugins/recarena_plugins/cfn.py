"""The Collaborative Filtering Network. See docs/models/cfn.md."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn.utils import fuse_linear_bn_eval

from recarena import Array, Queries, Ragged, Train
from recarena.nn import Count, NegativeSampler, NeuralModel, Rate, Size, Widths, binary_loss
from recarena_plugins.all_pairs import mlp_of_all_pairs
from recarena_plugins.baselines.neighbours import item_neighbours


class CFN(NeuralModel):
    """An MLP over a user's and an item's embeddings, trained by binary cross-entropy.

    From the paper on a movie recommender built on a Collaborative Filtering Network.
    """

    class Params(NeuralModel.Params):
        # Without batch norm, the layers need a higher rate to get past popularity.
        presets = {
            "base": {
                "hidden_size": 8,
                "batch_norm": False,
                "dropout": 0.0,
                "l2": 0.0,
                "layer_rate": 0.5,
            }
        }

        preset: Literal["improved", "base"] = "improved"
        hidden_size: Size = 16
        layers: Widths = (64, 32)
        batch_norm: bool = True
        dropout: Rate = 0.2
        l2: NonNegativeFloat = 0.01
        negatives: Count = 4
        sampling: Literal["uniform", "dynamic"] = "uniform"
        dynamic_share: Annotated[float, Field(gt=0, le=1)] = 0.25
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.15
        weight_decay: NonNegativeFloat = 0.1

    reads_history = False
    epochs_per_million = 7
    cells_per_call = 2**13
    search = {
        "learning_rate": {"low": 1.2e-2, "high": 3e-2, "log": True},
        "dropout": [0.0, 0.05],
        "hidden_size": [48, 64],
        "layers": [[128, 64]],
    }

    def build(self, train: Train) -> nn.Module:
        params = self.params
        self.sampler = NegativeSampler(train)
        if params.sampling == "dynamic":
            similar = item_neighbours(train, min(100, 1 + train.n_items // 8))
            self.neighbours = Ragged(similar.indices, similar.indptr[:-1], np.diff(similar.indptr))
        mlp = nn.Sequential()
        for n_inputs, n_outputs in pairwise([2 * params.hidden_size, *params.layers]):
            mlp.append(nn.Linear(n_inputs, n_outputs))
            if params.batch_norm:
                mlp.append(nn.BatchNorm1d(n_outputs))
            mlp.append(nn.ReLU())
            mlp.append(nn.Dropout(params.dropout))
        users = nn.Embedding(train.n_users, params.hidden_size)
        items = nn.Embedding(train.n_items, params.hidden_size)
        nn.init.normal_(users.weight, std=0.05)
        nn.init.normal_(items.weight, std=0.05)
        mlp.append(nn.Linear(params.layers[-1], 1))
        return nn.ModuleDict({"user": users, "item": items, "mlp": mlp})

    def negatives(self, users: Array) -> Array:
        """Unseen items [B, negatives] for users [B].

        They are uniform. Under `sampling: dynamic`, a share of them are swapped for harder ones:
        a random neighbour of a random item of the user's, if that is unseen.
        """
        uniform = self.sampler.draw(users, self.params.negatives, self.rng)
        if self.params.sampling == "uniform":
            return uniform
        owners = np.repeat(users, self.params.negatives)
        seen = self._one_of_each(self.train.by_user.histories[owners])
        hard = self._one_of_each(self.neighbours[seen])
        is_chosen = self.rng.random(len(owners)) < self.params.dynamic_share
        is_usable = (hard >= 0) & ~self.sampler.has_seen(owners, hard.clip(0))
        return np.where(is_chosen & is_usable, hard, uniform.ravel()).reshape(uniform.shape)

    def _one_of_each(self, rows: Ragged) -> Array:
        """A random value of each row, or -1 for an empty row."""
        positions = self.rng.integers(rows.lengths.clip(1))
        chosen = rows.head(positions + 1).padded(1)  # the last value of each head, [rows, 1]
        return chosen[:, 0].astype(np.int64)

    def _embed(self, users: Array, items: Tensor) -> Tensor:
        """Users [B] and items [B, C] -> each pair's embeddings side by side, [B, C, 2D]."""
        item_vectors = self.network["item"](items)
        user_vectors = self.network["user"](self.tensor(users))
        return torch.cat([user_vectors[:, None].expand_as(item_vectors), item_vectors], dim=2)

    def _logits(self, pairs: Tensor) -> Tensor:
        logits: Tensor = self.network["mlp"](pairs.flatten(0, 1))  # batch norm wants [B * C, 2D]
        return logits.view(pairs.shape[:2])

    def loss(self, batch: Array) -> Tensor:
        users = self.train.users[batch]
        items = np.hstack([self.train.items[batch, None], self.negatives(users)])
        pairs = self._embed(users, self.tensor(items))
        loss = binary_loss(self._logits(pairs))
        penalty: Tensor = self.params.l2 * pairs.square().mean()
        return loss + penalty

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return self._logits(self._embed(queries.users, items))

    def predict_all(self, queries: Queries) -> Tensor:
        users = self.network["user"](self.tensor(queries.users))
        return mlp_of_all_pairs(users, self.network["item"].weight, self._folded_layers())

    def _folded_layers(self) -> list[tuple[Tensor, Tensor]]:
        """The MLP's weights and biases. After training, a batch norm is linear and joins them."""
        layers: list[nn.Linear] = []
        for module in self.network["mlp"]:
            if isinstance(module, nn.Linear):
                layers.append(module)
            elif isinstance(module, nn.BatchNorm1d):
                layers[-1] = fuse_linear_bn_eval(layers[-1], module)
        return [(layer.weight, layer.bias) for layer in layers]

    def item_vectors(self) -> Array:
        table: Tensor = self.network["item"].weight
        return table.numpy(force=True)
