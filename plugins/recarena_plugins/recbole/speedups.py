"""Subclasses of the RecBole networks that are needlessly slow.

They compute the same values from the same weights.
"""

from typing import Any

import torch
import torch.nn.functional as F
from recbole.model import general_recommender as general
from torch import Tensor

from recarena_plugins.recbole.bridge import Config, Data


def _unpadded_histories(network: Any, users: Tensor) -> tuple[Tensor, Tensor]:
    """The item ids of B users, one user after another, and how many each has, [B]."""
    lengths = network.history_lens[users]
    owners = torch.repeat_interleave(lengths)
    places = torch.arange(len(owners), device=users.device) - (lengths.cumsum(0) - lengths)[owners]
    return network.history_item_matrix[users[owners], places], lengths


class FISM(general.FISM):  # type: ignore[misc]
    """Sums a user's history once. RecBole's multiplies each item of it by each candidate."""

    def inter_forward(self, user: Tensor, item: Tensor) -> Tensor:
        """The scores [B] of B pairs in training, to which RecBole applies a sigmoid."""
        distinct_users, owners = user.unique(return_inverse=True)
        ids, lengths = _unpadded_histories(self, distinct_users)
        starts = lengths.cumsum(0) - lengths
        sums = F.embedding_bag(ids, self.item_src_embedding.weight, starts, mode="sum")
        profiles = (sums * lengths[:, None] ** -float(self.alpha)).index_select(0, owners)
        products = (profiles * self.item_dst_embedding(item)).sum(1)
        return torch.sigmoid(products + self.user_bias[user] + self.item_bias[item])

    def user_forward(
        self, ids: Tensor, length: Tensor, bias: Tensor, repeats: int, pred_slc: Any = slice(None)
    ) -> Tensor:
        """One user's scores of the item ids `pred_slc`."""
        profile = self.item_src_embedding(ids).sum(0) * length ** -float(self.alpha)
        products = self.item_dst_embedding.weight[pred_slc] @ profile
        scores: Tensor = products + bias + self.item_bias[pred_slc]
        return scores


class NAIS(general.NAIS):  # type: ignore[misc]
    """Attends to a user's items alone. RecBole's pads each history to the longest of all."""

    def inter_forward(self, user: Tensor, item: Tensor) -> Tensor:
        """The logits [B] of B pairs in training."""
        ids, lengths = _unpadded_histories(self, user)
        owners = torch.repeat_interleave(lengths)
        sources = self.item_src_embedding.weight.index_select(0, ids)  # [N, D]
        targets = self.item_dst_embedding(item).index_select(0, owners)
        weights = self.attention_mlp(sources[:, None], targets)[:, 0].float().exp()

        zeros = weights.new_zeros(len(user))
        weighted_sums = zeros.index_add(0, owners, weights * (sources * targets).sum(1))
        divisors = zeros.index_add(0, owners, weights) ** self.beta * lengths ** float(self.alpha)
        logits: Tensor = weighted_sums / divisors + self.bias[item]
        return logits


class DGCF(general.DGCF):  # type: ignore[misc]
    """Routes all factors at once, and not after their last use. RecBole's works edge by edge."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(config, dataset)
        # Under a large batch, RecBole's sample asks for more users or items than there are.
        self.cor_batch_size: int = min(self.cor_batch_size, self.n_users, self.n_items)
        self.heads, order = self.all_h_list.sort(stable=True)
        self.tails = self.all_t_list[order]
        self.starts = torch.searchsorted(self.heads, torch.arange(self.num_node).to(self.device))

    def forward(self) -> tuple[Tensor, Tensor]:
        """The final embeddings of all users and of all items."""
        total = self._get_ego_embeddings()
        factors = total.chunk(self.n_factors, dim=1)
        affinities = total.new_zeros(self.n_factors, self.num_edge)
        rounds_left = self.n_layers * self.n_iterations
        for _ in range(self.n_layers):
            inputs = factors
            for _ in range(self.n_iterations):
                factors = tuple(map(self._convolve, inputs, affinities.softmax(0)))
                rounds_left -= 1
                if rounds_left:
                    affinities = affinities + torch.stack([*map(self._agreement, factors, inputs)])
            total = total + torch.cat(factors, dim=1)
        users, items = (total / (self.n_layers + 1)).split([self.n_users, self.n_items])
        return users, items

    def _convolve(self, vectors: Tensor, shares: Tensor) -> Tensor:
        """One factor's vectors [nodes, d], summed over neighbours by its share of each edge."""
        degrees = shares.new_zeros(self.num_node).index_add(0, self.heads, shares)
        scales = degrees.clamp(min=1e-8).rsqrt()[:, None]
        return scales * F.embedding_bag(
            self.tails, scales * vectors, self.starts, mode="sum", per_sample_weights=shares
        )

    def _agreement(self, outputs: Tensor, inputs: Tensor) -> Tensor:
        """How well each edge's tail agrees with what its head became, [edges]."""
        heads = F.normalize(outputs).index_select(0, self.heads)
        tails = F.normalize(inputs).tanh().index_select(0, self.tails)
        return (heads * tails).sum(1)
