"""One row of a board, from the per-user results of a model's final fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from recarena.api.arrays import Array
from recarena.api.metric import Ratio
from recarena.evaluation.metrics import MetricInfo
from recarena.evaluation.statistics import Estimate, Sample
from recarena.store.records import Entry, ProtocolRecord, Status, row_label
from recarena.store.tables import Column, UserResults

_LEAST_USERS = 20  # in a group that is shown


@dataclass
class Row:
    """A model, with a re-ranker or none, under one candidate set."""

    entry: Entry
    reranker: str
    candidates: str
    figures: dict[str, Estimate] = field(default_factory=dict)  # by metric
    cold_figures: dict[str, Estimate] = field(default_factory=dict)  # of users with no history
    main: Sample | None = None  # of the main metric
    groups: dict[str, dict[int, Estimate]] = field(default_factory=dict)  # of the main metric
    rank: int | None = None
    p_value: float | None = None  # against the best
    ties_best: bool = False

    @classmethod
    def of(
        cls,
        entry: Entry,
        reranker: str,
        candidates: str,
        protocol: ProtocolRecord,
        tables: Sequence[UserResults],
    ) -> "Row":
        """`tables` holds the results of each of `entry.runs`."""
        row = cls(entry, reranker, candidates)
        if row.status == "ok":
            by_seed: dict[int, list[UserResults]] = {}
            for run, table in zip(entry.runs, tables, strict=True):
                by_seed.setdefault(run.seed, []).append(table)
            row._estimate([UserResults.joined(folds) for folds in by_seed.values()], protocol)
        return row

    def _estimate(self, seeds: Sequence[UserResults], protocol: ProtocolRecord) -> None:
        users = seeds[0].users
        groups = seeds[0].groups
        is_cold = (groups["history"] == 0) & protocol.has_cold_users
        for name in protocol.metrics:
            column = Column(name, self.candidates, self.reranker)
            if column not in seeds[0].metrics:  # a merged board's second suite lacked it
                continue
            metric = protocol.metric_info[name]
            values = [seed.metrics[column] for seed in seeds]
            sample = _sample(metric, values, users, ~is_cold)
            if sample:
                self.figures[name] = sample.estimate()
            if cold_sample := _sample(metric, values, users, is_cold):
                self.cold_figures[name] = cold_sample.estimate()
            if name == protocol.main_metric:
                self.main = sample
                for kind, group_of in groups.items():
                    self.groups[kind] = _by_group(metric, values, users, group_of, ~is_cold)

    @property
    def label(self) -> str:
        return row_label(self.entry.label, self.reranker)

    @property
    def status(self) -> Status:
        return "failed" if self._reranker_failure else self.entry.status

    @property
    def reason(self) -> str:
        """Why it has no figures, or why they may be low."""
        limits = [run.fit.ending for run in self.entry.runs if run.fit.is_cut_short]
        cut_short = f"cut short by the {limits[0]}" if limits else ""
        return self._reranker_failure or self.entry.reason or cut_short

    @property
    def _reranker_failure(self) -> str:
        for run in self.entry.runs:
            if reason := run.fit.reranker_failures.get(self.reranker):
                return reason
        return ""

    @property
    def is_cut_short(self) -> bool:
        return any(run.fit.is_cut_short for run in self.entry.runs)

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(run.seed for run in self.entry.runs))

    @property
    def cost(self) -> dict[str, float]:
        """Empty for a row that did not finish. A re-ranker's time counts as scoring."""
        if self.status != "ok":
            return {}
        fits = [run.fit for run in self.entry.runs]
        scoring = []
        for fit in fits:
            reranking = fit.rerank_seconds.get(self.reranker, {})
            scoring.append(fit.score_seconds[self.candidates] + reranking.get(self.candidates, 0))
        return {
            "fit_seconds": fmean(fit.fit_seconds for fit in fits),
            "score_seconds": fmean(scoring),
            "peak_mb": max(fit.peak_mb for fit in fits),
        }


def _sample(
    metric: MetricInfo, seeds: Sequence[Ratio], users: Array, chosen: Array
) -> Sample | None:
    """The chosen results, with each user's folds added up. None if there is nothing to count."""
    if not chosen.any():
        return None
    _, owners = np.unique(users[chosen], return_inverse=True)
    pooled = []
    for seed in seeds:
        total = np.bincount(owners, weights=seed.total[chosen])
        weight = np.bincount(owners, weights=seed.weight[chosen])
        pooled.append(Ratio(total, weight))
    return Sample.of(metric, pooled)


def _by_group(
    metric: MetricInfo, seeds: Sequence[Ratio], users: Array, group_of: Array, chosen: Array
) -> dict[int, Estimate]:
    """The figure of each group that is large enough. `group_of` holds each result's group."""
    estimates = {}
    sizes = np.bincount(group_of[chosen])
    for group in np.flatnonzero(sizes >= _LEAST_USERS):
        if sample := _sample(metric, seeds, users, chosen & (group_of == group)):
            estimates[int(group)] = sample.estimate()
    return estimates
