"""From a metric's values for each case to the one form in which all results are kept.

A figure is a ratio of two sums over users, `sum(total) / sum(weight)`, or the root of one. That
lets one piece of statistics serve every metric, and a board open without the metric's plugin.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from recarena.api.arrays import Array
from recarena.api.cases import Cases
from recarena.api.inputs import Train
from recarena.api.metric import BaseMetric, Ratio
from recarena.api.task import Predictions, Task
from recarena.errors import ContractError
from recarena.recipes import Recipe


class MetricInfo(BaseModel):
    """All that a board needs to know of a metric. The records hold it."""

    definition: str = ""  # such as "ndcg(k=10)"; boards that are merged must agree on it
    lower_is_better: bool = False
    is_root: bool = False
    digits: int = 4
    uses_features: bool = False

    @property
    def sign(self) -> int:
        """Multiply by this, and higher is better."""
        return -1 if self.lower_is_better else 1

    def figure(self, values: Ratio) -> float:
        """NaN where there is nothing to count."""
        weight = values.weight.sum()
        ratio = float(values.total.sum() / weight) if weight else math.nan
        return math.sqrt(max(ratio, 0)) if self.is_root else ratio


@dataclass(frozen=True, eq=False)
class NamedMetric:
    """One of a suite's metrics."""

    name: str  # of its column on the board
    metric: BaseMetric
    recipe: Recipe
    info: MetricInfo


def measure_users(
    task: Task, metrics: Sequence[NamedMetric], predictions: Predictions, cases: Cases, train: Train
) -> dict[str, Ratio]:
    """Each metric's result for each user who has a case, in ascending order of user."""
    measured = task.measure([named.metric for named in metrics], predictions, cases, train)
    _, owners, n_cases = np.unique(cases.users, return_inverse=True, return_counts=True)
    results = {}
    for named, values in zip(metrics, measured, strict=True):
        ratio = _as_ratio(values, len(cases), named.name)
        divisor = n_cases if named.metric.averages_users else 1
        totals = np.bincount(owners, ratio.total) / divisor
        weights = np.bincount(owners, ratio.weight) / divisor
        results[named.name] = Ratio(totals, weights)
    return results


def _as_ratio(values: Array | Ratio, n_cases: int, name: str) -> Ratio:
    """What a metric returned, checked, and with its NaN cases left out."""
    if not isinstance(values, Ratio):
        values = Ratio(values, np.ones(n_cases))
    total = np.asarray(values.total, np.float64)
    weight = np.asarray(values.weight, np.float64)
    if not total.shape == weight.shape == (n_cases,):
        raise ContractError(
            f"the metric {name} returned shape {total.shape}, where a value for each of "
            f"{n_cases} cases was expected"
        )
    if np.isinf(total).any() or not np.isfinite(weight).all():
        raise ContractError(f"the metric {name} returned an infinite value")
    is_left_out = np.isnan(total)
    return Ratio(np.where(is_left_out, 0, total), np.where(is_left_out, 0, weight))
