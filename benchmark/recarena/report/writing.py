"""Writing a board in every format."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from recarena import files
from recarena.data.hashing import digest
from recarena.report import grids, markup
from recarena.report.board import Board
from recarena.report.tables import board_csv, board_json

PICTURES = {"scores.svg": "Scores with intervals", "cost.svg": "Quality against training time"}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("recarena.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "md": markup.markdown,
        "md_code": markup.markdown_with_code,
        "md_table": markup.markdown_table,
        "tex": markup.latex,
        "tex_cell": markup.latex_cell,
        "code": lambda text: Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(text)))),
        "data_url": lambda svg: (
            "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        ),
    }
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(grids=grids, **values)


def write_tables(board: Board, folder: Path) -> None:
    """The formats that are quick to write. Pictures of an earlier board go."""
    for name in (*PICTURES, "leaderboard.html"):
        (folder / name).unlink(missing_ok=True)
    _write_text(board, folder)


def write_board(board: Board, folder: Path) -> None:
    page = folder / "leaderboard.html"
    sources = sorted(
        path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".html")
    )
    stamp = digest(board.results.model_dump_json(), *(path.read_bytes() for path in sources))
    is_current = (
        page.is_file()
        and stamp.encode() in page.read_bytes()
        and all((folder / name).is_file() for name in PICTURES)
    )
    if not is_current:
        write_tables(board, folder)
        _write_drawn(board, folder, stamp)
    _write_text(board, folder)


def _write_text(board: Board, folder: Path) -> None:
    pictures = {name: title for name, title in PICTURES.items() if (folder / name).is_file()}
    files.write(folder / "leaderboard.csv", board_csv(board))
    files.write(folder / "leaderboard.md", render("board.md", board=board, pictures=pictures))
    files.write(folder / "leaderboard.json", board_json(board))
    files.write(folder / "leaderboard.tex", render("board.tex", board=board))


def _write_drawn(board: Board, folder: Path, stamp: str) -> None:
    from recarena.report.plots import Plots  # Matplotlib is slow to import

    plots, pictures = Plots(board), {}
    for candidates in board.tables:
        drawn = dict(zip(PICTURES, (plots.scores(candidates), plots.cost(candidates)), strict=True))
        pictures[candidates] = [(PICTURES[name], svg) for name, svg in drawn.items() if svg] + list(
            plots.groups(candidates)
        )
        for name, svg in drawn.items():
            if svg and candidates == board.protocol.candidates[0]:
                files.write(folder / name, svg)
    page = render(
        "board.html",
        board=board,
        stamp=stamp,
        pictures=pictures,
        curves=list(plots.curves()),
        sweeps=list(plots.sweeps()),
    )
    files.write(folder / "leaderboard.html", page)
