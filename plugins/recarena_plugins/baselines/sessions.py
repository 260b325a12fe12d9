"""Nearest neighbours among sessions."""

import numpy as np
from pydantic import PositiveInt
from scipy.sparse import csr_array

from recarena import Array, Context, Model, Queries, Ragged, Train
from recarena_plugins.baselines.histories import behind_latest, faded, weighted
from recarena_plugins.baselines.profiles import CatalogueModel
from recarena_plugins.baselines.scaling import scaled
from recarena_plugins.bounds import Exponent, Share
from recarena_plugins.kernels.nearest import nearest
from recarena_plugins.kernels.votes import votes


class SessionKNN(CatalogueModel):
    """STAN (Garg et al., 2019): the sessions most like the query's own vote for their items.

    Where the data has no sessions, all the rows of a user are one.
    """

    class Params(Model.Params):
        neighbours: PositiveInt = 200
        fading: Exponent = 1.0  # in the query's session
        vote_fading: Exponent = 0.7  # with the distance from the shared item, in a neighbour
        backward: Share = 0.35  # how much a neighbour's items before the shared one count
        rarity: Share = 0.4  # a shared item with n rows counts n ^ -rarity

    search = {
        "neighbours": {"low": 30, "high": 2000, "log": True},
        "fading": {"low": 0.2, "high": 1.8},
        "vote_fading": {"low": 0.0, "high": 1.3},
        "backward": {"low": 0.1, "high": 1.0},
        "rarity": {"low": 0.0, "high": 0.8},
    }
    portfolio = [
        {"neighbours": 100, "fading": 1.0, "vote_fading": 0.7, "backward": 0.2, "rarity": 0.3},
        {"neighbours": 500, "fading": 1.0, "vote_fading": 0.7, "backward": 0.8, "rarity": 0.6},
        {"neighbours": 500, "fading": 0.4, "vote_fading": 0.2, "backward": 0.8, "rarity": 0.4},
    ]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        params = self.params
        context.reserve(64 * len(train), "The index of sessions")
        sessions = _sessions(train)
        by_session = weighted(sessions, np.ones(len(train)), train.n_items)
        by_session.data[:] = 1  # repeats were summed
        rarities = train.item_counts.clip(1) ** -params.rarity
        unit_rows = scaled(by_session, rows=by_session.sum(axis=1) ** -0.5, columns=rarities)
        self.by_item = csr_array(unit_rows.T)
        starts = np.append(0, np.cumsum(sessions.lengths)).astype(np.uint64)
        # A kernel's rows, since SciPy would be free to sort the items. They need no values.
        self.sessions = starts, train.items.astype(np.uint32), np.empty(0, np.float32)
        fading = params.vote_fading if train.has_order else 0
        self.by_distance = np.arange(1, sessions.lengths.max() + 1, dtype=np.float32) ** -fading
        self.backward = params.backward if train.has_order else 1

    def profiles(self, queries: Queries) -> csr_array:
        if queries.sessions is not None:
            is_current = behind_latest(queries.sessions) == 0
            queries = queries.tail(queries.sessions.where(is_current).lengths)
        return faded(self.train, queries, self.params.fading, time_fading=0)

    def predict_all(self, profiles: csr_array) -> Array:
        neighbours = nearest(profiles, self.by_item, self.params.neighbours)
        return votes(profiles, neighbours, self.sessions, self.by_distance, self.backward)


def _sessions(train: Train) -> Ragged:
    """The items of each session, in order."""
    is_first = train.positions == 0
    if train.sessions is not None:
        is_first[1:] |= np.diff(train.sessions) != 0
    return Ragged.grouped(train.items, np.cumsum(is_first) - 1, int(is_first.sum()))
