"""Intervals and paired tests that take in both the sample of users and the sample of seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from recarena.api.arrays import Array
from recarena.evaluation.metrics import Metric, PerUser

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float  # half the width of the 95% interval; NaN with one user
    seed_sd: float  # NaN with one seed

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin


@dataclass(frozen=True, eq=False)
class Sample:
    """One model's metric as a table [seeds, users] whose mean is the figure."""

    table: Array

    @classmethod
    def of(cls, metric: Metric, seeds: Sequence[PerUser]) -> "Sample | None":
        """None where the metric has nothing to count. A ratio of sums is made linear by the delta method."""
        rows = []
        for values in seeds:
            if not values.weight.sum():
                return None
            figure, ratio = metric.figure(values), values.total.sum() / values.weight.sum()
            slope = 0.5 / figure if metric.kind == "rmse" and figure else 1.0
            rows.append(
                figure + slope * (values.total - ratio * values.weight) / values.weight.mean()
            )
        return cls(np.stack(rows))

    @property
    def by_user(self) -> Array:
        return np.asarray(self.table.mean(axis=0))

    @property
    def seed_variance(self) -> float:
        """What seeds add to the variance of the mean, beyond the noise that `by_user` already shows."""
        n_seeds, n_users = self.table.shape
        if n_seeds < 2 or n_users < 2:
            return 0.0
        noise = (self.table - self.by_user).var(axis=1, ddof=1).sum() / (n_seeds - 1)
        return max(0.0, float((self.table.mean(axis=1).var(ddof=1) - noise / n_users) / n_seeds))

    @property
    def seed_freedom(self) -> int:
        return max(len(self.table) - 1, 1)

    def estimate(self) -> Estimate:
        n_seeds, n_users = self.table.shape
        margin = np.nan
        if (
            n_users > 1
        ):  # each part with its own t quantile (Banerjee), which holds its level with few seeds
            parts = (
                (self.by_user.var(ddof=1) / n_users, n_users - 1),
                (self.seed_variance, self.seed_freedom),
            )
            margin = np.sqrt(
                sum(variance * stdtrit(freedom, 1 - ALPHA / 2) ** 2 for variance, freedom in parts)
            )
        seed_sd = self.table.mean(axis=1).std(ddof=1) if n_seeds > 1 else np.nan
        return Estimate(float(self.table.mean()), float(margin), float(seed_sd))


def paired_p_values(samples: Sequence[Sample]) -> Array:
    """Two-sided p-values [models, models] of a t-test that pairs users and adds each model's seed variance."""
    by_user = np.stack([sample.by_user for sample in samples])
    n_users = by_user.shape[1]
    if n_users < 2:
        return np.ones((len(samples),) * 2)
    covariance = np.atleast_2d(np.cov(by_user)) / n_users
    of_users = (covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance).clip(0)
    of_seeds = np.array([sample.seed_variance for sample in samples])
    scatter = of_seeds**2 / [sample.seed_freedom for sample in samples]
    variance = of_users + of_seeds[:, None] + of_seeds + 1e-20
    freedom = variance**2 / (
        of_users**2 / (n_users - 1) + scatter[:, None] + scatter + 1e-50
    )  # Satterthwaite
    means = by_user.mean(axis=1)
    return np.asarray(2 * stdtr(freedom, -np.abs(means[:, None] - means) / np.sqrt(variance)))


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(
        max=1
    )
    return adjusted


def compare_all(samples: Sequence[Sample]) -> Array:
    """P-values after Holm's correction over every pair, since the best is picked after the fact."""
    p_values, upper = paired_p_values(samples), np.triu_indices(len(samples), 1)
    p_values[upper] = p_values.T[upper] = holm(p_values[upper])
    return p_values
