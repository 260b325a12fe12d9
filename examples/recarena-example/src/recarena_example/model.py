import torch
from torch import Tensor, nn

from recarena import Train
from recarena.nn import SequenceModel


class MeanPool(SequenceModel):
    """`SequenceModel` brings the windows, the sampled softmax, the training loop and the scoring."""

    class Params(SequenceModel.Params):
        hidden_size: int = 64
        decay: float = 0.8
        learning_rate: float = 1e-2

    search = {
        "decay": {"low": 0.3, "high": 0.98},
        "learning_rate": {"low": 2e-3, "high": 3e-2, "log": True},
    }

    def build(self, train: Train) -> nn.Module:
        tables = [nn.Embedding(train.n_items + 1, self.params.hidden_size) for _ in range(2)]
        for table in tables:
            nn.init.normal_(table.weight, std=0.05)
        return nn.ModuleDict({"past": tables[0], "next": tables[1]})

    def item_table(self) -> Tensor:
        return self.network["next"].weight[1:]

    def encode(self, items: Tensor) -> Tensor:
        steps = torch.arange(items.shape[1], device=items.device)
        weights = (self.params.decay ** (steps[:, None] - steps).clamp(min=0)).tril()
        return weights @ self.network["past"](items)
