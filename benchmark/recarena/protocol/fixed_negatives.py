"""Test negatives that come from a file."""

from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.data.dataset import Dataset
from recarena.errors import InputError
from recarena.text import counted

_NO_ACCIDENT = 5  # if chance would put so many seen items in a file, and it has none


@dataclass(frozen=True, eq=False)
class FixedNegatives:
    """A file's rows as indices, with -1 for an id that the dataset lacks."""

    source: str
    users: Array
    items: Array

    def for_cases(self, cases: Cases, dataset: Dataset) -> tuple[Ragged, str]:
        """Each case's negatives, which are its user's; and what the board says about the file."""
        is_usable = np.isin(self.users, cases.users) & (self.items >= 0)
        order = np.argsort(self.users[is_usable])
        users, items = self.users[is_usable][order], self.items[is_usable][order]
        by_user = Ragged.grouped(items, users, len(dataset.user_ids)).distinct()
        listed = by_user[cases.users]
        is_target = listed.is_in(cases.targets)
        is_masked = listed.is_in(cases.masked) & ~is_target
        negatives = listed.where(~is_target & ~is_masked)

        self._refuse_gaps(negatives, cases, dataset)
        self._refuse_leak(negatives, cases, len(dataset.item_ids))
        n_repeats = len(items) - by_user.lengths.sum()
        note = (
            "The test negatives come from a file. Removed from it: "
            f"{counted(is_target.sum(), 'target')}, {counted(is_masked.sum(), 'seen item')}, "
            f"{counted(n_repeats, 'repeat')} and {counted((~is_usable).sum(), 'row')} whose user "
            "has no test or whose item is not in the data."
        )
        return negatives, note

    def _refuse_gaps(self, negatives: Ragged, cases: Cases, dataset: Dataset) -> None:
        could_have_some = cases.masked.lengths + cases.targets.lengths < len(dataset.item_ids)
        lacking = np.unique(cases.users[(negatives.lengths == 0) & could_have_some])
        if len(lacking):
            raise InputError(
                f"{self.source} has no negatives for {counted(len(lacking), 'test user')}, "
                f"such as {dataset.user_ids.names[lacking[0]]!r}"
            )

    def _refuse_leak(self, negatives: Ragged, cases: Cases, n_items: int) -> None:
        """If the negatives were drawn from unseen items alone, a seen candidate is the target."""
        if cases.exclude_seen or not cases.targets.is_in(cases.seen).any():
            return
        expected_by_chance = (negatives.lengths * cases.seen.lengths).sum() / n_items
        if expected_by_chance >= _NO_ACCIDENT and not negatives.is_in(cases.seen).any():
            raise InputError(
                f"{self.source} holds no item that its user has seen, while some targets are "
                "seen items, which gives those targets away. Draw the negatives from all items, "
                "or set `exclude_seen: true`"
            )
