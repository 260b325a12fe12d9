"""A fold made ready for jobs, in two stages. Tuning is never handed the second."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases, Stage
from recarena.api.inputs import Train
from recarena.api.randomness import mix, salt
from recarena.api.sampler import Sampler
from recarena.data.dataset import TEST, TRAIN, VALID, Dataset
from recarena.protocol.cases import make_cases
from recarena.protocol.fixed_negatives import FixedNegatives
from recarena.protocol.negatives import sample_negatives
from recarena.protocol.notes import notes_on_cases
from recarena.protocol.protocol import FIXED, CandidateSet, Protocol
from recarena.protocol.splits import Division
from recarena.text import counted_with

MOST_VALID = 10_000  # cases with a list; they are ranked after every epoch of every trial


@dataclass(frozen=True, eq=False)
class Fold:
    division: Division
    tuning: Stage
    testing: Stage
    notes: tuple[str, ...]  # for the board

    @property
    def parts(self) -> Array:
        """TRAIN, VALID or TEST for each of the dataset's rows."""
        return self.division.parts

    def fitted_on(self, refit: bool) -> Stage:
        """The stage whose known rows a final model learns from."""
        return self.testing if refit else self.tuning

    def test_negatives(self, candidate_set: str) -> Ragged:
        """The sampled candidates that are no targets."""
        candidates = self.testing.candidates[candidate_set]
        return candidates.head(candidates.lengths - _listable(self.testing.cases).lengths)


def make_fold(
    dataset: Dataset, division: Division, protocol: Protocol, fixed: FixedNegatives | None
) -> Fold:
    """`fixed` holds the test's negatives for the first candidate set."""
    train = dataset.as_train(division.parts == TRAIN)
    known = dataset.as_train(division.parts < TEST)
    valid = make_cases(dataset, division, VALID, train, protocol)
    test = make_cases(dataset, division, TEST, known, protocol)
    notes = list(notes_on_cases(test, train, division, protocol))
    if protocol.task.sets_cold_users_apart and valid.seen.lengths.any():
        valid = valid.take(np.flatnonzero(valid.seen.lengths))
    if protocol.makes_lists and len(valid) > MOST_VALID:
        notes.append(f"Validation uses a fixed random {MOST_VALID:,} of its {len(valid):,} cases.")
        shuffled = np.argsort(mix(valid.keys, salt("validation sample", 0)))
        valid = valid.take(np.sort(shuffled[:MOST_VALID]))

    first_set = protocol.candidate_sets[0]
    test_negatives = {}
    if fixed is not None:
        test_negatives[first_set.name], note = fixed.for_cases(test, dataset)
        notes.append(note)
        if first_set.name == FIXED:
            as_many = Sampler(size=max(1, int(test_negatives[FIXED].lengths.max())))
            first_set = replace(first_set, sampler=as_many, sampler_name="uniform")
    undrawn = [one for one in protocol.candidate_sets if one.name not in test_negatives]
    drawn = _draw(undrawn, test, train)
    notes += _notes_on_short_samples(undrawn, drawn)
    return Fold(
        division,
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
