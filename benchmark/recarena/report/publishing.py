"""`bench report`: boards rebuilt or merged from their records, and the index of published ones."""

from collections.abc import Callable, Sequence
from pathlib import Path

from recarena import files
from recarena.errors import InputError
from recarena.report import grids
from recarena.report.board import Board
from recarena.report.merging import merge
from recarena.report.writing import render, write_board
from recarena.store.folder import Marker, ResultsFolder, claim
from recarena.store.records import Results, read_results

_INDEX_MARK = "<!-- Written by `bench report`. -->"


def publish(sources: Sequence[Path], out: Path, warn: Callable[[str], None]) -> Board:
    """Write the board of one folder's records, or of several merged, into `out`."""
    results, tables = merge(sources)
    is_source = out.resolve() in [source.resolve() for source in sources]
    with claim(out) as folder:
        if not is_source:
            _refuse_to_lose_rows(folder, results)
        if not is_source or len(sources) > 1:  # no suite's run could rebuild this board
            folder.write_marker(Marker(written_by="RecArena"))
        folder.write_records(results, tables)
        board = Board.of(results, out)
        write_board(board, out, warn)
    return board


def _refuse_to_lose_rows(folder: ResultsFolder, new: Results) -> None:
    """A published board may be replaced by a later board of its suite, with all of its rows."""
    former = folder.results
    if former is None:
        return
    labels = {entry.label for entry in new.entries}
    lost = [entry.label for entry in former.entries if entry.label not in labels]
    if not folder.is_published:
        problem = "is the working folder of a run"
    elif (former.name, former.protocol.dataset) != (new.name, new.protocol.dataset):
        problem = f"holds another board, {former.name} on {former.protocol.dataset}"
    elif lost:
        problem = f"holds rows that the new board lacks: {', '.join(lost)}"
    else:
        return
    raise InputError(
        f"{folder.path} {problem}. Name it among the folders to merge, choose another --out, "
        "or delete it"
    )


def write_index(out: Path, warn: Callable[[str], None]) -> Path | None:
    """If `out` lies in a `published` folder, list that folder's boards in a README beside it."""
    published = next((path for path in out.resolve().parents if path.name == "published"), None)
    if published is None:
        return None
    index = published.parent / "README.md"
    if index.exists() and not index.read_bytes().startswith(_INDEX_MARK.encode()):
        return None  # someone's own README
    lines = []
    for manifest in sorted(published.rglob("records/run.json")):
        folder = manifest.parents[1]
        try:
            board = Board.of(read_results(folder), folder)
        except InputError as error:
            warn(f"the index leaves out a board: {error}")
            continue
        metric = board.protocol.main_metric
        best = next((row for row in board.tables[board.protocol.candidates[0]] if row.rank), None)
        figure = (
            grids.figure_cell(best.figures[metric], board.protocol.metric_info[metric])
            if best
            else None
        )
        lines.append((folder.relative_to(index.parent).as_posix(), board, best, figure))
    files.write(index, render("index.md", mark=_INDEX_MARK, lines=lines))
    return index
