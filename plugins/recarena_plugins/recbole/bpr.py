"""BPR (Rendle et al., 2009): matrix factorisation that ranks a seen item above an unseen one."""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import Count, NegativeSampler, Size
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class BPR(RecBoleNetwork):
    """BPR (Rendle et al., 2009) with hard negatives: loss = -log sigmoid(positive - negative)."""

    class Params(RecBoleNetwork.Params):
        hidden_size: Size = 64
        negatives: Count = 6  # the pair takes the highest scored of so many draws
        l2: NonNegativeFloat = 0.003  # on the embeddings of each triple
        learning_rate: PositiveFloat = 1e-2
        batch_size: PositiveInt = 8192
        weight_decay: NonNegativeFloat = 0.05

    recbole = network_class("general", "BPR")
    reads_history = False
    epochs_per_million = 12
    search = {
        "learning_rate": {"low": 3e-3, "high": 3e-2, "log": True},
        "l2": {"low": 5e-4, "high": 2e-2, "log": True},
        "negatives": [1, 3, 6],
        "hidden_size": [32, 64, 128],
        "weight_decay": {"low": 0.02, "high": 1.0, "log": True},
    }
    portfolio = [{"l2": 0.01, "weight_decay": 0.7}]  # for small data

    def settings(self) -> dict[str, Any]:
        return {"embedding_size": self.params.hidden_size}

    def build(self, train: Train) -> nn.Module:
        self.sampler = NegativeSampler(train)
        return super().build(train)

    def loss(self, batch: Array) -> Tensor:
        users = self.train.users[batch]
        drawn = self.sampler.draw(users, self.params.negatives, self.rng)  # [B, negatives]
        user_vectors = self.network.user_embedding.weight.index_select(0, self.tensor(users + 1))
        positives = self.tensor(self.train.items[batch] + 1)
        negatives = self._hardest(user_vectors, self.tensor(drawn + 1))
        # One look-up for both, as each one makes a gradient of the table's size.
        items = torch.cat([positives, negatives])
        item_vectors = self.network.item_embedding.weight.index_select(0, items)
        item_vectors = item_vectors.view(2, *user_vectors.shape)  # [2, B, D]
        positive_scores, negative_scores = (item_vectors * user_vectors).sum(2)
        penalty = 0.0
        if self.params.l2:
            squares = user_vectors.square().sum() + item_vectors.square().sum()
            penalty = self.params.l2 * squares / len(batch)
        return penalty - F.logsigmoid(positive_scores - negative_scores).mean()

    @torch.no_grad()
    def _hardest(self, user_vectors: Tensor, drawn: Tensor) -> Tensor:
        """Of each user's drawn ids [B, negatives], the one that scores highest, [B]."""
        if drawn.shape[1] == 1:
            return drawn[:, 0]
        scores = self.network.item_embedding(drawn).mul_(user_vectors[:, None]).sum(2)
        return drawn.gather(1, scores.argmax(1, keepdim=True))[:, 0]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        users: Tensor = self.network.user_embedding(self.tensor(queries.users + 1))  # [B, D]
        candidates: Tensor = self.network.item_embedding(items + 1)  # [B, C, D]
        return (candidates @ users[:, :, None])[:, :, 0]

    def predict_all(self, queries: Queries) -> Tensor:
        users = self.network.user_embedding(self.tensor(queries.users + 1))
        return F.linear(users, self.network.item_embedding.weight[1:])

    def item_vectors(self) -> Array:
        table: Tensor = self.network.item_embedding.weight
        return table[1:].numpy(force=True)
