"""RecBole's MultiVAE, which here reads each user's items as a sparse row."""

from typing import Annotated, Any

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from recbole.model import general_recommender as general
from torch import Tensor, nn

from recarena import Array, Queries
from recarena.nn import Rate, Size, Width
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import Config, Data
from recarena_plugins.recbole.user_batches import UserBatches


class Network(general.MultiVAE):  # type: ignore[misc]
    """Holds its first layer as a row for each item id, so that it adds up only a user's own."""

    def __init__(self, config: Config, dataset: Data) -> None:
        super().__init__(config, dataset)
        first_layer = self.encoder.pop(0)
        self.input_weight = nn.Parameter(first_layer.weight.detach().T.contiguous())
        self.input_bias = first_layer.bias

    def build_histroy_items(self, dataset: Data) -> None:  # RecBole's spelling
        """Makes no table of histories, which RecBole pads to the longest."""


class MultiVAE(UserBatches, RecBoleNetwork):
    """Mult-VAE (Liang et al., 2018): a variational autoencoder with a softmax over the items."""

    class Params(RecBoleNetwork.Params):
        mlp_hidden_size: Annotated[tuple[Width, ...], Field(max_length=32)] = ()
        # It holds the means and then the log variances.
        latent_dimension: Annotated[Size, Field(multiple_of=2)] = 256
        dropout_prob: Rate = 0.5
        anneal_cap: NonNegativeFloat = 0.02
        total_anneal_steps: NonNegativeInt = 200
        learning_rate: PositiveFloat = 1e-2
        batch_size: PositiveInt = 256

    recbole = Network
    epochs_per_million = 5
    search = {
        "mlp_hidden_size": [[], [600]],
        "latent_dimension": [64, 128, 256, 512],
        "dropout_prob": {"low": 0.2, "high": 0.8, "step": 0.1},
        "anneal_cap": {"low": 2e-3, "high": 0.2, "log": True},
        "learning_rate": {"low": 1e-3, "high": 2e-2, "log": True},
    }
    portfolio = [
        {"latent_dimension": 128, "dropout_prob": 0.5, "anneal_cap": 0.02},
        {"latent_dimension": 256, "dropout_prob": 0.3, "anneal_cap": 0.1},
    ]

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"mlp_hidden_size": list(self.params.mlp_hidden_size)}

    def loss(self, batch: Array) -> Tensor:
        profiles = self.train.profiles(self.train.before(batch))
        means, log_variances = self._encode(profiles)
        logits = self._decode(self.network.reparameterize(means, log_variances))
        owners, items = profiles.nonzero()
        cells = self.tensor(owners.astype(np.int64) * self.train.n_items + items)
        likelihood = logits.float().log_softmax(1).flatten().index_select(0, cells).sum()
        divergence = (means.square() + log_variances.exp() - log_variances - 1).sum() / 2
        return (self._next_divergence_weight() * divergence - likelihood) / len(batch)

    def _next_divergence_weight(self) -> float:
        """It rises by 1 in `total_anneal_steps` steps, and stops at `anneal_cap`."""
        self.network.update += 1
        cap: float = self.params.anneal_cap
        steps: int = self.params.total_anneal_steps
        return min(cap, float(self.network.update) / steps) if steps else cap

    def _encode(self, profiles: Any) -> tuple[Tensor, Tensor]:
        """A CSR matrix [B, n_items] of ones -> the means and log variances of the codes."""
        network = self.network
        lengths = np.diff(profiles.indptr)
        values = self.tensor(np.repeat(lengths, lengths) ** -0.5)  # each row gets a norm of 1
        sums = F.embedding_bag(
            self.tensor(profiles.indices + 1),
            network.input_weight,
            self.tensor(profiles.indptr[:-1]),
            mode="sum",
            per_sample_weights=F.dropout(values, self.params.dropout_prob, network.training),
        )
        means, log_variances = network.encoder(sums + network.input_bias).float().chunk(2, dim=1)
        return means, log_variances

    def _decode(self, codes: Tensor) -> Tensor:
        logits: Tensor = self.network.decoder(codes)
        return logits[:, 1:]  # without the padding id

    def predict_all(self, queries: Queries) -> Tensor:
        means, _ = self._encode(self.train.profiles(queries))
        return self._decode(means)

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return torch.gather(self.predict_all(queries), 1, items)
