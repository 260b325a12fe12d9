"""From the held-out rows of validation or the test to cases."""

from dataclasses import replace

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.api.inputs import Queries, Train
from recarena.api.randomness import mix, salt
from recarena.data.dataset import Dataset
from recarena.errors import InputError
from recarena.protocol.protocol import Protocol
from recarena.protocol.splits import Division

MOST_SUCCESSIVE_CASES = 1_000_000  # each has a stored list


def make_cases(
    dataset: Dataset, division: Division, part: int, known: Train, protocol: Protocol
) -> Cases:
    """The cases of one part.

    Args:
        dataset: All the rows.
        division: The part of each, and which of them are targets.
        part: `VALID` or `TEST`.
        known: The rows of the parts before it, which are revealed.
        protocol: Its task says which targets may share a case.
    """
    maker = _CaseMaker(dataset, division, part, protocol)
    cases = maker.step_by_step() if division.is_step_by_step else maker.at_once(known)
    if not division.new_items_only:
        return cases
    is_of_part = np.bincount(dataset.rows.items[division.parts == part], minlength=known.n_items)
    return replace(cases, allowed=is_of_part > 0)


class _CaseMaker:
    def __init__(self, dataset: Dataset, division: Division, part: int, protocol: Protocol) -> None:
        self.dataset = dataset
        self.division = division
        self.part = part
        self.protocol = protocol
        self.targets = np.flatnonzero((division.parts == part) & division.is_scored)  # row numbers

    def at_once(self, known: Train) -> Cases:
        """No case is shown a row of its own part."""
        users = self.dataset.rows.users
        is_first = self.protocol.task.case_starts(users[self.targets])
        first_targets = self.targets[is_first]
        revealed = known.by_user.take(users[first_targets])
        queries = revealed
        if self.dataset.has_order:
            queries = revealed.head(self._n_before(first_targets, self.division.parts < self.part))
        keys = self._user_keys(queries)
        return self._cases(queries, is_first, revealed.histories, keys)

    def step_by_step(self) -> Cases:
        """Each step with a target is a case, whose history is all of its user's earlier rows."""
        dataset = self.dataset
        steps = dataset.rows.steps()
        is_first = np.diff(steps[self.targets], prepend=-1) > 0
        step_starts = np.searchsorted(steps, steps[self.targets[is_first]])
        is_shown = self.division.parts <= self.part
        n_before = self._n_before(step_starts, is_shown)
        whole = dataset.as_train(is_shown).by_user.take(dataset.rows.users[step_starts])
        queries = whole.head(n_before)
        keys = mix(self._user_keys(queries), n_before)
        cases = self._cases(queries, is_first, queries.histories, keys)

        if self.division.targets == "last":
            return cases.take(np.flatnonzero(np.diff(cases.users, append=-1)))
        if self.division.targets == "random":
            order = np.lexsort((mix(keys, salt("random target", 0)), cases.users))
            return cases.take(order[np.diff(cases.users, append=-1) != 0])
        if len(cases) > MOST_SUCCESSIVE_CASES:
            raise InputError(
                f"successive targets give {len(cases):,} cases, which is past the limit of "
                f"{MOST_SUCCESSIVE_CASES:,}; set `targets: random` in `split`, or hold out less"
            )
        return cases

    def _n_before(self, rows: Array, is_shown: Array) -> Array:
        """For each of some rows, how many shown rows of the same user precede it."""
        users = self.dataset.rows.users
        n_shown_before = np.cumsum(is_shown) - is_shown
        users_first_rows = np.searchsorted(users, users[rows])
        return np.asarray(n_shown_before[rows] - n_shown_before[users_first_rows])

    def _user_keys(self, queries: Queries) -> Array:
        purpose = salt(f"holdout {self.part}", self.protocol.seed)
        return mix(purpose, self.dataset.user_ids.keys[queries.users])

    def _cases(self, queries: Queries, is_first: Array, seen: Ragged, keys: Array) -> Cases:
        rows = self.dataset.rows
        case_numbers = np.cumsum(is_first) - 1
        return Cases(
            queries=queries,
            targets=Ragged.grouped(rows.items[self.targets], case_numbers, len(queries)),
            ratings=Ragged.grouped(rows.ratings[self.targets], case_numbers, len(queries)),
            seen=seen,
            exclude_seen=self.protocol.masks_seen(self.dataset),
            keys=keys,
        )
