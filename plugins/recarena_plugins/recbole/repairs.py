"""Subclasses of the few RecBole networks that cannot serve as they are.

Each keeps its parent's name, by which its shipped settings are found.
"""

from typing import Any

import numpy as np
import torch
from recbole.model import context_aware_recommender as context_aware
from recbole.model import general_recommender as general
from recbole.model.abstract_recommender import GeneralRecommender
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from recarena import CannotRun
from recarena_plugins.recbole import speedups
from recarena_plugins.recbole.bridge import USER, Batch, Config, Data


class DiffRec(general.DiffRec):  # type: ignore[misc]
    """Keeps its noise schedule in float32, since Apple's GPUs have no float64."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(Config(**config | {"device": torch.device("cpu")}), dataset)
        # The denominator is too near 0 to be taken after rounding.
        self.signal_to_noise: Tensor = self.alphas_cumprod / (1 - self.alphas_cumprod)
        self.device = config["device"]
        for name, value in list(vars(self).items()):
            if isinstance(value, Tensor):
                rounded = value.float() if value.is_floating_point() else value
                setattr(self, name, rounded.to(self.device))

    def SNR(self, steps: Tensor) -> Tensor:
        """The signal-to-noise ratio at each of the diffusion steps [B]."""
        return self.signal_to_noise[steps]


class DMF(general.DMF):  # type: ignore[misc]
    """Ends its towers without a ReLU, under which no pair's logit could fall below 0.

    It also says why it cannot run, where RecBole's fails a bare assertion or diverges.
    """

    def __init__(self, config: Config, dataset: Data) -> None:
        if config["user_hidden_size_list"][-1:] != config["item_hidden_size_list"][-1:]:
            raise CannotRun("user_hidden_size_list and item_hidden_size_list must end in one size")
        if config["inter_matrix_type"] == "rating" and dataset.train.ratings.min() < 0:
            raise CannotRun("inter_matrix_type: rating needs ratings of 0 or more")
        super().__init__(config, dataset)
        del self.user_fc_layers.mlp_layers[-1]
        del self.item_fc_layers.mlp_layers[-1]

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        """The logits [B] of B pairs. A user or an item passes through its tower only once."""
        users, user_of_pair = user.unique(return_inverse=True)
        items, item_of_pair = item.unique(return_inverse=True)
        columns = self.history_user_value.new_zeros(len(items), self.n_users)
        columns.scatter_(1, self.history_user_id[items], self.history_user_value[items])
        user_vectors = self.user_fc_layers(self.get_user_embedding(users))
        item_vectors = self.item_fc_layers(self.item_linear(columns))
        user_vectors = torch.index_select(user_vectors, 0, user_of_pair)
        item_vectors = torch.index_select(item_vectors, 0, item_of_pair)
        return torch.sum(user_vectors * item_vectors, dim=1)


class DSSM(context_aware.DSSM):  # type: ignore[misc]
    """Divides its cosine by a temperature. As a logit, a bare cosine cannot say more than 73%."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(config, dataset)
        self.temperature: float = config["temperature"]

    def forward(self, interaction: Batch) -> Tensor:
        """The logits [B] of B pairs."""
        cosines: Tensor = super().forward(interaction)
        return cosines / self.temperature


class NCEPLRec(GeneralRecommender):  # type: ignore[misc]
    """Keeps the projection of histories, which RecBole's discards after embedding its users."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(config, dataset)
        matrix = dataset.inter_matrix("csr")
        popularity = matrix.sum(axis=0, dtype=np.float64).getA1().clip(min=1)
        rarity = np.log(self.n_users / popularity ** config["beta"]).clip(min=0)
        _, singular_values, components = randomized_svd(
            matrix @ sparse.diags(rarity),
            config["rank"],
            power_iteration_normalizer="QR",
            random_state=config["seed"],
        )
        self.interaction_matrix = matrix
        self.projection = components.T * np.sqrt(singular_values)  # [items, rank]

        # A ridge regression from the projected histories back to the items.
        users = matrix @ self.projection
        gram = users.T @ users + config["reg_weight"] * np.eye(users.shape[1])
        self.item_weights = np.linalg.solve(gram, users.T @ matrix)  # [rank, items]

    def full_sort_predict(self, interaction: Batch) -> Tensor:
        """The scores of every item id for a batch's users, [B, ids]."""
        histories = self.interaction_matrix[interaction[USER].numpy()]
        return torch.tensor(histories @ self.projection @ self.item_weights)


class NGCF(general.NGCF):  # type: ignore[misc]
    """Drops messages only in training. RecBole's also drops them when it scores."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(config, dataset)
        self.training_dropout: float = config["message_dropout"]

    def forward(self) -> Any:
        """The final embeddings of all users and of all items."""
        self.message_dropout = self.training_dropout if self.training else 0.0
        return super().forward()


_REPAIRS = {
    general.DGCF: speedups.DGCF,
    general.DiffRec: DiffRec,
    general.DMF: DMF,
    context_aware.DSSM: DSSM,
    general.FISM: speedups.FISM,
    general.NAIS: speedups.NAIS,
    general.NCEPLRec: NCEPLRec,
    general.NGCF: NGCF,
}


def repaired(network: Any) -> Any:
    """Our version of one of RecBole's classes, or the class itself if it needs none."""
    return _REPAIRS.get(network, network)
