"""A fold made ready for jobs, in two stages. Tuning is never handed the second."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases, Stage
from recarena.api.inputs import Train
from recarena.api.sampler import Sampler
from recarena.data.dataset import TEST, TRAIN, VALID, Dataset
from recarena.protocol.cases import make_cases
from recarena.protocol.fixed_negatives import FixedNegatives
from recarena.protocol.negatives import sample_negatives
from recarena.protocol.protocol import FIXED, CandidateSet, Protocol
from recarena.text import counted_with


@dataclass(frozen=True, eq=False)
class Fold:
    parts: Array  # TRAIN, VALID or TEST for each of the dataset's rows
    tuning: Stage
    testing: Stage
    notes: tuple[str, ...]  # for the board

    def fitted_on(self, refit: bool) -> Stage:
        """The stage whose known rows a final model learns from."""
        return self.testing if refit else self.tuning

    def test_negatives(self, candidate_set: str) -> Ragged:
        """The sampled candidates that are no targets."""
        candidates = self.testing.candidates[candidate_set]
        return candidates.head(candidates.lengths - _listable(self.testing.cases).lengths)


def make_fold(
    dataset: Dataset, parts: Array, protocol: Protocol, fixed: FixedNegatives | None
) -> Fold:
    """`fixed` holds the test's negatives for the first candidate set."""
    train = dataset.as_train(parts == TRAIN)
    known = dataset.as_train(parts < TEST)
    valid = make_cases(dataset, parts, VALID, train, protocol)
    test = make_cases(dataset, parts, TEST, known, protocol)
    if protocol.task.sets_cold_users_apart and valid.seen.lengths.any():
        valid = valid.take(np.flatnonzero(valid.seen.lengths))

    first_set = protocol.candidate_sets[0]
    test_negatives = {}
    notes = []
    if fixed is not None:
        test_negatives[first_set.name], note = fixed.for_cases(test, dataset)
        notes.append(note)
        if first_set.name == FIXED:
            as_many = Sampler(size=max(1, int(test_negatives[FIXED].lengths.max())))
            first_set = replace(first_set, sampler=as_many, sampler_name="uniform")
    undrawn = [one for one in protocol.candidate_sets if one.name not in test_negatives]
    drawn = _draw(undrawn, test, train)
    notes += _notes_on_short_samples(undrawn, drawn)
    notes += _notes_on_cases(test, train, protocol)
    return Fold(
        parts,
        tuning=_stage(train, valid, _draw([first_set], valid, train)),
        testing=_stage(known, test, test_negatives | drawn),
        notes=tuple(notes),
    )


def _draw(candidate_sets: list[CandidateSet], cases: Cases, train: Train) -> dict[str, Ragged]:
    return {
        one.name: sample_negatives(one.sampler, one.sampler_name, cases, train)
        for one in candidate_sets
        if one.sampler
    }


def _stage(known: Train, cases: Cases, negatives: dict[str, Ragged]) -> Stage:
    if not negatives:
        return Stage(known, cases)
    targets = _listable(cases)
    return Stage(known, cases, {name: drawn.joined(targets) for name, drawn in negatives.items()})


def _listable(cases: Cases) -> Ragged:
    """The targets that are not masked, once each: one that stood twice would stand out."""
    return cases.targets.where(~cases.targets.is_in(cases.masked)).distinct()


def _notes_on_short_samples(
    candidate_sets: list[CandidateSet], negatives: dict[str, Ragged]
) -> Iterator[str]:
    for one in candidate_sets:
        size = one.sampler.params.size if one.sampler else 0
        if size and (n_short := int((negatives[one.name].lengths < size).sum())):
            yield (
                f"{one.name}: {counted_with(n_short, 'case', 'has', 'have')} fewer than {size} "
                "items to draw from, and all of those are the negatives."
            )


def _notes_on_cases(test: Cases, train: Train, protocol: Protocol) -> Iterator[str]:
    if n_cold := len(np.unique(test.users[test.seen.lengths == 0])):
        note = f"{counted_with(n_cold, 'test user', 'has', 'have')} no history."
        if has_cold_users_apart(test, protocol):
            note += " Such users are shown apart, and count in neither validation nor the ranks."
        yield note
    if n_untrained := int((train.item_counts[test.targets.values] == 0).sum()):
        yield (
            f"{counted_with(n_untrained, 'test row', 'has', 'have')} an item with no training "
            "row. Such rows are scored too."
        )
    if protocol.makes_lists and (n_repeats := int(test.targets.is_in(test.seen).sum())):
        fate = "masked, and counts as a miss" if test.exclude_seen else "ranked like any other"
        yield (
            f"{counted_with(n_repeats, 'test row', 'repeats', 'repeat')} a seen item. "
            f"Such a target is {fate}."
        )


def has_cold_users_apart(test: Cases, protocol: Protocol) -> bool:
    """Users with no history are set apart only where some other user has one."""
    has_history = test.seen.lengths > 0
    return (
        protocol.task.sets_cold_users_apart and has_history.any().item() and not has_history.all()
    )
