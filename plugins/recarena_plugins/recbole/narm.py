"""RecBole's NARM, read at every position where RecBole keeps only the last."""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from recarena.nn import Depth, Length, OptimizerName, Rate, SequenceModel, Size, run_gru
from recarena_plugins.recbole.bridge import network_class
from recarena_plugins.recbole.losses import SoftmaxOrBPR

_POSITIONS_PER_BLOCK = 8  # a block attends to no later block, which spares almost half the pairs


class NARM(SoftmaxOrBPR, SequenceModel):
    """NARM (Li et al., 2017): a GRU's last state, beside a weighted sum of all its states."""

    class Params(SoftmaxOrBPR.Params, SequenceModel.Params):
        embedding_size: Size = 64
        hidden_size: Size = 64  # of the GRU's state
        n_layers: Depth = 1
        dropout_probs: tuple[Rate, Rate] = (0.25, 0.25)  # of the embeddings, and of both summaries
        max_length: Length = 20
        optimizer: OptimizerName = "muon"
        learning_rate: PositiveFloat = 3e-2
        layer_rate: PositiveFloat = 0.6
        weight_decay: NonNegativeFloat = 0.1

        adam_defaults = {"learning_rate": 1.5e-2, "layer_rate": 0.3}

    recbole = network_class("sequential", "NARM")
    search = {
        "embedding_size": [64, 128],
        "hidden_size": [64, 128],
        "max_length": [10, 20, 50],
        "dropout_probs": [[0.1, 0.1], [0.25, 0.25], [0.25, 0.5], [0.5, 0.25]],
        "learning_rate": {"low": 1e-2, "high": 5e-2, "log": True},
    }
    portfolio = [
        {"hidden_size": 128, "max_length": 50, "dropout_probs": [0.1, 0.1]},
        {"embedding_size": 128, "dropout_probs": [0.5, 0.25]},
    ]

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"MAX_ITEM_LIST_LENGTH": self.params.max_length}

    def item_table(self) -> Tensor:
        table: Tensor = self.network.item_embedding.weight
        return table[1:]

    def encode(self, items: Tensor) -> Tensor:
        """Item ids [B, L] -> the state after each item, [B, L, D]."""
        network = self.network
        inputs = network.emb_dropout(network.item_embedding(items))
        hidden = run_gru(network.gru, inputs).contiguous()  # [B, L, H]
        attended = self._attention_weights(hidden) @ hidden
        states: Tensor = network.b(network.ct_dropout(torch.cat([attended, hidden], dim=2)))
        return states

    def _attention_weights(self, hidden: Tensor) -> Tensor:
        """[B, L, H] -> what each position gives to itself and to those before it, [B, L, L]."""
        network = self.network
        keys = network.a_1(hidden)
        length = hidden.shape[1]
        blocks = []
        end = 0
        for queries in network.a_2(hidden).split(_POSITIONS_PER_BLOCK, dim=1):
            end += queries.shape[1]
            pairs = queries[:, :, None] + keys[:, None, :end]  # [B, block, end, H]
            weights = pairs.sigmoid_() @ network.v_t.weight[0]
            blocks.append(F.pad(weights, (0, length - end)))
        return torch.cat(blocks, dim=1).tril()
