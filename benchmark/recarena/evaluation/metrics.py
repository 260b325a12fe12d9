"""The names of the metrics, and the one form in which all are kept.

A figure is a ratio of two sums over users, `sum(total) / sum(weight)`; RMSE is the root of one.
That lets one piece of statistics serve every metric.
"""

import re
from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array
from recarena.api.specs import Task
from recarena.errors import unknown

MOST_K = 1000
ACCURACY = ("hr", "ndcg", "mrr", "precision", "recall", "map")
OF_LISTS = (*ACCURACY, "coverage", "diversity", "novelty", "gini", "mape", "pairs")
OF_RATINGS = ("rmse", "mse", "mae", "r2", "mape", "precision", "recall", "f1")
LOWER_IS_BETTER = ("rmse", "mse", "mae", "mape", "gini")


@dataclass(frozen=True, eq=False)
class PerUser:
    total: Array
    weight: Array

    @classmethod
    def mean_of(cls, values: Array) -> "PerUser":
        return cls(values.astype(np.float64), np.ones(len(values)))


@dataclass(frozen=True)
class Metric:
    kind: str
    k: int = 0

    @classmethod
    def parse(cls, name: str) -> "Metric":
        kind, _, k = name.partition("@")
        return cls(kind, int(k or 0))

    @property
    def sign(self) -> int:
        """Multiply by this, and higher is better."""
        return -1 if self.kind in LOWER_IS_BETTER else 1

    def finish(self, ratio: float) -> float:
        return float(np.sqrt(max(ratio, 0))) if self.kind == "rmse" else float(ratio)

    def figure(self, values: PerUser) -> float:
        weight = values.weight.sum()
        return self.finish(values.total.sum() / weight) if weight else float("nan")


def check_name(name: str, task: Task) -> str:
    """The metric's name in lower case, if the task has it."""
    kind, _, k = name.lower().replace(" ", "").partition("@")
    if task == "rating":
        if k or kind not in OF_RATINGS:
            raise ValueError(unknown("rating metric", name, OF_RATINGS))
        return kind
    has_k = re.fullmatch(r"[1-9]\d*", k)
    if kind not in OF_LISTS or not has_k:
        raise ValueError(
            unknown("ranking metric", name, [f"{known}@{k if has_k else 10}" for known in OF_LISTS])
        )
    if int(k) > MOST_K:
        raise ValueError(f"{name} is past the limit of k = {MOST_K:,}")
    return f"{kind}@{k}"
