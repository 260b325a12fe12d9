"""RecBole's BERT4Rec, trained on windows where RecBole makes an example of every prefix."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from recarena import Array, Queries
from recarena.nn import BANNED, Length, OptimizerName, Rate, window_batches
from recarena_plugins.bounds import Share
from recarena_plugins.params import EncoderParams
from recarena_plugins.recbole.bridge import network_class
from recarena_plugins.recbole.losses import SoftmaxOrBPR
from recarena_plugins.recbole.transformer import embed, feed_forward, self_attention

_PASSES = 3  # over the rows in an epoch, since a pass masks only some of them
_TARGETS_STEP = 32  # a batch's targets are repeated up to a multiple of it, so that shapes stay few
_QUERIES_PER_PASS = 128  # in scoring; few enough to stay in cache


class BERT4Rec(SoftmaxOrBPR):
    """BERT4Rec (Sun et al., 2019): a transformer that reads both ways fills in masked items."""

    class Params(EncoderParams, SoftmaxOrBPR.Params):
        max_length: Annotated[Length, Field(ge=2)] = 20  # the mask takes a position too
        mask_ratio: Share = 0.4
        ft_ratio: Share = 0.2  # of the windows, which end at a random row and mask only that
        hidden_dropout_prob: Rate = 0.05
        attn_dropout_prob: Rate = 0.0
        hidden_act: Literal["gelu", "relu", "swish", "tanh", "sigmoid"] = "gelu"
        layer_norm_eps: PositiveFloat = 1e-12
        initializer_range: PositiveFloat = 0.02
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 3e-2
        layer_rate: PositiveFloat = 0.5
        batch_size: PositiveInt = 3200
        weight_decay: NonNegativeFloat = 0.15

        adam_defaults = {"learning_rate": 1e-2, "layer_rate": 0.3}

    recbole = network_class("sequential", "BERT4Rec")
    search = {
        "hidden_size": [64, 128],
        "max_length": [10, 20, 50, 100],
        "mask_ratio": {"low": 0.1, "high": 0.7, "step": 0.1},
        "hidden_dropout_prob": {"low": 0.0, "high": 0.6, "step": 0.05},
        "learning_rate": {"low": 1e-2, "high": 5e-2, "log": True},
    }
    portfolio = [
        {"max_length": 50, "mask_ratio": 0.3, "hidden_dropout_prob": 0.05},
        {"max_length": 10, "mask_ratio": 0.4, "hidden_dropout_prob": 0.1},
    ]

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"MAX_ITEM_LIST_LENGTH": self.params.max_length}

    def item_table(self) -> Tensor:
        """Each item's embedding and then its bias, [n_items, D + 1]."""
        embeddings = self.network.item_embedding.weight[1:-1]  # the last row is the mask's
        return torch.cat([embeddings, self.network.output_bias[1:, None]], dim=1)

    def item_vectors(self) -> Array:
        return super().item_vectors()[:, :-1]

    def batches(self) -> Sequence[Array]:
        """Windows of rows that may be masked. `loss` shows the row before each window too."""
        length = self.params.max_length - 1
        return [
            batch
            for _ in range(_PASSES)
            for batch in window_batches(self.train, length, self.batch_size, self.rng, first=1)
        ]

    def loss(self, batch: Array) -> Tensor:
        rows, is_masked = self.masked_windows(batch)
        ids = np.where(rows >= 0, self.train.items[rows] + 1, 0)
        ids[is_masked] = self.network.mask_token
        cells = np.flatnonzero(is_masked)
        cells = np.pad(cells, (0, -len(cells) % _TARGETS_STEP), mode="wrap")
        states = self._states_at(ids, cells)
        return self.next_item_loss(states, rows.ravel()[cells], self.item_table())

    def masked_windows(self, batch: Array) -> tuple[Array, Array]:
        """Draw the masks of a batch [B, L].

        Returns:
            Row numbers [B, 1 + L], padded with -1, and which of them are masked. A window has at
            least one mask, and starts with the row before it, which is always shown.
        """
        lengths = (batch >= 0).sum(axis=1)
        columns = np.arange(batch.shape[1])
        drawn = self.rng.integers(lengths)[:, None]  # a column of each window
        is_like_query = self.rng.random((len(batch), 1)) < self.params.ft_ratio
        rows = np.where(is_like_query & (columns > drawn), -1, batch)

        is_masked = self.rng.random(batch.shape) < self.params.mask_ratio
        is_masked &= (rows >= 0) & ~is_like_query
        is_masked |= (columns == drawn) & ~is_masked.any(axis=1, keepdims=True)
        return np.hstack([batch[:, :1] - 1, rows]), np.pad(is_masked, [(0, 0), (1, 0)])

    def state(self, queries: Queries) -> Tensor:
        """The state of a mask that follows each history, [B, D + 1]."""
        histories = queries.histories.tail(self.params.max_length - 1)
        states = []
        for start in range(0, len(queries), _QUERIES_PER_PASS):
            some = histories[start : start + _QUERIES_PER_PASS]
            width = int(some.lengths.max()) + 1
            ids = some.padded(width) + 1
            cells = np.arange(len(some)) * width + some.lengths
            ids.put(cells, self.network.mask_token)
            states.append(self._states_at(ids, cells))
        return torch.cat(states)

    def _states_at(self, ids: Array, cells: Array) -> Tensor:
        """Ids [B, L] and N indices into them all -> states [N, D + 1], whose 1 takes the bias."""
        network = self.network
        items = self.tensor(ids)
        padding = BANNED * (items == 0)[:, None, None]
        states = embed(network, items)
        layers = network.trm_encoder.layer
        for layer in layers:
            states = self_attention(layer.multi_head_attention, states, padding)
            if layer is layers[-1]:  # from here on, no position reads another
                states = states.flatten(0, 1).index_select(0, self.tensor(cells))
            states = feed_forward(layer.feed_forward, states)
        states = network.output_ln(F.gelu(network.output_ffn(states)))
        return F.pad(states, (0, 1), value=1)
