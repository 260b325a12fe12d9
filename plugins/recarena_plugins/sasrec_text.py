"""SASRec in which an item is its text plus its id, so that it also ranks items with no rows."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import Rate
from recarena_plugins.inputs import unit_text_vectors
from recarena_plugins.recbole.sasrec import SASRec


class TextAndId(nn.Module):
    """Stands in for RecBole's table of items, whose row 0 is padding.

    Args:
        ids: That table.
        text: A vector for each item, [n_items, width].
        is_trained: Booleans [n_items]. An id with no training row has learned nothing of use.
        id_dropout: The share of ids that a training step hides, so that text must serve alone.
    """

    text: Tensor
    is_trained: Tensor

    def __init__(
        self, ids: nn.Embedding, text: Array, is_trained: Array, id_dropout: float
    ) -> None:
        super().__init__()
        self.ids = ids
        self.id_dropout = id_dropout
        self.project = nn.Linear(text.shape[1], ids.embedding_dim, bias=False)
        nn.init.normal_(self.project.weight, std=0.02)
        self.register_buffer("text", F.pad(torch.from_numpy(text), (0, 0, 1, 0)))
        self.register_buffer("is_trained", F.pad(torch.from_numpy(is_trained).float(), (1, 0)))

    @property
    def weight(self) -> Tensor:
        """Every item's vector, [1 + n_items, D]."""
        return self._vectors(self.text, self.ids.weight, self.is_trained)

    def forward(self, items: Tensor) -> Tensor:
        return self._vectors(self.text[items], self.ids(items), self.is_trained[items])

    def _vectors(self, text: Tensor, ids: Tensor, has_id: Tensor) -> Tensor:
        if self.training:
            has_id = has_id * (torch.rand_like(has_id) >= self.id_dropout)
        vectors: Tensor = self.project(text) + ids * has_id[..., None]
        return vectors


class SASRecText(SASRec):
    """An item's vector is a linear map of its text's vector, plus an embedding of its id."""

    class Params(SASRec.Params):
        id_dropout: Rate = 0.1

    search = SASRec.search | {"id_dropout": {"low": 0.0, "high": 0.9}}

    def build(self, train: Train) -> nn.Module:
        network = super().build(train)
        text = unit_text_vectors(train)
        ids = network.get_submodule("item_embedding")
        assert isinstance(ids, nn.Embedding)
        network.item_embedding = TextAndId(ids, text, train.item_counts > 0, self.params.id_dropout)
        return network
