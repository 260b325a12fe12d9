"""A dataset in memory: rows of indices, in the protocol's order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, read_only
from recarena.api.features import Features
from recarena.api.inputs import Train
from recarena.api.randomness import pair_keys, text_keys
from recarena.api.split import Log, Parts
from recarena.data.features import item_tags
from recarena.text import reading_order

TRAIN, VALID, TEST = 0, 1, 2
PART_NAMES = {TRAIN: "train", VALID: "valid", TEST: "test"}


@dataclass(frozen=True, eq=False)
class Ids:
    """Original ids. They are numbered in the order of their hashes, so an index tells nothing."""

    names: Array
    keys: Array  # the hashes

    @classmethod
    def number(cls, column: "pd.Series[str]") -> tuple["Ids", Array]:
        """The ids of a categorical column, and each row's index."""
        names = column.cat.categories.to_numpy(object)
        keys = text_keys(names)
        order = np.argsort(keys, kind="stable")
        index_of_code = np.argsort(order)
        ids = cls(read_only(names[order]), keys[order])
        return ids, index_of_code[column.cat.codes.to_numpy()]

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: "pd.Series[str] | list[str]") -> Array:
        """Indices, with -1 for an id that the dataset lacks."""
        return pd.Index(self.names, dtype="str").get_indexer(pd.Index(names, dtype="str"))

    def column(self, indices: Array) -> pd.Categorical:
        """The ids of some indices, for a table."""
        return pd.Categorical.from_codes(indices, pd.Index(self.names, dtype="str"))

    def in_reading_order(self) -> Array:
        """Indices sorted by id, with 9 before 10."""
        return np.array(reading_order(self.names.tolist()))


@dataclass(frozen=True, eq=False)
class Rows:
    users: Array
    items: Array
    ratings: Array
    times: Array
    parts: Array  # TRAIN, VALID or TEST in a ready-made split; else all TRAIN
    events: Array | None = None  # indices into the dataset's `event_names`
    sessions: Array | None = None  # any numbers that tell a user's sessions or baskets apart
    is_target: Array | None = None  # False for a row that is only history; None if there is none

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Array) -> "Rows":
        columns = {name: column for name, column in vars(self).items() if column is not None}
        return Rows(**{name: read_only(column[rows]) for name, column in columns.items()})

    def targets(self) -> Array:
        """For each row, whether it may be a target."""
        return np.ones(len(self), bool) if self.is_target is None else self.is_target

    def session_numbers(self) -> Array | None:
        """Rising numbers, one for each run of a user's rows in one session."""
        if self.sessions is None:
            return None
        return np.asarray(np.cumsum(_changes(self.users) | _changes(self.sessions)) - 1)

    def steps(self) -> Array:
        """Rising numbers. The rows of a basket share one, since none of them came first."""
        sessions = self.session_numbers()
        if sessions is None:
            return np.arange(len(self))
        return np.asarray(np.cumsum(_changes(sessions) | _changes(self.times)) - 1)


def _changes(values: Array) -> Array:
    """True for the first value, and for each that differs from the one before."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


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
    has_cases: bool = False  # whether held-out rows came as histories, each with its target
    keeps_repeats: bool = False
    event_names: tuple[str, ...] = ()
    tags: pd.DataFrame | None = None  # user and item indices, tag
    notes: tuple[str, ...] = ()  # what reading and filtering did, for the board

    def pairs(self, users: Array, items: Array) -> Array:
        """One integer for each (user, item)."""
        return np.asarray(users * len(self.item_ids) + items)

    def row_keys(self, purpose: str, seed: int) -> Array:
        """A random word for each row that depends on nothing but its user's and item's ids."""
        user_keys = self.user_ids.keys[self.rows.users]
        return pair_keys(purpose, seed, user_keys, self.item_ids.keys[self.rows.items])

    def keeping(self, rows: Array) -> "Dataset":
        return replace(self, rows=self.rows.take(rows))

    def noting(self, note: str) -> "Dataset":
        return replace(self, notes=(*self.notes, note))

    def as_log(self, seed: int) -> Log:
        """All the rows as a split sees them."""
        rows = self.rows
        return Log(
            users=read_only(rows.users),
            items=read_only(rows.items),
            ratings=rows.ratings,
            times=rows.times,
            ticks_per_second=ticks_per_second(rows.times),
            has_times=self.has_times,
            has_order=self.has_order,
            has_item_features=len(self.item_features) > 0,
            is_target=rows.targets(),
            steps=rows.steps(),
            sessions=rows.session_numbers(),
            user_ids=self.user_ids.names,
            item_ids=self.item_ids.names,
            given=Parts(
                test=rows.parts == TEST,
                valid=rows.parts == VALID,
                targets="successive" if self.has_cases else "all",
            ),
            seed=seed,
            _user_keys=self.user_ids.keys,
            _item_keys=self.item_ids.keys,
        )

    def as_train(self, mask: Array) -> Train:
        """The chosen rows as a model sees them."""
        rows = self.rows.take(mask)
        sessions = rows.session_numbers()
        if sessions is not None:  # counted afresh, so that no gap tells of a held-out session
            sessions = read_only(sessions - sessions[np.searchsorted(rows.users, rows.users)])
        return Train(
            n_users=len(self.user_ids),
            n_items=len(self.item_ids),
            users=rows.users,
            items=rows.items,
            ratings=rows.ratings,
            times=rows.times,
            user_features=self.user_features,
            item_features=self._item_features_known_from(rows),
            ticks_per_second=ticks_per_second(rows.times),
            has_order=self.has_order,
            events=rows.events,
            event_names=self.event_names,
            is_target=rows.is_target,
            sessions=sessions,
        )

    def _item_features_known_from(self, rows: Rows) -> Features:
        """A user tags an item that they have, so the tags of a held-out row must stay out."""
        features = self.item_features
        if self.tags is None:
            return features
        tagged = self.pairs(self.tags["user"].to_numpy(), self.tags["item"].to_numpy())
        is_known = pd.Index(tagged).isin(self.pairs(rows.users, rows.items))
        tags = item_tags(self.tags[is_known], len(self.item_ids))
        return Features(features.n_rows, {**features.columns, "tags": tags})


def ticks_per_second(times: Array) -> int:
    """Seconds since 1970 stay below 1e11 until the year 5138, so larger times have a finer unit."""
    largest = int(times.max(initial=0))
    return next((ticks for ticks in (1, 10**3, 10**6) if largest < 10**11 * ticks), 10**9)
