"""A board for programs: a DataFrame, CSV and JSON."""

import json
import math
from typing import Any

import pandas as pd

from recarena.data.export import as_csv
from recarena.report import sentences
from recarena.report.board import Board
from recarena.report.rows import Row
from recarena.store.records import FORMAT, ProtocolRecord

_COST = ("fit_seconds", "score_seconds", "peak_mb")


def _record(row: Row, protocol: ProtocolRecord) -> dict[str, Any]:
    metrics = protocol.metrics
    entry, figures = row.entry, {name: row.figures.get(name) for name in metrics}
    record = {
        "model": row.label,
        "candidates": row.candidates,
        "status": row.status,
        **{name: figure and figure.value for name, figure in figures.items()},
        **{name: row.cost.get(name) for name in _COST},
        **{
            f"{name}_{part}": figure and getattr(figure, part)
            for name, figure in figures.items()
            for part in ("low", "high", "seed_sd")
        },
        "rank": row.rank,
        "ties_best": row.ties_best,
        "p_value": row.p_value,
        "seeds": len(row.seeds),
        "trials": sum(trial.fold == 0 for trial in entry.trials),
        "params": entry.params[0] if len(entry.params) == 1 else entry.params or None,
        "reason": row.reason,
    }
    if protocol.has_cold_users:
        for name in metrics:
            cold = row.cold_figures.get(name)
            record[f"{name}_no_history"] = cold and cold.value
    return {
        name: None if isinstance(value, float) and math.isnan(value) else value
        for name, value in record.items()
    }


def as_frame(board: Board) -> pd.DataFrame:
    metrics = board.protocol.metrics
    records = [_record(row, board.protocol) for row in board.rows]
    frame = (
        pd.DataFrame(records)
        if records
        else pd.DataFrame(columns=["model", "candidates", "status", *metrics, *_COST, "rank"])
    )
    return frame.astype({"rank": "Int64", **dict.fromkeys((*metrics, *_COST), "float64")})


def board_csv(board: Board) -> str:
    frame = as_frame(board)
    if "params" in frame:
        frame["params"] = [
            json.dumps(params) if params is not None else "" for params in frame["params"]
        ]
    return as_csv(frame)


def board_json(board: Board) -> str:
    content = {
        "format": FORMAT,
        "name": board.results.name,
        "commands": board.results.commands,
        "protocol": board.protocol.model_dump(),
        "cautions": sentences.cautions(board),
        "rows": [_record(row, board.protocol) for row in board.rows],
        "reported": [
            c.reported.model_dump()
            | {"measured": c.measured and c.measured.value, "difference": c.difference}
            for c in board.comparisons
        ],
        "budgets": board.budgets,
        "hardware": board.hardware,
        "versions": board.versions,
    }
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"
