"""The charts of a model's fits and trials."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from recarena.report import breakdowns
from recarena.report.board import Board
from recarena.report.grids import setting_text
from recarena.report.site.chart import Chart, Point, Series, against_parameter
from recarena.store.records import Entry, Fit, row_label


def row_labels(entry: Entry) -> list[str]:
    """The rows that share its fits."""
    return [entry.label, *(row_label(entry.label, name) for name in entry.rerankers)]


def validation_label(board: Board) -> str:
    return f"validation {board.protocol.main_metric} ({board.protocol.candidates[0]})"


def _score_format(board: Board) -> str:
    return f".{board.protocol.metric_info[board.protocol.main_metric].digits}f"


def score_points(fit: Fit, board: Board) -> list[Point]:
    return _by_epoch(fit, [epoch.score for epoch in fit.curve], _score_format(board))


def loss_points(fit: Fit) -> list[Point]:
    return _by_epoch(fit, [epoch.loss for epoch in fit.curve], ".5g")


def _by_epoch(fit: Fit, values: Sequence[float | None], number_format: str) -> list[Point]:
    """A fit that was over in one step has no curve."""
    if len(values) < 2 and fit.status != "pruned":
        return []
    return [
        Point(epoch, value, f"{value:{number_format}} at epoch {epoch}")
        for epoch, value in enumerate(values, 1)
        if value is not None and math.isfinite(value)
    ]


def curves(board: Board, entry: Entry) -> list[Chart]:
    """Of every final fit."""
    has_folds = any(run.fold for run in entry.runs)
    scores, losses = [], []
    for run in entry.runs:
        name = f"fold {run.fold + 1}, seed {run.seed}" if has_folds else f"seed {run.seed}"
        if points := score_points(run.fit, board):
            scores.append(Series(name, points))
        if points := loss_points(run.fit):
            losses.append(Series(name, points))
    charts = [
        Chart("Validation by epoch", "lines", scores, "epoch", validation_label(board)),
        Chart("Training loss by epoch", "lines", losses, "epoch", "training loss"),
    ]
    return [chart for chart in charts if chart.series]


def search(board: Board, entry: Entry) -> Iterator[Chart]:
    """Each trial's curve, and then its score against each parameter."""
    has_folds = any(trial.fold for trial in entry.trials)
    series = []
    for number, trial in entry.numbered_trials:
        name = f"fold {trial.fold + 1}, trial {number}" if has_folds else f"trial {number}"
        is_pruned = trial.fit.status == "pruned"
        if points := score_points(trial.fit, board):
            name = f"{name} (pruned)" if is_pruned else name
            series.append(Series(name, points, is_dotted=is_pruned))
    if series:
        note = "A dotted line is a trial that was pruned."
        yield Chart("Trials by epoch", "lines", series, "epoch", validation_label(board), note)
    for chart in trials(board, [entry]):
        always_shown = [replace(one, models=[]) for one in chart.series]
        yield replace(chart, series=always_shown, has_legend=False)


def trials(board: Board, entries: Sequence[Entry]) -> Iterator[Chart]:
    """The trials' validation scores against each parameter that was searched."""
    labels = {entry.label: row_labels(entry) for entry in entries}
    for name, by_label in breakdowns.trials(entries, statuses=["ok", "pruned"]).items():
        series = [
            Series(label, [_trial_point(name, one, board) for one in tried], labels[label])
            for label, tried in by_label.items()
        ]
        has_pruned = any(point.is_hollow for one in series for point in one.points)
        note = "A hollow point is a trial that was pruned." if has_pruned else ""
        title = f"Trials against {name}"
        yield against_parameter(Chart(title, "points", series, name, validation_label(board), note))


def _trial_point(name: str, tried: breakdowns.Tried, board: Board) -> Point:
    is_pruned = tried.status == "pruned"
    score = f"{tried.score:{_score_format(board)}}{' (pruned)' if is_pruned else ''}"
    hover = f"{score}\n{name}={setting_text(tried.value)}"
    return Point(tried.value, tried.score, hover, is_hollow=is_pruned)
