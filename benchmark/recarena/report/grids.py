"""A board's tables as cells of text. Markdown, LaTeX, HTML and the terminal all show these."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recarena.evaluation.metrics import MetricInfo
from recarena.evaluation.statistics import Estimate
from recarena.protocol.protocol import RATED
from recarena.report.board import Board
from recarena.report.rows import Row
from recarena.store.records import Entry
from recarena.text import duration


@dataclass(frozen=True)
class Cell:
    text: str
    number: float | None = None  # to sort by; a cell with one is set right
    margin: str = ""
    is_strong: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[Cell]]

    @property
    def is_numeric(self) -> list[bool]:
        return [
            any(row[column].number is not None for row in self.rows)
            for column in range(len(self.header))
        ]


def figure_cell(estimate: Estimate | None, metric: MetricInfo, is_strong: bool = False) -> Cell:
    if estimate is None:
        return Cell("-")
    digits = metric.digits
    margin = "" if math.isnan(estimate.margin) else f"{estimate.margin:.{digits}f}"
    return Cell(f"{estimate.value:.{digits}f}", estimate.value, margin, is_strong)


def _seconds(seconds: float) -> Cell:
    return Cell(duration(seconds), seconds)


def scores(board: Board, candidates: str) -> Grid:
    metrics, main = board.protocol.metrics, board.protocol.main_metric
    info = board.protocol.metric_info
    has_seeds = any(len(row.seeds) > 1 for row in board.rows)

    def cells(row: Row) -> list[Cell]:
        sd = row.figures[main].seed_sd if main in row.figures else math.nan
        return [
            Cell(str(row.rank or "-"), row.rank),
            Cell(row.label + " (cut short)" * row.is_cut_short + " *" * row.ties_best),
            *(
                figure_cell(row.figures.get(name), info[name], name == main and row.ties_best)
                for name in metrics
            ),
            *[Cell("-") if math.isnan(sd) else Cell(f"{sd:.{info[main].digits}f}", sd)] * has_seeds,
            _seconds(row.cost["fit_seconds"]),
        ]

    header = ["#", "model", *metrics, *["seed sd"] * has_seeds, "fit"]
    title = "Held-out ratings" if candidates == RATED else candidates
    return Grid(title, header, [cells(row) for row in board.finished(candidates)])


def cold_scores(board: Board, candidates: str) -> Grid:
    """The figures of test users with no history, which do not order the board."""
    metrics = board.protocol.metrics
    info = board.protocol.metric_info
    rows = [
        [
            Cell(row.label),
            *(figure_cell(row.cold_figures.get(name), info[name]) for name in metrics),
        ]
        for row in board.finished(candidates)
        if row.cold_figures
    ]
    return Grid(f"{candidates}, for users with no history", ["model", *metrics], rows)


def unfinished(board: Board) -> Grid:
    rows = [[Cell(row.label), Cell(row.status), Cell(row.reason)] for row in board.unfinished]
    return Grid("Models that did not finish", ["model", "status", "reason"], rows)


def claims(board: Board) -> list[Grid]:
    """Reported figures beside measured ones, a table for each source."""
    several = len(board.tables) > 1
    grids: dict[str, Grid] = {}
    for comparison in board.comparisons:
        claim, difference = comparison.reported, comparison.difference
        info = board.protocol.metric_info.get(claim.metric, MetricInfo())
        grid = grids.setdefault(
            claim.source,
            Grid(claim.source, ["model", "metric", "reported", "measured", "difference"], []),
        )
        grid.rows.append(
            [
                Cell(claim.model),
                Cell(f"{claim.metric} ({claim.candidates})" if several else claim.metric),
                Cell(f"{claim.value:g}", claim.value),
                figure_cell(comparison.measured, info),
                Cell("-")
                if difference is None
                else Cell(f"{difference:+.{info.digits}f}", difference),
            ]
        )
    return list(grids.values())


def dataset(board: Board) -> Grid:
    sizes = board.protocol.sizes
    cells = [Cell(board.protocol.dataset), *(Cell(f"{size:,}", size) for size in sizes.values())]
    return Grid("Dataset", ["dataset", *sizes], [cells])


def _settings(params: Mapping[str, Any]) -> str:
    return (
        ", ".join(
            f"{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in params.items()
        )
        or "-"
    )


def _tried(entry: Entry, fold: int) -> str:
    statuses = [trial.fit.status for trial in entry.trials if trial.fold == fold]
    cut = [
        f"{statuses.count(status)} {status}"
        for status in ("pruned", "failed", "skipped")
        if status in statuses
    ]
    return f"{len(statuses)}" + (f" ({', '.join(cut)})" if cut else "")


def parameters(board: Board) -> Grid:
    rows = []
    for entry in (row.entry for row in board.leading):
        searched = entry.trials[0].params if entry.trials else {}
        for fold, params in enumerate(entry.params):
            is_repeat = not searched and fold > 0
            label = (
                f"{entry.label}, fold {fold + 1}"
                if searched and len(entry.params) > 1
                else entry.label
            )
            chosen = {name: params[name] for name in searched}
            others = {
                name: value
                for name, value in params.items()
                if name not in searched and value is not None and not fold
            }
            rows += (
                []
                if is_repeat
                else [
                    [
                        Cell(label),
                        Cell(_tried(entry, fold)),
                        Cell(_settings(chosen)),
                        Cell(_settings(others)),
                    ]
                ]
            )
    return Grid("Parameters", ["model", "trials", "chosen on validation", "fixed"], rows)


def cost(board: Board) -> Grid:
    scoring = {(row.label, row.candidates): row.cost.get("score_seconds", 0) for row in board.rows}
    rows = []
    for row in board.leading:
        trials = row.entry.trials
        peak = row.cost["peak_mb"]
        rows.append(
            [
                Cell(row.label),
                Cell(str(len(row.seeds)), len(row.seeds)),
                Cell(_best_epochs(row.entry)),
                _seconds(sum(trial.fit.fit_seconds for trial in trials)) if trials else Cell("-"),
                _seconds(row.cost["fit_seconds"]),
                *(_seconds(scoring[row.label, candidates]) for candidates in board.tables),
                Cell(f"{peak:,.0f} MB", peak),
            ]
        )
    header = ["model", "seeds", "best epoch", "all trials", "one fit"]
    header += [f"score {candidates}" for candidates in board.tables]
    return Grid("Cost", [*header, "peak memory"], rows)


def _best_epochs(entry: Entry) -> str:
    """Such as "3 of 8, 4 of 8": the first few that differ among the seeds."""
    fits = [run.fit for run in entry.runs if run.fit.ending]
    epochs = sorted({f"{fit.best_epoch} of {len(fit.curve)}" for fit in fits})
    shown = epochs if len(epochs) <= 3 else [*epochs[:3], "..."]
    return ", ".join(shown) or "-"
