"""BPR (Rendle et al., 2009): matrix factorisation that ranks a seen item above an unseen one."""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from recarena import Array, Queries, Train
from recarena.nn import Count, NegativeSampler, Size, linear
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import network_class


class BPR(RecBoleNetwork):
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
    }

    def settings(self) -> dict[str, Any]:
        return {"embedding_size": self.params.hidden_size}

    def build(self, train: Train) -> nn.Module:
        self.sampler = NegativeSampler(train)
        return super().build(train)

    def loss(self, batch: Array) -> Tensor:
        users = self.train.users[batch]
        negatives = self.sampler.draw(users, self.params.negatives, self.rng)
        user = self.network.user_embedding.weight.index_select(0, self.tensor(users + 1))
        table = self.network.item_embedding.weight
        hardest = self._hardest(user, self.tensor(negatives + 1))
        pair = table.index_select(
            0, torch.cat([self.tensor(self.train.items[batch] + 1), hardest])
        ).view(2, *user.shape)
        liked, other = (pair * user).sum(2)
        penalty = (
            self.params.l2 * (user.square().sum() + pair.square().sum()) / len(batch)
            if self.params.l2
            else 0
        )
        return penalty - F.logsigmoid(liked - other).mean()

    @torch.no_grad()
    def _hardest(self, user: Tensor, negatives: Tensor) -> Tensor:
        if negatives.shape[1] == 1:
            return negatives[:, 0]
        scores = self.network.item_embedding(negatives).mul_(user[:, None]).sum(2)
        return negatives.gather(1, scores.argmax(1, keepdim=True))[:, 0]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        users = self.network.user_embedding(self.tensor(queries.users + 1))
        return (self.network.item_embedding(items + 1) @ users[:, :, None])[:, :, 0]  # type: ignore[no-any-return]

    def predict_all(self, queries: Queries) -> Tensor:
        users = self.network.user_embedding(self.tensor(queries.users + 1))
        return linear(users, self.network.item_embedding.weight[1:])

    def item_vectors(self) -> Array:
        return self.network.item_embedding.weight[1:].numpy(force=True)  # type: ignore[no-any-return]
