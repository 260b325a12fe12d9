"""One trial, or one final seed. The same code runs in every kind of worker."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from recarena.api.inputs import Context, Train
from recarena.api.model import Model
from recarena.api.specs import Task
from recarena.errors import CannotRun, ContractError
from recarena.evaluation.metrics import Metric, PerUser
from recarena.execution import machine
from recarena.execution.clock import Clock, OutOfTime
from recarena.execution.fitting import EarlyStopping, fit_with_validation, refit
from recarena.protocol import tasks
from recarena.protocol.cases import Holdout
from recarena.protocol.folds import Stage
from recarena.protocol.tasks import PLAIN
from recarena.store.pickles import freeze, thaw
from recarena.store.records import Fit, UserResults
from recarena.suite.inspection import Recipe
from recarena.tuning.pruning import Curve, pruner

_LONGEST_REASON = 500


@dataclass(frozen=True)
class Validation:
    """What every model's training is held to."""

    task: Task
    candidates: str
    metric: str
    liked: float
    patience: int
    exclude_seen: bool

    def score(self, stage: Stage, model: Model) -> float:
        names = [self.metric]
        if self.task == "rating":
            results = tasks.evaluate_rating(model, stage.known, stage.holdout, names, self.liked)
        else:
            results = tasks.evaluate_ranking(
                model, stage.known, stage.holdout, self.candidates, names
            )
        return Metric.parse(self.metric).figure(results[self.metric])


@dataclass(frozen=True)
class Outcome:
    """What comes back from a worker."""

    fit: Fit
    params: dict[str, Any] = field(default_factory=dict)  # all of them, as the model used them
    reads_history: bool = True
    users: bytes | None = None  # Parquet
    model: bytes | None = None  # a pickle
    trace: str = ""  # of a failure
    failed_reranker: str | None = None  # that was at work when the worker died


def failed(reason: str, trace: str = "") -> Outcome:
    one_line = " ".join(reason.split())[:_LONGEST_REASON]
    return Outcome(Fit(status="failed", reason=one_line), trace=trace)


def out_of_time(limit: float) -> Outcome:
    return failed(f"it passed its time limit of {limit:g} s")


def outcome_of_error(error: BaseException) -> Outcome:
    if isinstance(error, CannotRun):
        return Outcome(Fit(status="skipped", reason=str(error)))
    prefix = "" if isinstance(error, ContractError) else f"{type(error).__name__}: "
    return failed(f"{prefix}{error}", "".join(traceback.format_exception(error)))


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    key: str  # the fingerprint of all that its outcome depends on
    label: str  # of its row on the board
    model: Recipe
    seed: int
    validation: Validation
    tuning_stage: str  # the key of its data
    time_limit: float
    keeps_model: bool
    code: dict[str, str] = field(default_factory=dict)  # fingerprints by target, for a cluster

    @property
    def stage_keys(self) -> list[str]:
        return [self.tuning_stage]

    def run(self, context: Context, stages: Sequence[Stage], clock: Clock) -> Outcome:
        """Run in this process, on the stages that `stage_keys` names."""
        validation = self.validation
        context = replace(context, task=validation.task, exclude_seen=validation.exclude_seen)
        model = self.model.make()
        clock.restart(Fit())  # importing the model is not on its clock
        try:
            with machine.PeakMemory() as memory:
                outcome = self._run(model, context, stages, clock)
        except OutOfTime:
            return out_of_time(self.time_limit)
        outcome.fit.peak_mb = max(outcome.fit.peak_mb, memory.megabytes)
        outcome.fit.hardware = outcome.fit.hardware or machine.describe(context)
        return outcome

    @abstractmethod
    def _run(
        self, model: Model, context: Context, stages: Sequence[Stage], clock: Clock
    ) -> Outcome: ...

    def _stopping(self, stage: Stage) -> EarlyStopping:
        sign = Metric.parse(self.validation.metric).sign
        return EarlyStopping(partial(self.validation.score, stage), sign, self.validation.patience)

    def _outcome(self, fit: Fit, model: Model, train: Train, context: Context) -> Outcome:
        is_kept = self.keeps_model and fit.status == "ok"
        return Outcome(
            fit,
            params=model.params.model_dump(mode="json", fallback=repr),
            reads_history=model.reads_history,
            model=freeze(model, train, context) if is_kept else None,
        )


@dataclass(frozen=True, kw_only=True)
class TrialJob(Job):
    """Train with one choice of parameters, and validate. It is never handed the test."""

    number: int  # counted from 0
    earlier_curves: tuple[Curve, ...] = ()  # for pruning

    def _run(
        self, model: Model, context: Context, stages: Sequence[Stage], clock: Clock
    ) -> Outcome:
        (tuning,) = stages
        stopping = self._stopping(tuning)
        stopping = replace(stopping, should_prune=pruner(self.earlier_curves, stopping.sign))
        fit, model = fit_with_validation(
            model, tuning.known, context, stopping, clock, keep_best=self.keeps_model
        )
        return self._outcome(fit, model, tuning.known, context)


@dataclass(frozen=True, kw_only=True)
class FinalJob(Job):
    """Train with the chosen parameters and one seed, and test once."""

    testing_stage: str
    refit: bool
    candidates: tuple[str, ...]
    metrics: tuple[str, ...]
    has_cold_users: bool = False
    rerankers: dict[str, Recipe] = field(default_factory=dict)
    reranker_failures: dict[str, str] = field(default_factory=dict)  # of an earlier attempt
    trial: Outcome | None = None  # that has already trained these parameters with this seed

    @property
    def stage_keys(self) -> list[str]:
        return [self.tuning_stage, self.testing_stage]

    def _run(
        self, model: Model, context: Context, stages: Sequence[Stage], clock: Clock
    ) -> Outcome:
        tuning, testing = stages
        if self.refit:
            train = testing.known
            fit = self._fit_that_names_best_epoch(context, tuning, clock)
            clock.restart(fit)
            refit(model, train, context, fit, clock)
        else:
            train = tuning.known
            fit, model = self._trials_model(context, tuning) or fit_with_validation(
                model, train, context, self._stopping(tuning), clock, keep_best=True
            )
        clock.restart(fit)
        outcome = self._outcome(fit, model, train, context)
        users = self._test(model, train, testing.holdout, context, fit, clock)
        return replace(outcome, users=users.to_parquet())

    def _fit_that_names_best_epoch(self, context: Context, tuning: Stage, clock: Clock) -> Fit:
        if self.trial and self.trial.fit.status == "ok":
            return self.trial.fit
        fit, _ = fit_with_validation(
            self.model.make(), tuning.known, context, self._stopping(tuning), clock, keep_best=False
        )
        return fit

    def _trials_model(self, context: Context, tuning: Stage) -> tuple[Fit, Model] | None:
        """The trial's model, if it repeats its validation score after being unpickled."""
        if self.trial and self.trial.model:
            with suppress(Exception):  # a plugin's own __setstate__ may raise anything
                model = thaw(self.trial.model, tuning.known, context.device)
                if self.validation.score(tuning, model) == self.trial.fit.score:
                    return self.trial.fit, model
        return None

    def _test(
        self, model: Model, train: Train, holdout: Holdout, context: Context, fit: Fit, clock: Clock
    ) -> UserResults:
        results: dict[tuple[str, str], dict[str, PerUser]] = {}
        everyone = holdout.list_queries(np.arange(len(holdout)))
        fit.remarks = [str(remark) for remark in model.remarks(everyone)]
        fit.reranker_failures = dict(self.reranker_failures)
        if self.validation.task == "rating":
            started = perf_counter()
            results[PLAIN, tasks.RATED] = tasks.evaluate_rating(
                model, train, holdout, self.metrics, self.validation.liked
            )
            fit.score_seconds[tasks.RATED] = perf_counter() - started
        else:
            results = self._test_lists(model, train, holdout, context, fit, clock)
        rows, targets = holdout.targets.flat()
        counts = {
            "history": holdout.revealed.histories.lengths,
            "popularity": np.bincount(rows, holdout.item_counts[targets])
            // holdout.targets.lengths,
        }
        return UserResults(
            holdout.revealed.users,
            {name: np.frexp(count)[1] for name, count in counts.items()},
            {(*row, name): results[row][name] for row in results for name in self.metrics},
        )

    def _test_lists(
        self, model: Model, train: Train, holdout: Holdout, context: Context, fit: Fit, clock: Clock
    ) -> dict[tuple[str, str], dict[str, PerUser]]:
        rerankers = {}
        for name, recipe in self.rerankers.items():
            clock.restart(fit, name)
            try:
                rerankers[name] = recipe.make()
            except Exception as error:
                fit.reranker_failures[name] = outcome_of_error(error).fit.reason
        clock.restart(fit)
        depth = max([tasks.depth_for(self.metrics, train), *(r.depth for r in rerankers.values())])
        best, lists = {}, {}
        for candidates in self.candidates:
            started = perf_counter()
            best[candidates] = tasks.top_lists(model, holdout, candidates, depth)
            fit.score_seconds[candidates] = perf_counter() - started
            lists[PLAIN, candidates] = best[candidates].items
        for name, reranker in rerankers.items():
            clock.restart(fit, name)
            try:
                started = perf_counter()
                reranker.fit(train, model, context)
                fitting = perf_counter() - started
                fit.rerank_seconds[name] = {}
                for candidates in self.candidates:
                    started = perf_counter()
                    lists[name, candidates] = tasks.reranked(reranker, best[candidates], holdout)
                    fit.rerank_seconds[name][candidates] = fitting + perf_counter() - started
            except Exception as error:
                fit.reranker_failures[name] = outcome_of_error(error).fit.reason
        clock.restart(fit)
        return {
            row: tasks.measure_lists(
                items, model, train, holdout, self.metrics, self.has_cold_users
            )
            for row, items in lists.items()
        }
