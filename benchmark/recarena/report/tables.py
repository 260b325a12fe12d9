"""A board for programs: a DataFrame, CSV and JSON."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recarena.data.export import as_csv
from recarena.evaluation.statistics import Estimate
from recarena.report import sentences
from recarena.report.board import Board, Comparison
from recarena.report.rows import Row, is_apart
from recarena.store.records import FORMAT, Entry, ProtocolRecord, Results
from recarena.store.tables import Column, UserResults

_COST = ("fit_seconds", "score_seconds", "peak_mb")
_OF_GROUPS = (
    *("model", "candidates", "grouping", "group", "users", "targets"),
    *("metric", "value", "low", "high"),
)


def _record(row: Row, protocol: ProtocolRecord) -> dict[str, Any]:
    """A row's values by column, in the CSV's order. A missing number is None."""
    record: dict[str, Any] = {
        "model": row.label,
        "candidates": row.candidates,
        "status": row.status,
    }
    for name in protocol.metrics:
        record[name] = _part(row.figures.get(name), "value")
    for name in _COST:
        record[name] = row.cost.get(name)
    for name in protocol.metrics:
        for part in ("low", "high", "seed_sd"):
            record[f"{name}_{part}"] = _part(row.figures.get(name), part)
    record |= {
        "rank": row.rank,
        "ties_best": row.ties_best,
        "p_value": _none_if_nan(row.p_value),
        "seeds": len(row.seeds),
        "trials": sum(trial.fold == 0 for trial in row.entry.trials),
        "params": _params(row.entry),
        "reason": row.reason,
    }
    if protocol.has_cold_users:
        for name in protocol.metrics:
            record[f"{name}_no_history"] = _part(row.cold_figures.get(name), "value")
    return record


def _part(estimate: Estimate | None, part: str) -> float | None:
    return None if estimate is None else _none_if_nan(getattr(estimate, part))


def _none_if_nan(number: float | None) -> float | None:
    return None if number is None or math.isnan(number) else number


def _params(entry: Entry) -> dict[str, Any] | list[dict[str, Any]] | None:
    """A mapping; or a list of them, where there are several folds."""
    if len(entry.params) == 1:
        return entry.params[0]
    return entry.params or None


def as_frame(board: Board) -> pd.DataFrame:
    numbers = [*board.protocol.metrics, *_COST]
    if board.rows:
        frame = pd.DataFrame([_record(row, board.protocol) for row in board.rows])
    else:
        frame = pd.DataFrame(columns=["model", "candidates", "status", *numbers, "rank"])
    return frame.astype({"rank": "Int64"} | dict.fromkeys(numbers, "float64"))


def board_csv(board: Board) -> str:
    frame = as_frame(board)
    if "params" in frame:
        frame["params"] = ["" if one is None else json.dumps(one) for one in frame["params"]]
    return as_csv(frame)


def groups_frame(board: Board) -> pd.DataFrame:
    """A row for each figure of each group."""
    records = []
    for row in board.rows:
        for figure in row.group_figures:
            margin = math.nan if figure.margin is None else figure.margin
            interval = {"low": figure.value - margin, "high": figure.value + margin}
            records.append({"model": row.label} | figure.model_dump() | interval)
    return pd.DataFrame(records, columns=_OF_GROUPS)


def groups_csv(board: Board) -> str | None:
    frame = groups_frame(board)
    return None if frame.empty else as_csv(frame)


def trials_frame(results: Results) -> pd.DataFrame:
    """A row for each trial, with a column `params.NAME` for each parameter that was searched."""
    records = []
    for entry in results.entries:
        for number, trial in entry.numbered_trials:
            fit = trial.fit
            record = {
                "model": entry.label,
                "fold": trial.fold + 1,
                "trial": number,
                "status": fit.status,
                "validation": fit.score,
                "best_epoch": fit.best_epoch,
                "epochs": len(fit.curve),
                "fit_seconds": fit.fit_seconds,
                "core_seconds": fit.core_seconds,
                "reason": fit.reason,
            }
            records.append(record | {f"params.{key}": value for key, value in trial.params.items()})
    return pd.DataFrame(records, columns=None if records else ["model", "fold", "trial", "status"])


def users_frame(row: Row, seeds: Sequence[UserResults], protocol: ProtocolRecord) -> pd.DataFrame:
    """Each user's figures, by index, as means over the seeds. A user's folds are added up."""
    has_history = ~is_apart(seeds, protocol)
    keys = 2 * seeds[0].users.astype(np.int64) + has_history  # a user may have cases of both kinds
    users, with_history = np.divmod(np.unique(keys), 2)
    table = pd.DataFrame({"user": users})
    if protocol.has_cold_users:
        table["has_history"] = with_history.astype(bool)
    weights = {}
    for name in row.figures:
        column = Column(name, row.candidates, row.reranker)
        sums = [seed.metrics[column].summed_by(keys) for seed in seeds]
        total = np.mean([own.total for own in sums], axis=0)
        weight = np.mean([own.weight for own in sums], axis=0)
        values = total / np.where(weight == 0, np.nan, weight)
        table[name] = np.sqrt(values) if protocol.metric_info[name].is_root else values
        if not np.allclose(weight[weight != 0], 1):
            weights[f"{name}_weight"] = weight
    return table.assign(**weights)


def _comparison(comparison: Comparison) -> dict[str, Any]:
    measured = comparison.measured.value if comparison.measured else None
    ours = {"measured": measured, "difference": comparison.difference}
    return comparison.reported.model_dump() | ours


def board_json(board: Board) -> str:
    content = {
        "format": FORMAT,
        "name": board.results.name,
        "commands": board.results.commands,
        "protocol": board.protocol.model_dump(),
        "cautions": sentences.cautions(board),
        "rows": [_record(row, board.protocol) for row in board.rows],
        "reported": [_comparison(comparison) for comparison in board.comparisons],
        "budgets": board.budgets,
        "hardware": board.hardware,
        "versions": board.versions,
    }
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"
