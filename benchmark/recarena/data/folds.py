"""A split made ready for jobs, in two halves: tuning is never handed the second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, Ragged
from recarena.api.inputs import Train
from recarena.data.candidates import CandidateRule
from recarena.data.dataset import TEST, TRAIN, VALID, Dataset, fingerprint_features
from recarena.data.hashing import digest
from recarena.data.holdout import Holdout, hold_out
from recarena.data.tables import place
from recarena.errors import InputError
from recarena.text import counted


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


def make_fold(
    dataset: Dataset,
    parts: Array,
    candidates: Sequence[str],
    seed: int,
    fixed: pd.DataFrame | None = None,
) -> Fold:
    """`fixed` holds test negatives (user, item) for the first candidate set."""
    train, both = dataset.as_train(parts == TRAIN), dataset.as_train(parts < TEST)
    valid = hold_out(dataset, parts, VALID, train, train.item_counts, seed)
    test = hold_out(dataset, parts, TEST, both, train.item_counts, seed)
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
                f"{name}: {counted(short, 'user')} have fewer than {rule.size} unseen items to draw from; "
                "their targets are ranked against all that there are."
            )
    if cold := int((test.revealed.histories.lengths == 0).sum()):
        notes.append(
            f"{counted(cold, 'test user')} have no history, and are scored like the others."
        )
    if unseen := int((train.item_counts[test.targets.flat()[1]] == 0).sum()):
        notes.append(
            f"{counted(unseen, 'test row')} have an item with no training row, and are scored too."
        )
    return Fold(Stage(train, valid), Stage(both, test), tuple(notes))


def _fixed_negatives(table: pd.DataFrame, dataset: Dataset, test: Holdout) -> tuple[Ragged, str]:
    n_items = len(dataset.item_ids)
    users, items = dataset.user_ids.find(table["user"]), dataset.item_ids.find(table["item"])
    rows = pd.Index(test.revealed.users).get_indexer(pd.Index(users))
    usable = (rows >= 0) & (items >= 0)
    pairs = np.unique(dataset.pairs(rows, items)[usable])
    is_target = np.isin(pairs, dataset.pairs(*test.targets.flat()))
    is_seen = np.isin(pairs, dataset.pairs(*test.revealed.histories.flat())) & ~is_target
    rows, items = np.divmod(pairs[~is_target & ~is_seen], n_items)
    negatives = Ragged.grouped(items, rows, len(test))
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
