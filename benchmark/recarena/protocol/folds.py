"""A split made ready for jobs, in two halves: tuning is never handed the second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, Ragged
from recarena.api.inputs import Train
from recarena.data.dataset import TEST, TRAIN, VALID, Dataset, fingerprint_features
from recarena.data.hashing import digest
from recarena.errors import InputError
from recarena.protocol.candidates import CandidateRule
from recarena.protocol.cases import Holdout, hold_out
from recarena.reading.tables import place
from recarena.text import counted, counted_with


@dataclass(frozen=True, eq=False)
class Stage:
    """The rows that are known at one stage, and the holdout that follows them."""

    known: Train
    holdout: Holdout

    def fingerprint(self) -> str:
        known = self.known
        features = [
            fingerprint_features(known.user_features),
            fingerprint_features(known.item_features),
        ]
        rows = digest(
            known.n_users, known.n_items, known.users, known.items, known.ratings, known.times
        )
        negatives = {name: digest(*drawn.flat()) for name, drawn in self.holdout.negatives.items()}
        return digest(rows, features, self.holdout.fingerprint(), negatives)


@dataclass(frozen=True, eq=False)
class Fold:
    tuning: Stage  # training rows, then validation
    testing: Stage  # training and validation rows, then the test
    notes: tuple[str, ...]
    has_cold_users: bool  # test users with no history, who are shown apart


def make_fold(
    dataset: Dataset,
    parts: Array,
    candidates: Sequence[str],
    seed: int,
    fixed: pd.DataFrame | None,
    exclude_seen: bool,
    needs_history: bool,
) -> Fold:
    """`fixed` holds test negatives (user, item) for the first candidate set."""
    train, both = dataset.as_train(parts == TRAIN), dataset.as_train(parts < TEST)
    counts = train.item_counts
    valid = hold_out(dataset, parts, VALID, train, counts, seed, exclude_seen, needs_history)
    test = hold_out(dataset, parts, TEST, both, counts, seed, exclude_seen)
    rules = {name: CandidateRule.parse(name) for name in candidates}
    notes = []
    if fixed is not None:
        negatives, note = _fixed_negatives(fixed, dataset, test)
        test = replace(test, negatives={candidates[0]: negatives})
        notes.append(note)
        if candidates[0] == "fixed":
            rules["fixed"] = CandidateRule("uniform", int(negatives.lengths.max()))
    for name, rule in rules.items():
        if name == candidates[0]:
            valid = valid.with_negatives(name, rule)
        if name in test.negatives or rule.method == "full":
            continue
        test = test.with_negatives(name, rule)
        if short := int((test.negatives[name].lengths < rule.size).sum()):
            notes.append(
                f"{name}: {counted_with(short, 'user', 'has', 'have')} fewer than {rule.size} "
                "items to draw from, and all of those are the negatives."
            )
    cold = int((test.revealed.histories.lengths == 0).sum())
    is_apart = needs_history and 0 < cold < len(test)
    if cold:
        note = f"{counted_with(cold, 'test user', 'has', 'have')} no history."
        if is_apart:
            note += " Such users are shown apart, and count in neither validation nor the ranks."
        notes.append(note)
    if unseen := int((train.item_counts[test.targets.flat()[1]] == 0).sum()):
        notes.append(
            f"{counted_with(unseen, 'test row', 'has', 'have')} an item with no training row. "
            "Such rows are scored too."
        )
    if candidates and (repeated := int(test.targets.is_in(test.revealed.histories).sum())):
        fate = "masked, and counts as a miss" if exclude_seen else "ranked like any other"
        notes.append(
            f"{counted_with(repeated, 'test row', 'repeats', 'repeat')} a seen item. "
            f"Such a target is {fate}."
        )
    return Fold(Stage(train, valid), Stage(both, test), tuple(notes), is_apart)


def _fixed_negatives(table: pd.DataFrame, dataset: Dataset, test: Holdout) -> tuple[Ragged, str]:
    n_items = len(dataset.item_ids)
    users, items = dataset.user_ids.find(table["user"]), dataset.item_ids.find(table["item"])
    rows = pd.Index(test.revealed.users).get_indexer(pd.Index(users))
    usable = (rows >= 0) & (items >= 0)
    pairs = np.unique(dataset.pairs(rows, items)[usable])
    is_target = np.isin(pairs, dataset.pairs(*test.targets.flat()))
    is_seen = np.isin(pairs, dataset.pairs(*test.masked.flat())) & ~is_target
    rows, items = np.divmod(pairs[~is_target & ~is_seen], n_items)
    negatives = Ragged.grouped(items, rows, len(test))
    _refuse_telling_negatives(negatives, test, n_items, place(table))
    lacking = (negatives.lengths == 0) & (test.excluded().lengths < n_items)
    if lacking.any():
        user = dataset.user_ids.names[test.revealed.users[lacking.argmax()]]
        raise InputError(
            f"{place(table)} has no negatives for {counted(lacking.sum(), 'test user')}, such as {user!r}"
        )
    note = (
        f"The test negatives come from a file. Removed from it: {counted(is_target.sum(), 'target')}, "
        f"{counted(is_seen.sum(), 'seen item')}, {counted(usable.sum() - len(pairs), 'repeat')} and "
        f"{counted((~usable).sum(), 'row')} whose user has no test or whose item is not in the data."
    )
    return negatives, note


def _refuse_telling_negatives(negatives: Ragged, test: Holdout, n_items: int, source: str) -> None:
    """If negatives were drawn from unseen items alone, a seen candidate must be the target."""
    seen = test.revealed.histories
    expected_by_chance = (negatives.lengths * seen.lengths).sum() / n_items
    if (
        expected_by_chance >= 5
        and test.listable.is_in(seen).any()
        and not negatives.is_in(seen).any()
    ):
        raise InputError(
            f"{source} holds no item that its user has seen, while some targets are seen items, "
            "which gives those targets away. Draw the negatives from all items, or set "
            "`exclude_seen: true`"
        )
