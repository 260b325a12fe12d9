"""The tables on a model's own page."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from recarena.report import grids
from recarena.report.board import Board
from recarena.report.grids import Cell, Grid, figure_cell, seconds_cell, setting_text
from recarena.report.overall import Overall, Standing
from recarena.report.site.places import PAGE
from recarena.store.records import Entry, Trial


def own_rows(grid: Grid, labels: Collection[str]) -> Grid:
    """The rows of a board's table that name one of these labels."""
    rows = [row for row in grid.rows if any(cell.model in labels for cell in row)]
    return replace(grid, rows=rows)


def all_scores(board: Board) -> Grid:
    """The tables of all candidate sets in one."""
    tables = [grids.scores(board, candidates) for candidates in board.tables]
    rows = [[Cell(table.title), *row] for table in tables for row in table.rows]
    return Grid("Scores", ["candidates", *tables[0].header], rows)


def search_space(entry: Entry) -> dict[str, str]:
    return {name: _choices(space) for name, space in entry.search.items()}


def _choices(space: Any) -> str:
    if isinstance(space, list):
        return ", ".join(map(setting_text, space))
    if not (isinstance(space, dict) and {"low", "high"} <= space.keys()):
        return setting_text(space)
    text = f"from {space['low']} to {space['high']}"
    if space.get("step"):
        text += f", in steps of {space['step']}"
    return f"{text}, on a logarithmic scale" if space.get("log") else text


def is_chosen(trial: Trial, entry: Entry) -> bool:
    """Whether the final fits took its parameters."""
    if trial.fit.status != "ok" or trial.fold >= len(entry.params):
        return False
    return all(entry.params[trial.fold].get(name) == value for name, value in trial.params.items())


def trials(board: Board, entry: Entry) -> Grid:
    digits = board.protocol.metric_info[board.protocol.main_metric].digits
    names = list(dict.fromkeys(name for trial in entry.trials for name in trial.params))
    has_folds = any(trial.fold for trial in entry.trials)
    rows = []
    for number, trial in entry.numbered_trials:
        fit = trial.fit
        score = "-" if fit.score is None else f"{fit.score:.{digits}f}"
        cells = [
            Cell(str(number), number),
            *([Cell(str(trial.fold + 1), trial.fold + 1)] if has_folds else []),
            Cell(f"{fit.status}: {fit.reason}" if fit.reason else fit.status),
            Cell(score, fit.score, is_strong=is_chosen(trial, entry)),
            Cell(str(len(fit.curve)), len(fit.curve)),
            seconds_cell(fit.fit_seconds),
            *(_parameter(trial.params.get(name, "-")) for name in names),
        ]
        rows.append(cells)
    header = ["trial", *(["fold"] if has_folds else []), "status", "validation", "epochs", "fit"]
    return Grid("Trials", [*header, *names], rows)


def _parameter(value: Any) -> Cell:
    return Cell(setting_text(value), value if type(value) in (int, float) else None)


def datasets(overall: Overall, standing: Standing) -> Grid:
    """A model of an overall board, on each dataset where it has a figure."""
    rows = []
    for name, row in standing.rows.items():
        protocol = overall.boards[name].protocol
        metric = protocol.main_metric
        cells = [
            Cell(name, link=f"{quote(name)}/{PAGE}#model={quote(row.entry.label)}"),
            Cell(f"{row.rank} of {len(overall.standings)}", row.rank),
            Cell(f"{metric} ({row.candidates})"),
            figure_cell(row.figures[metric], protocol.metric_info[metric], row.ties_best),
            seconds_cell(row.cost.get("fit_seconds")),
        ]
        rows.append(cells)
    return Grid("By dataset", ["dataset", "rank", "metric", "figure", "one fit"], rows)
