"""RecBole's GRU4Rec, read at every position where RecBole keeps only the last."""

from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from recarena.nn import Depth, Rate, SequenceModel, Size, Width, run_gru
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class GRU4Rec(RecBoleNetwork, SequenceModel):
    """GRU4Rec (Hidasi et al., 2016, as improved by Tan et al., 2016): a GRU over the history."""

    class Params(SequenceModel.Params):
        hidden_size: Size = 64
        inner_size: Width = 128  # of the GRU's state
        n_layers: Depth = 1
        dropout: Rate = 0.1
        learning_rate: PositiveFloat = 1.5e-2
        layer_rate: PositiveFloat = 0.4
        weight_decay: NonNegativeFloat = 0.05

        sparse_defaults = {"dropout": 0.5, "weight_decay": 0.25}

    recbole = network_class("sequential", "GRU4Rec")
    epochs_per_million = 8
    search = {
        "learning_rate": {"low": 5e-3, "high": 3e-2, "log": True},
        "dropout": {"low": 0.0, "high": 0.6},
        "weight_decay": {"low": 0.01, "high": 0.5, "log": True},
        "hidden_size": [64, 128],
        "inner_size": [128, 256],
        "max_length": [20, 50, 100],
    }
    portfolio = [{"max_length": 20}, {"hidden_size": 128, "inner_size": 256, "learning_rate": 1e-2}]

    def settings(self) -> dict[str, Any]:
        params = self.params
        return {
            "embedding_size": params.hidden_size,
            "hidden_size": params.inner_size,
            "num_layers": params.n_layers,
            "dropout_prob": params.dropout,
            "MAX_ITEM_LIST_LENGTH": params.max_length,
        }

    def item_table(self) -> Tensor:
        table: Tensor = self.network.item_embedding.weight
        return table[1:]

    def encode(self, items: Tensor) -> Tensor:
        """Item ids [B, L] -> the state after each item, [B, L, D]."""
        network = self.network
        inputs = network.emb_dropout(network.item_embedding(items))
        hidden = run_gru(network.gru_layers, inputs)  # [B, L, inner_size]
        states: Tensor = network.dense(hidden)
        return states
