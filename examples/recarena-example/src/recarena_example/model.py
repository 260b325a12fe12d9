import torch
from torch import Tensor, nn

from recarena import Train
from recarena.nn import SequenceModel


class MeanPool(SequenceModel):
    """A state is the sum of the history's item vectors, each weighted by decay ** its age.

    `SequenceModel` brings the windows, the sampled softmax, the training loop and the scoring.
    """

    class Params(SequenceModel.Params):
        hidden_size: int = 64
        decay: float = 0.8
        learning_rate: float = 1e-2

    search = {
        "decay": {"low": 0.3, "high": 0.98},
        "learning_rate": {"low": 2e-3, "high": 3e-2, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        """One table for items in a history, and one for items to come. Row 0 is padding."""
        past = nn.Embedding(train.n_items + 1, self.params.hidden_size)
        upcoming = nn.Embedding(train.n_items + 1, self.params.hidden_size)
        nn.init.normal_(past.weight, std=0.05)
        nn.init.normal_(upcoming.weight, std=0.05)
        return nn.ModuleDict({"past": past, "next": upcoming})

    def item_table(self) -> Tensor:
        """The vectors that states are scored against, [n_items, D]."""
        return self.network["next"].weight[1:]

    def encode(self, items: Tensor) -> Tensor:
        """Item indices plus 1, [B, L] -> the state after each item, [B, L, D]."""
        positions = torch.arange(items.shape[1], device=items.device)
        ages = (positions[:, None] - positions).clamp(min=0)  # [L, L]
        weights = (self.params.decay**ages).tril()  # no position reads a later one
        return weights @ self.network["past"](items)
