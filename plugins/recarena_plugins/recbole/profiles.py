"""Showing a query's history to a general network.

Such a network copies the training rows into tables when it is built, and looks a user up in them
when it scores. To score a query's history instead, we hand it tables that hold the queries' rows.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recarena import NEW_USER, Array, Queries, Ragged, Train
from recarena_plugins.recbole.bridge import last_occurrences


@dataclass(frozen=True)
class Profiles:
    """For each of B queries, the items of `Train.profiles`: each once, and oldest first."""

    ids: Ragged  # RecBole's item ids
    ratings: Ragged  # the latest rating of each

    @classmethod
    def of(cls, train: Train, queries: Queries) -> "Profiles":
        """Join each query's history to its user's training rows."""
        trained = train.by_user.take(queries.users)
        trained = trained.head(trained.histories.lengths * (queries.users != NEW_USER))
        owners, items = trained.histories.joined(queries.histories).flat()
        ratings = trained.ratings.joined(queries.ratings).values
        times = trained.times.joined(queries.times).values

        kept = last_occurrences(owners * train.n_items + items)
        kept = kept[np.lexsort([kept, times[kept], owners[kept]])]
        return cls(
            ids=Ragged.grouped(items[kept] + 1, owners[kept], len(queries)),
            ratings=Ragged.grouped(ratings[kept], owners[kept], len(queries)),
        )

    @property
    def width(self) -> int:
        """The length of the longest profile, and at least 1."""
        return max(1, int(self.ids.lengths.max()))

    def matrix(self, n_ids: int) -> Any:
        """The sparse matrix [B, n_ids], with 1 for each item of a profile."""
        owners, ids = self.ids.flat()
        ones = np.ones(len(ids), np.float32)
        return sparse.csr_matrix((ones, (owners, ids)), shape=(len(self.ids), n_ids))


class _QueryTable:
    """Stands in for a table with a row for each user; any look-up gives the queries' rows.

    Writing the rows into the real table would not do, as one user may have several queries.
    """

    def __init__(self, rows: Any) -> None:
        self.rows = rows
        self.shape = rows.shape

    def __getitem__(self, users: Any) -> Any:
        return self.rows


def reads_profiles(network_class: type) -> bool:
    """Whether `with_profiles` knows the tables of this class or of one that it extends."""
    return any(base.__name__ in _TABLES for base in network_class.__mro__)


def with_profiles(network: Any, profiles: Profiles) -> Any:
    """A shallow copy of a network that scores these profiles. The network stays as it was.

    Args:
        network: A network whose class `reads_profiles`.
        profiles: One for each user of the copy's next `full_sort_predict`, in the same order.
    """
    name = next(base.__name__ for base in type(network).__mro__ if base.__name__ in _TABLES)
    tables = _TABLES[name](network, profiles)
    reader = copy(network)
    for attribute, rows in tables.items():
        setattr(reader, attribute, _QueryTable(rows))
    return reader


def _ids(network: Any, ids: Array) -> Tensor:
    return torch.tensor(ids, dtype=torch.int64, device=network.device)


def _floats(network: Any, values: Array) -> Tensor:
    return torch.tensor(values.astype(np.float32), device=network.device)


def _autoencoder_tables(network: Any, profiles: Profiles) -> dict[str, Any]:
    ids = profiles.ids.padded(profiles.width, 0)
    return {"history_item_id": _ids(network, ids), "history_item_value": _floats(network, ids > 0)}


def _diffrec_tables(network: Any, profiles: Profiles) -> dict[str, Any]:
    tables = _autoencoder_tables(network, profiles)
    if network.time_aware:  # weights rise evenly from the oldest item to the latest
        last_positions = np.maximum(profiles.ids.lengths - 1, 1)
        recency = np.arange(profiles.width) / last_positions[:, None]
        weights = network.w_min + (network.w_max - network.w_min) * recency
        tables["history_item_value"] *= _floats(network, weights)
    return tables


def _dmf_tables(network: Any, profiles: Profiles) -> dict[str, Any]:
    if network.i_embedding is None:  # fill its cache here, or each copy would compute it again
        network.i_embedding = network.get_item_embedding()
    tables = _autoencoder_tables(network, profiles)
    if network.inter_matrix_type == "rating":
        tables["history_item_value"] = _floats(network, profiles.ratings.padded(profiles.width, 0))
    return tables


def _item_similarity_tables(network: Any, profiles: Profiles) -> dict[str, Any]:
    lengths = profiles.ids.lengths.clip(min=1)  # FISM and NAIS divide by it
    return {
        "history_item_matrix": _ids(network, profiles.ids.padded(profiles.width, 0)),
        "history_lens": _ids(network, lengths),
    }


def _simplex_tables(network: Any, profiles: Profiles) -> dict[str, Any]:
    width = network.history_item_id.shape[1]  # as in training, so `history_len` at most
    latest = profiles.ids.tail(width)
    return {
        "history_item_id": _ids(network, latest.padded(width, 0)),
        "history_item_len": _ids(network, latest.lengths),
    }


def _linear_tables(network: Any, profiles: Profiles) -> dict[str, Any]:
    return {"interaction_matrix": profiles.matrix(network.n_items)}


# By the name of a network's class: its attributes that hold histories, filled from profiles.
_TABLES: dict[str, Callable[[Any, Profiles], dict[str, Any]]] = {
    "AutoEncoderMixin": _autoencoder_tables,
    "DiffRec": _diffrec_tables,
    "DMF": _dmf_tables,
    "FISM": _item_similarity_tables,
    "NAIS": _item_similarity_tables,
    "SimpleX": _simplex_tables,
    "ADMMSLIM": _linear_tables,
    "SLIMElastic": _linear_tables,
    "NCEPLRec": _linear_tables,
}
