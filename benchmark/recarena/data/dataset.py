"""A dataset in memory: rows of indices, in the protocol's order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, read_only
from recarena.api.features import Features
from recarena.api.inputs import Train
from recarena.data.hashing import digest, mix, salt, text_keys
from recarena.reading.attributes import item_tags
from recarena.reading.cells import ticks_per_second

TRAIN, VALID, TEST = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Ids:
    """Original ids. They are numbered in the order of their hashes, so an index tells nothing."""

    names: Array
    keys: Array

    @classmethod
    def number(cls, column: "pd.Series[str]") -> tuple["Ids", Array]:
        """The ids of a categorical column, and each row's index."""
        names = column.cat.categories.to_numpy(object)
        keys = text_keys(names)
        order = np.argsort(keys, kind="stable")
        return cls(names[order], keys[order]), np.argsort(order)[column.cat.codes.to_numpy()]

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: "pd.Series[str] | list[str]") -> Array:
        """Indices, with -1 for an id that the dataset lacks."""
        return pd.Index(self.names, dtype="str").get_indexer(pd.Index(names, dtype="str"))

    def in_reading_order(self) -> Array:
        """Indices sorted by id, with 9 before 10."""
        return np.array(sorted(range(len(self)), key=lambda i: (len(self.names[i]), self.names[i])))


@dataclass(frozen=True, eq=False)
class Rows:
    users: Array
    items: Array
    ratings: Array
    times: Array
    parts: Array  # TRAIN, VALID or TEST in a ready-made split; else all TRAIN

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Array) -> "Rows":
        return Rows(*(read_only(column[rows]) for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    rows: Rows  # by user, then by time
    user_ids: Ids
    item_ids: Ids
    user_features: Features
    item_features: Features
    has_ratings: bool
    has_times: bool
    has_order: bool = True  # False where neither times nor row order say what came first
    tags: pd.DataFrame | None = None  # user and item indices, tag
    notes: tuple[str, ...] = ()  # what reading and filtering did, for the board

    def pairs(self, users: Array, items: Array) -> Array:
        """One integer for each (user, item)."""
        return np.asarray(users * len(self.item_ids) + items)

    def row_hashes(self, purpose: str, seed: int) -> Array:
        """A random word for each row that depends on nothing but its user's and item's ids."""
        users = mix(salt(purpose, seed), self.user_ids.keys)
        return mix(users[self.rows.users], self.item_ids.keys[self.rows.items])

    def keeping(self, rows: Array, note: str | None = None) -> "Dataset":
        return replace(
            self, rows=self.rows.take(rows), notes=self.notes + ((note,) if note else ())
        )

    def as_train(self, mask: Array) -> Train:
        """The chosen rows as a model sees them. Tags of any other row stay out."""
        rows, features = self.rows.take(mask), self.item_features
        if self.tags is not None:
            tagged = self.pairs(self.tags["user"].to_numpy(), self.tags["item"].to_numpy())
            known = pd.Index(tagged).isin(self.pairs(rows.users, rows.items))
            tags = item_tags(self.tags[known], len(self.item_ids))
            features = Features(features.n_rows, {**features.columns, "tags": tags})
        sizes = len(self.user_ids), len(self.item_ids)
        columns = rows.users, rows.items, rows.ratings, rows.times
        return Train(*sizes, *columns, self.user_features, features, ticks_per_second(rows.times))

    def fingerprint(self) -> str:
        """Of the rows, whatever their order."""
        rows = self.rows
        words = mix(self.row_hashes("fingerprint", 0), rows.ratings.view(np.uint32))
        return digest(int((mix(words, rows.times) if self.has_times else words).sum()))


def fingerprint_features(features: Features) -> str:
    return digest(*(digest(n, c.kind, *c.arrays(), c.labels) for n, c in features.columns.items()))
