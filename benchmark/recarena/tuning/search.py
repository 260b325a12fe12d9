"""Choosing each trial's parameters with Optuna.

A proposal is a pure function of the trial's number and the trials before it. No sampler state is
stored, so a resumed search, or one with more workers, takes the same path.
"""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial

from recarena.errors import InputError
from recarena.store.records import Fit
from recarena.tuning.pruning import curve_of
from recarena.tuning.settings import MOST_TRIALS, Tuning
from recarena.tuning.space import Dimension, Range, Space

Params = dict[str, Any]
_REDRAWS = 50  # before a small space counts as used up
_REMEMBERED = 50  # TPE is shown so many of the best trials and of the latest, whatever their number


class Search:
    def __init__(
        self,
        space: Space,
        defaults: Params,
        tuning: Tuning,
        sign: int,
        portfolio: Sequence[Params] = (),
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.space = dict(sorted(space.items()))
        self.defaults = defaults
        self.tuning = tuning
        self.sign = sign
        self.distributions = {name: _distribution(values) for name, values in self.space.items()}
        grid = self._grid() if tuning.sampler == "grid" else []
        self.most_trials = tuning.trials or (len(grid) + 1 if grid else tuning.default_trials)
        self._starts = iter([{}] if grid else [{}, *portfolio])
        self._grid_points = iter(grid)
        self._tried: set[object] = set()
        self._results: list[FrozenTrial] = []

    def tell(self, params: Params, fit: Fit) -> None:
        """Learn from a finished trial."""
        if fit.score is None or self.tuning.sampler != "tpe":
            return
        with suppress(ValueError):  # the defaults may lie outside the space
            result = create_trial(
                state=TrialState.PRUNED if fit.status == "pruned" else TrialState.COMPLETE,
                value=fit.score,
                params=self._encoded(params),
                distributions=self.distributions,
                intermediate_values=dict(enumerate(curve_of(fit))),
            )
            self._results.append(result)
        if len(self._results) > 2 * _REMEMBERED:
            older = range(len(self._results) - _REMEMBERED)
            del self._results[min(older, key=lambda n: self.sign * (self._results[n].value or 0))]

    def propose(self) -> Params | None:
        """The parameters to set in a new trial, while any are left. The first sets none.

        What a trial does not set keeps its default, which may follow the data.
        """
        others = self._grid_points if self.tuning.sampler == "grid" else self._draws()
        for params in chain(self._starts, others):
            if (frozen := _hashable(self.defaults | params)) not in self._tried:
                self._tried.add(frozen)
                return params
        return None

    def _draws(self) -> Iterator[Params]:
        seed = (self.tuning.seed * MOST_TRIALS + len(self._tried)) % 2**32
        chance = optuna.samplers.RandomSampler(seed)
        guided = optuna.samplers.TPESampler(seed=seed, n_startup_trials=3)
        study = optuna.create_study(
            direction="maximize" if self.sign > 0 else "minimize",
            sampler=guided if self.tuning.sampler == "tpe" else chance,
        )
        study.add_trials(self._results)
        for _ in range(_REDRAWS):
            yield self._decoded(study.ask(self.distributions).params)
            study.sampler = chance

    def _grid(self) -> list[Params]:
        """Every point, shuffled, so that a budget smaller than the grid covers it evenly."""
        if math.prod(_count(dimension) for dimension in self.space.values()) > MOST_TRIALS:
            raise InputError(f"the grid is past the limit of {MOST_TRIALS:,} points")
        axes = {name: _points(dimension) for name, dimension in self.space.items()}
        study = optuna.create_study(
            sampler=optuna.samplers.GridSampler(axes, seed=self.tuning.seed)
        )
        size = math.prod(map(len, axes.values()))
        return [self._decoded(study.ask(self.distributions).params) for _ in range(size)]

    def _encoded(self, params: Params) -> Params:
        """Optuna takes only plain values as choices, so each choice travels as JSON."""
        encoded = {}
        for name, dimension in self.space.items():
            value = params[name]
            encoded[name] = value if isinstance(dimension, Range) else _choice(dimension, value)
        return encoded

    def _decoded(self, params: Params) -> Params:
        decoded = {}
        for name, dimension in self.space.items():
            value = params[name]
            is_range = isinstance(dimension, Range)
            decoded[name] = _rounded(value, dimension) if is_range else json.loads(value)
        return decoded


def _hashable(value: Any) -> object:
    if isinstance(value, dict):
        return frozenset((name, _hashable(member)) for name, member in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _choice(choices: list[Any], value: Any) -> str:
    """The listed choice that equals the value: a default of 1.0 is the choice 1."""
    return json.dumps(choices[choices.index(value)])


def _rounded(value: float, span: Range) -> float:
    """Three digits, so that the board shows exactly what ran. A narrow range needs more."""
    if span.is_whole:
        return value
    is_narrow = span.high - span.low < 0.1 * abs(span.high)
    digits = 12 if span.step or is_narrow else 3
    return min(max(float(f"{value:.{digits}g}"), span.low), span.high)


def _distribution(dimension: Dimension) -> BaseDistribution:
    if not isinstance(dimension, Range):
        return CategoricalDistribution([json.dumps(choice) for choice in dimension])
    if dimension.is_whole:
        step = max(1, int(dimension.step or 1))
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log, step)
    return FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)


def _count(dimension: Dimension) -> int:
    """The number of its points in a grid."""
    if not isinstance(dimension, Range):
        return len(dimension)
    if not dimension.step:
        return dimension.points
    n_steps = (dimension.high - dimension.low) / dimension.step
    return int(n_steps + 1e-9) + 1  # 0.3 / 0.1 is just under 3


def _points(dimension: Dimension) -> list[Any]:
    """Its distinct points in a grid."""
    if not isinstance(dimension, Range):
        return list(dict.fromkeys(json.dumps(choice) for choice in dimension))
    count = _count(dimension)
    last = dimension.high
    if dimension.step:
        last = min(last, dimension.low + dimension.step * (count - 1))
    spread = np.geomspace if dimension.log else np.linspace
    values = spread(dimension.low, last, count).tolist()
    return list(dict.fromkeys(map(round, values) if dimension.is_whole else values))
