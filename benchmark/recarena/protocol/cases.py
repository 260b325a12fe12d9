"""The questions and answers of validation or the test. Models get the queries, and nothing else of it."""

from dataclasses import dataclass, field, replace

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.inputs import Queries, Train
from recarena.data.dataset import Dataset
from recarena.data.hashing import digest, mix, salt
from recarena.protocol.candidates import CandidateRule, draw_negatives


@dataclass(frozen=True, eq=False)
class Holdout:
    """Each array has a row for each user with a target."""

    revealed: Queries  # all the rows of earlier parts
    targets: Ragged  # oldest first
    ratings: Ragged  # of the targets
    preceding: Ragged  # for each target, how many revealed rows precede it
    keys: Array  # seeds each user's negatives and order of tied scores
    item_counts: Array  # in the training part
    masked: Ragged  # the items that cannot be listed: all the revealed ones, or none
    listable: Ragged  # the distinct targets that are not masked
    negatives: dict[str, Ragged] = field(default_factory=dict)  # by candidate set; `full` has none

    def __len__(self) -> int:
        return len(self.keys)

    def list_queries(self, rows: Array) -> Queries:
        """One query for each user, as of the first target."""
        first = self.preceding[rows].head(np.array(1)).flat()[1]
        return self.revealed.take(rows).head(first)

    def excluded(self) -> Ragged:
        """Masked items and targets: those that cannot be negatives."""
        return self.masked.joined(self.targets)

    def with_negatives(self, name: str, rule: CandidateRule) -> "Holdout":
        if rule.method == "full":
            return self
        weights = self.item_counts if rule.method == "popular" else np.ones_like(self.item_counts)
        drawn = draw_negatives(
            mix(self.keys, salt(rule.method, 0)), self.excluded(), weights, rule.size
        )
        return replace(self, negatives={**self.negatives, name: drawn})

    def fingerprint(self) -> str:
        """Of the answers; the revealed rows are fingerprinted with their own part."""
        columns = self.targets, self.ratings, self.preceding, self.masked
        return digest(
            self.revealed.users, self.keys, *(digest(*column.flat()) for column in columns)
        )


def hold_out(
    dataset: Dataset,
    parts: Array,
    part: int,
    revealed: Train,
    item_counts: Array,
    seed: int,
    exclude_seen: bool,
    with_history_only: bool = False,
) -> Holdout:
    """The holdout of one part. `revealed` holds the rows of the parts before it."""
    rows = dataset.rows
    lengths = revealed.by_user.histories.lengths
    held = np.flatnonzero(parts == part)
    has_history = lengths[rows.users[held]] > 0
    if with_history_only and has_history.any():
        held = held[has_history]
    users, numbers = np.unique(rows.users[held], return_inverse=True)
    first_rows = np.cumsum(lengths) - lengths
    preceding = np.cumsum(parts < part)[held] - first_rows[rows.users[held]]
    targets = Ragged.grouped(rows.items[held], numbers, len(users))
    queries = revealed.by_user.take(users)
    masked = queries.histories if exclude_seen else queries.histories.tail(0)
    return Holdout(
        revealed=queries,
        targets=targets,
        ratings=Ragged.grouped(rows.ratings[held], numbers, len(users)),
        preceding=Ragged.grouped(preceding, numbers, len(users)),
        keys=mix(salt(f"holdout {part}", seed), dataset.user_ids.keys[users]),
        item_counts=item_counts,
        masked=masked,
        listable=targets.without(masked),
    )
