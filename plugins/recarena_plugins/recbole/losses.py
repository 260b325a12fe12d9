"""RecBole's choice between a softmax and a pairwise loss."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import NegativeSampler, NextItemModel
from recarena_plugins.recbole.adapter import RecBoleNetwork


class SoftmaxOrBPR(RecBoleNetwork, NextItemModel):
    """Under `loss_type: BPR`, a target faces one uniform negative in place of the softmax."""

    class Params(NextItemModel.Params):
        loss_type: Literal["CE", "BPR"] = "CE"

    def build(self, train: Train) -> nn.Module:
        if self.params.loss_type == "BPR":
            self.sampler = NegativeSampler(train)
        return super().build(train)

    def next_item_loss(self, states: Tensor, rows: Array, table: Tensor) -> Tensor:
        if self.params.loss_type == "CE":
            return super().next_item_loss(states, rows, table)
        drawn = self.sampler.draw(self.train.users[rows], 1, self.rng)[:, 0]
        positives = table.index_select(0, self.tensor(self.train.items[rows]))
        negatives = table.index_select(0, self.tensor(drawn))
        margins = (states * (positives - negatives)).sum(1)
        return -F.logsigmoid(margins).mean()
