"""Bringing the records of released versions up to today's format. No figure changes."""

import re
from typing import Any

Json = dict[str, Any]


def from_format_1(results: Json) -> Json:
    protocol = results["protocol"]
    # Format 1 masked every seen item but a repeated target, which no setting does today.
    kept_repeats = any("`repeats: keep`" in line for line in protocol["description"])
    has_lists = protocol["task"] != "rating"
    protocol["identity"] |= {
        "seen items": "masked, but for targets" if kept_repeats and has_lists else "masked",
        "users without a history": "pooled",
        "cases": "all",
        "features": "",  # not known
    }
    protocol["metric_info"] = {name: _metric_info(name) for name in protocol["metrics"]}
    for entry in results["entries"]:
        _part_budget_from_patience(entry)
    return results | {"format": 2}


def _metric_info(name: str) -> Json:
    """Format 1 had built-in metrics only, and knew them by name."""
    kind, _, k = name.partition("@")
    return {
        "definition": f"{kind}(k={k})" if k else f"{kind}()",
        "lower_is_better": kind in ("rmse", "mse", "mae", "mape", "gini"),
        "is_root": kind == "rmse",
        "digits": {"pairs": 0, "mape": 2, "novelty": 2}.get(kind, 4),
        "uses_features": kind == "diversity",
    }


def _part_budget_from_patience(entry: Json) -> None:
    """Format 1 gave both in one sentence, and did not say what had ended a fit."""
    entry["budget"], _, stopping = entry["budget"].partition("; ")
    patience = re.search(r"after ([\d,]+) epoch", stopping)
    entry["patience"] = int(patience[1].replace(",", "")) if patience else 0
    for run in entry["runs"]:
        fit = run["fit"]
        if len(fit["curve"]) > 1:
            n_idle = len(fit["curve"]) - fit["best_epoch"]
            fit["ending"] = "patience" if n_idle >= entry["patience"] else "last epoch"
