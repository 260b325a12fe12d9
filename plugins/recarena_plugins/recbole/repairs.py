"""Subclasses of the few RecBole networks that cannot serve as they are.

Each keeps its parent's name, by which its shipped settings are found.
"""

from typing import Any

import numpy as np
import torch
from recbole.model import general_recommender as general
from recbole.model.abstract_recommender import GeneralRecommender
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from recarena import CannotRun
from recarena_plugins.recbole.bridge import USER, Batch, Config, Data


class DGCF(general.DGCF):  # type: ignore[misc]
    """Caps its sample of users and items. Under a large batch, RecBole's asks for too many."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(config, dataset)
        self.cor_batch_size: int = min(self.cor_batch_size, self.n_users, self.n_items)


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
    """Says why it cannot run, where RecBole's fails a bare assertion or diverges."""

    def __init__(self, config: Config, dataset: Data) -> None:
        if config["user_hidden_size_list"][-1:] != config["item_hidden_size_list"][-1:]:
            raise CannotRun("user_hidden_size_list and item_hidden_size_list must end in one size")
        if config["inter_matrix_type"] == "rating" and dataset.train.ratings.min() < 0:
            raise CannotRun("inter_matrix_type: rating needs ratings of 0 or more")
        super().__init__(config, dataset)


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
    general.DGCF: DGCF,
    general.DiffRec: DiffRec,
    general.DMF: DMF,
    general.NCEPLRec: NCEPLRec,
    general.NGCF: NGCF,
}


def repaired(network: Any) -> Any:
    """Our version of one of RecBole's classes, or the class itself if it needs none."""
    return _REPAIRS.get(network, network)
