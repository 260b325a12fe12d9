"""Joining the records of several runs, where their figures compare."""

from collections.abc import Sequence
from pathlib import Path

from recarena import files
from recarena.errors import InputError
from recarena.store.records import PLAIN, Entry, Results, read_results, row_label
from recarena.store.tables import read_table

# The parts of a protocol's identity, in the words of a refusal.
_MUST_AGREE = {
    "task": "task",
    "data": "data",
    "split": "split (its method, seed or rule for tied times)",
    "cases": "cases (`targets` and `target_events`)",
    "candidate sets": "candidate sets",
    "seen items": "rule for seen items (`exclude_seen`)",
    "candidates": "candidates (the sampled negatives)",
    "users without a history": "rule for users without a history",
    "refit settings": "`refit` setting",
}


def merge(folders: Sequence[Path]) -> tuple[Results, dict[str, bytes]]:
    """One set of records, and each run's Parquet file by its key. Damage is refused here."""
    boards = {folder: read_results(folder) for folder in folders}
    first = boards[folders[0]]
    merged = first.model_copy(update={"entries": [], "commands": [], "reported": []}, deep=True)
    tables: dict[str, bytes] = {}
    for folder, results in boards.items():
        _refuse_other_protocol(folders[0], first, folder, results)
    _refuse_other_features(boards)
    for folder, results in boards.items():
        for run in results.runs:
            table = tables.setdefault(run.key, read_table(folder, run))
            run.checksum = files.checksum(table)
        new_labels = {}
        for entry in results.entries:
            label = _add(merged.entries, entry, origin=folder.resolve().name)
            for reranker in (PLAIN, *entry.rerankers):
                new_labels[row_label(entry.label, reranker)] = row_label(label, reranker)
        for claim in results.reported:
            claim.model = new_labels.get(claim.model, claim.model)
        merged.reported += [claim for claim in results.reported if claim not in merged.reported]
        merged.commands += [line for line in results.commands if line not in merged.commands]
        identity = merged.protocol.identity
        identity["features"] = identity["features"] or results.protocol.identity["features"]
    return merged, tables


def _refuse_other_protocol(
    first_folder: Path, first: Results, folder: Path, other: Results
) -> None:
    for name, words in _MUST_AGREE.items():
        ours, theirs = first.protocol.identity[name], other.protocol.identity[name]
        if ours != theirs:
            raise InputError(
                f"{first_folder} and {folder} cannot be merged: "
                f"they differ in their {words}: {ours} against {theirs}"
            )
    for name, info in first.protocol.metric_info.items():
        definition = other.protocol.metric_info.get(name, info).definition
        if definition != info.definition:
            raise InputError(
                f"{first_folder} and {folder} cannot be merged: they differ in their {name}: "
                f"{info.definition} against {definition}"
            )
    metric = first.protocol.main_metric
    if metric not in other.protocol.metrics:
        raise InputError(
            f"{folder} has no {metric}, which orders {first_folder}; add it to that suite's metrics"
        )


def _refuse_other_features(boards: dict[Path, Results]) -> None:
    """Feature files may differ only if nothing read them. Format 1 did not record them."""
    folder_of = {results.protocol.identity["features"]: f for f, results in boards.items()}
    folder_of.pop("", None)
    readers = [name for results in boards.values() for name in results.readers_of_features]
    if len(folder_of) > 1 and readers:
        raise InputError(
            f"{' and '.join(map(str, folder_of.values()))} cannot be merged: they differ in "
            f"their feature files, which {readers[0]} reads"
        )


def _add(entries: list[Entry], entry: Entry, origin: str) -> str:
    """Add an entry, unless its very runs are there already. Returns its label on the new board."""
    label = entry.label
    while twin := next((other for other in entries if other.label == label), None):
        if [run.key for run in twin.runs] == [run.key for run in entry.runs]:
            return label
        label += f" ({origin})"
    entries.append(entry.model_copy(update={"label": label}))
    return label
