"""Networks that are fitted by being built. They compute with NumPy, so they stay on the CPU."""

from typing import Any, ClassVar

import numpy as np
import torch

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.recbole.bridge import USER, Config, Data, shipped_settings
from recarena_plugins.recbole.catalogue import Traits
from recarena_plugins.recbole.profiles import Profiles, reads_profiles, with_profiles

_BYTES_PER_ITEM_PAIR = 48  # in all the matrices that ADMMSLIM holds at once
_QUERIES_PER_CALL = 128


class ClosedForm(Model):
    """A RecBole network with no training loop, and so with none of the loop's parameters."""

    recbole: ClassVar[Any]  # the network's class
    traits: ClassVar[Traits]

    def fit(self, train: Train, context: Context) -> None:
        """Build the network, which solves for its weights."""
        if self.traits.holds_item_pairs:
            context.reserve(
                _BYTES_PER_ITEM_PAIR * train.n_items**2,
                f"A matrix of {train.n_items:,} by {train.n_items:,} items",
            )
        torch.manual_seed(context.seed)
        settings = shipped_settings(self.recbole.__name__) | self.traits.settings
        settings |= self.params.model_dump()
        settings |= {"device": torch.device("cpu"), "seed": context.seed}
        self.train = train
        self.network = self.recbole(Config(**settings), Data(train, None))

    def score(self, queries: Queries, items: Array) -> Array:
        """Item indices [B, C] -> scores [B, C]."""
        starts = range(_QUERIES_PER_CALL, len(queries), _QUERIES_PER_CALL)
        scores = [
            np.take_along_axis(self.score_all(queries.take(rows)), items[rows], axis=1)
            for rows in np.split(np.arange(len(queries)), starts)
        ]
        return np.concatenate(scores)

    @torch.no_grad()
    def score_all(self, queries: Queries) -> Array:
        """Scores [B, n_items]. A user of whom nothing is known gets the items' popularity."""
        profiles = Profiles.of(self.train, queries)
        network = self.network
        if reads_profiles(self.recbole):
            network = with_profiles(network, profiles)
        by_id = network.full_sort_predict({USER: torch.tensor(queries.users + 1)})
        scores: Array = by_id.reshape(len(queries), -1)[:, 1:].float().numpy()
        scores[profiles.ids.lengths == 0] = self.train.item_counts / len(self.train)
        return scores
