"""One row of a board, from the per-user results of a model's final fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean

import numpy as np

from recarena.evaluation.metrics import Metric, PerUser
from recarena.evaluation.statistics import Estimate, Sample
from recarena.records import Entry, Protocol, UserResults

_LEAST_USERS = 20  # in a group that is shown


def row_label(model: str, reranker: str) -> str:
    return f"{model} + {reranker}" if reranker else model


@dataclass
class Row:
    entry: Entry
    reranker: str
    candidates: str
    figures: dict[str, Estimate] = field(default_factory=dict)
    main: Sample | None = None
    groups: dict[str, dict[int, Estimate]] = field(
        default_factory=dict
    )  # the main metric, by kind of user
    rank: int | None = None
    p_value: float | None = None  # against the best
    ties_best: bool = False

    @classmethod
    def of(
        cls,
        entry: Entry,
        reranker: str,
        candidates: str,
        protocol: Protocol,
        users: Sequence[UserResults],
    ) -> "Row":
        """`users` goes with `entry.runs`."""
        row = cls(entry, reranker, candidates)
        seeds = [
            [u for u, run in zip(users, entry.runs, strict=True) if run.seed == seed]
            for seed in row.seeds
        ]
        for name in protocol.metrics:
            if not users or (key := (reranker, candidates, name)) not in users[0].metrics:
                continue
            metric, values = (
                Metric.parse(name),
                [_joined([fold.metrics[key] for fold in folds]) for folds in seeds],
            )
            owners = np.unique(
                np.concatenate([fold.users for fold in seeds[0]]), return_inverse=True
            )[1]
            pooled = [
                PerUser(np.bincount(owners, v.total), np.bincount(owners, v.weight)) for v in values
            ]
            if sample := Sample.of(metric, pooled):
                row.figures[name] = sample.estimate()
            if name == protocol.main_metric:
                row.main = sample
                for group in users[0].groups:
                    row.groups[group] = _by_group(
                        metric, values, np.concatenate([fold.groups[group] for fold in seeds[0]])
                    )
        return row

    @property
    def label(self) -> str:
        return row_label(self.entry.label, self.reranker)

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(run.seed for run in self.entry.runs))

    @property
    def cost(self) -> dict[str, float]:
        """Empty for a model that did not finish."""
        fits = [run.fit for run in self.entry.runs]
        if not fits:
            return {}
        return {
            "fit_seconds": mean(fit.fit_seconds for fit in fits),
            "score_seconds": mean(fit.score_seconds[self.candidates] for fit in fits),
            "peak_mb": max(fit.peak_mb for fit in fits),
        }


def _joined(folds: Sequence[PerUser]) -> PerUser:
    return PerUser(
        np.concatenate([fold.total for fold in folds]),
        np.concatenate([fold.weight for fold in folds]),
    )


def _by_group(metric: Metric, seeds: Sequence[PerUser], groups: np.ndarray) -> dict[int, Estimate]:
    estimates = {}
    for group in np.flatnonzero(np.bincount(groups) >= _LEAST_USERS):
        chosen = groups == group
        if sample := Sample.of(
            metric, [PerUser(seed.total[chosen], seed.weight[chosen]) for seed in seeds]
        ):
            estimates[int(group)] = sample.estimate()
    return estimates
