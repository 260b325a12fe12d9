"""The whole description of a suite's dataset, as paragraphs for the terminal."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from recarena.api.specs import DatasetSpec
from recarena.data.dataset import Dataset
from recarena.data.ordering import Ties
from recarena.data.repeats import Repeats
from recarena.errors import InputError
from recarena.protocol.protocol import Protocol
from recarena.registry import Registry
from recarena.report.datasets.facts import cold_facts, repeat_facts, size_facts, tied_share
from recarena.report.datasets.order import NoOrderError, measure_order
from recarena.report.datasets.spreads import spread_grids
from recarena.report.grids import Cell, Grid
from recarena.report.markup import plain_table
from recarena.suite.preparing import dataset_of, experiment_on
from recarena.suite.schema import Suite

_WIDTH = 100


@dataclass(frozen=True)
class _Readings:
    """One dataset, read under the settings that the description compares."""

    with_repeats: Dataset
    file_ties: Dataset
    hashed_ties: Dataset | None  # None where there are no ties


def describe(
    dataset: Dataset, suite: Suite, protocol: Protocol, registry: Registry
) -> Iterator[str]:
    """Tables and sentences about the dataset that the suite has read."""
    readings = _read_again(dataset, suite, registry)
    facts = size_facts(dataset) | repeat_facts(readings.with_repeats)
    try:
        facts |= cold_facts(experiment_on(dataset, suite, protocol))
    except InputError as error:
        facts["cold users and items"] = f"not known: {error}"
    rows = [[Cell(name), Cell(text)] for name, text in facts.items()]
    yield plain_table(Grid("", [dataset.name, ""], rows))
    for grid in spread_grids(dataset):
        yield plain_table(grid)
    yield from _order(readings, protocol.masks_seen(dataset))
    if dataset.notes:
        yield "\n".join(dataset.notes)
    if suite.dataset.name:
        yield from _credit(registry.datasets.find(suite.dataset.name).spec)


def _credit(spec: DatasetSpec) -> Iterator[str]:
    if spec.terms:
        yield _wrapped(f"Terms: {spec.terms}")
    if spec.citation:
        yield spec.citation.strip()


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _order(readings: _Readings, masks_seen: bool) -> Iterator[str]:
    try:
        scores = measure_order(readings.file_ties, readings.hashed_ties, masks_seen)
    except NoOrderError as reason:
        yield f"Whether order matters is not measured: {reason}."
        return
    yield plain_table(scores.grid())
    yield _wrapped(scores.verdict())


def _read_again(dataset: Dataset, suite: Suite, registry: Registry) -> _Readings:
    """Reading is slow, so one more serves for both repeats and ties, unless rows were dropped."""
    has_ties = dataset.has_times and tied_share(dataset) > 0
    if dataset.keeps_repeats and not has_ties:
        return _Readings(dataset, dataset, None)
    other_ties: Ties = "file" if suite.split.ties == "hash" else "hash"
    other = dataset_of(_changed(suite, other_ties, "keep"), registry)
    has_dropped = len(other.rows) != len(dataset.rows)
    with_repeats = other if has_dropped else dataset
    if not has_ties:
        return _Readings(with_repeats, dataset, None)
    if has_dropped:
        other = dataset_of(_changed(suite, other_ties, suite.dataset.repeats), registry)
    if other_ties == "file":
        return _Readings(with_repeats, file_ties=other, hashed_ties=dataset)
    return _Readings(with_repeats, file_ties=dataset, hashed_ties=other)


def _changed(suite: Suite, ties: Ties, repeats: Repeats | None) -> Suite:
    split = suite.split.model_copy(update={"ties": ties})
    dataset = suite.dataset.model_copy(update={"repeats": repeats})
    return suite.model_copy(update={"split": split, "dataset": dataset})
