"""`bench report`: boards rebuilt or merged from their records, and the index of published ones."""

from collections.abc import Sequence
from pathlib import Path

from recarena import files
from recarena.errors import InputError
from recarena.evaluation.tasks import PLAIN
from recarena.records import Entry, Results, UserResults, read_results, users_path, write_results
from recarena.report import grids
from recarena.report.board import Board
from recarena.report.rows import row_label
from recarena.report.writing import render, write_board

_INDEX_MARK = "<!-- Written by `bench report`. -->"
_DIFFERENCES = {
    "task": "task",
    "data": "data",
    "split": "split (its method, seed or rule for tied times)",
    "candidate sets": "candidate sets",
    "candidates": "candidates (the sampled negatives)",
    "refit settings": "`refit` setting",
}


def merge(folders: Sequence[Path]) -> tuple[Results, dict[str, Path]]:
    """One set of results, and the file of each run's per-user results."""
    boards = [read_results(folder) for folder in folders]
    merged = boards[0].model_copy(update={"entries": [], "commands": [], "reported": []})
    paths: dict[str, Path] = {}
    for folder, results in zip(folders, boards, strict=True):
        _refuse_differences(folders[0], boards[0], folder, results)
        labels: dict[str, str] = {}
        for entry in results.entries:
            paths |= {
                run.key: users_path(folder, run.key) for run in entry.runs if run.key not in paths
            }
            label = _add(merged.entries, entry, folder.resolve().name)
            labels |= {
                row_label(entry.label, name): row_label(label, name)
                for name in (PLAIN, *entry.rerankers)
            }
        claims = [
            claim.model_copy(update={"model": labels.get(claim.model, claim.model)})
            for claim in results.reported
        ]
        merged.reported += [claim for claim in claims if claim not in merged.reported]
        merged.commands += [
            command for command in results.commands if command not in merged.commands
        ]
    return merged, paths


def _refuse_differences(first_folder: Path, first: Results, folder: Path, other: Results) -> None:
    for name, words in _DIFFERENCES.items():
        if (ours := first.protocol.identity[name]) != (theirs := other.protocol.identity[name]):
            raise InputError(
                f"{first_folder} and {folder} cannot be merged: they differ in their {words}: {ours} against {theirs}"
            )
    if (metric := first.protocol.main_metric) not in other.protocol.metrics:
        raise InputError(
            f"{folder} has no {metric}, which orders {first_folder}; add it to that suite's metrics"
        )


def _add(entries: list[Entry], entry: Entry, origin: str) -> str:
    """Add an entry, unless its very runs are there already. A label that is taken gains its folder's name."""
    label = entry.label
    while twin := next((other for other in entries if other.label == label), None):
        if [run.key for run in twin.runs] == [run.key for run in entry.runs]:
            return label
        label += f" ({origin})"
    entries.append(entry.model_copy(update={"label": label}))
    return label


def publish(results: Results, paths: dict[str, Path], out: Path) -> Board:
    for path in paths.values():
        UserResults.read(path)  # refuse damage before anything is written
    for key, path in paths.items():
        files.write(users_path(out, key), path.read_bytes())
    write_results(out, results)
    if not (out / "store").exists():  # a working folder keeps the results of its earlier settings
        for path in (out / "records").glob("*.parquet"):
            if path.stem not in paths:
                path.unlink()
    write_board(board := Board.of(results, out), out)
    return board


def write_index(out: Path) -> Path | None:
    """If `out` lies in a `published` folder, list that folder's boards in the README beside it."""
    published = next(
        (folder for folder in out.resolve().parents if folder.name == "published"), None
    )
    if published is None:
        return None
    index = published.parent / "README.md"
    if index.exists() and _INDEX_MARK.encode() not in index.read_bytes():
        return None  # someone's own README
    lines = []
    for manifest in sorted(published.rglob("records/run.json")):
        folder = manifest.parents[1]
        results = read_results(folder)
        board = Board.of(results, folder)
        best = next((row for row in board.tables[results.protocol.candidates[0]] if row.rank), None)
        metric = results.protocol.main_metric
        lines.append(
            (
                folder.relative_to(index.parent).as_posix(),
                board,
                best,
                best and grids.figure_cell(best.figures[metric], metric),
            )
        )
    files.write(index, render("index.md", mark=_INDEX_MARK, lines=lines))
    return index
