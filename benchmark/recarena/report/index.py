"""The README that lists the published boards."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from recarena import files
from recarena.errors import InputError
from recarena.report.board import Board
from recarena.report.grids import figure_cell
from recarena.report.rows import Row
from recarena.report.writing import render
from recarena.store.records import read_results

_MARK = "<!-- Written by `bench report`. -->"


@dataclass(frozen=True)
class _Line:
    path: str  # of the board's folder, from the index
    board: Board

    @property
    def best(self) -> Row | None:
        return next((row for row in self.board.main_table if row.rank), None)

    @property
    def best_figure(self) -> str:
        metric = self.board.protocol.main_metric
        figure = self.best.figures[metric] if self.best else None
        return figure_cell(figure, self.board.protocol.metric_info[metric]).text


def write_index(out: Path, warn: Callable[[str], None]) -> Path | None:
    """If `out` lies in a `published` folder, list that folder's boards in a README beside it."""
    published = next((path for path in out.resolve().parents if path.name == "published"), None)
    if published is None:
        return None
    index = published.parent / "README.md"
    if index.exists() and not index.read_bytes().startswith(_MARK.encode()):
        return None  # someone's own README
    lines = []
    for manifest in sorted(published.rglob("records/run.json")):
        folder = manifest.parents[1]
        try:
            board = Board.of(read_results(folder), folder)
        except InputError as error:
            warn(f"the index leaves out a board: {error}")
            continue
        lines.append(_Line(folder.relative_to(index.parent).as_posix(), board))
    files.write(index, render("index.md", mark=_MARK, lines=lines))
    return index
