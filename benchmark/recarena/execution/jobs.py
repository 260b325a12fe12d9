"""One trial, or one final seed. The same code runs in every kind of worker."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import process_time

from recarena import files
from recarena.api.cases import Stage
from recarena.api.inputs import Context, Train
from recarena.api.model import Model
from recarena.api.task import Task
from recarena.evaluation.metrics import NamedMetric, measure_users
from recarena.execution import machine
from recarena.execution.clock import Clock, OutOfTime
from recarena.execution.fitting import fit_with_validation, refit
from recarena.execution.outcomes import Outcome, out_of_time
from recarena.execution.predicting import TestPlan, predict_test
from recarena.execution.stopping import Budget, Stopping
from recarena.recipes import Recipe, params_as_json
from recarena.store.pickles import freeze, thaw
from recarena.store.records import Fit
from recarena.tuning.pruning import Pruning


@dataclass(frozen=True)
class Validation:
    """What every model's training is held to."""

    task: Task
    candidate_set: str
    metric: NamedMetric
    patience: int

    def score(self, stage: Stage, model: Model) -> float:
        task, named = self.task, self.metric
        with_ratings = "ratings" in named.metric.needs
        predictions = task.predict(
            model, stage.known, stage, self.candidate_set, named.metric.k, with_ratings
        )
        results = measure_users(task, [named], predictions, stage.cases, stage.known)
        return named.info.figure(results[named.name])


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    key: str  # the fingerprint of all that its outcome depends on
    label: str  # of its row on the board
    model: Recipe
    seed: int
    validation: Validation
    tuning_stage: str  # the key of its data
    time_limit: float
    budget: Budget
    keeps_model: bool
    code: dict[str, str] = field(default_factory=dict)  # fingerprints by target, for a cluster

    @property
    def stage_keys(self) -> list[str]:
        return [self.tuning_stage]

    def run(self, context: Context, stages: Sequence[Stage], clock: Clock) -> Outcome:
        """Run in this process, on the stages that `stage_keys` names."""
        context = replace(
            context,
            seed=self.seed,
            task=self.validation.task.name,
            exclude_seen=stages[0].cases.exclude_seen,
            stops_fit=True,
        )
        model = self.model.make()
        clock.restart(Fit())  # importing the model is not on its clock
        started = process_time()
        try:
            with machine.PeakMemory() as memory:
                outcome = self._run(model, context, stages, clock)
        except OutOfTime:
            return out_of_time(self.time_limit)
        outcome.fit.core_seconds = process_time() - started
        outcome.fit.peak_mb = max(outcome.fit.peak_mb, memory.megabytes)
        outcome.fit.hardware = outcome.fit.hardware or machine.describe(context)
        return outcome

    @abstractmethod
    def _run(
        self, model: Model, context: Context, stages: Sequence[Stage], clock: Clock
    ) -> Outcome: ...

    def _stopping(self, stage: Stage) -> Stopping:
        validation = self.validation
        return Stopping(
            validate=partial(validation.score, stage),
            sign=validation.metric.info.sign,
            patience=validation.patience,
            least_gain=validation.task.least_gain,
            budget=self.budget,
        )

    def _outcome(self, fit: Fit, model: Model, train: Train, context: Context) -> Outcome:
        is_kept = self.keeps_model and fit.status == "ok"
        return Outcome(
            fit,
            params=params_as_json(model.params),
            reads_history=model.reads_history,
            model=freeze(model, train, context) if is_kept else None,
        )


@dataclass(frozen=True, kw_only=True)
class TrialJob(Job):
    """Train with one choice of parameters, and validate. It is never handed the test."""

    number: int  # counted from 0
    pruning: Pruning

    def _run(
        self, model: Model, context: Context, stages: Sequence[Stage], clock: Clock
    ) -> Outcome:
        (tuning,) = stages
        stopping = self._stopping(tuning)
        stopping = replace(stopping, should_prune=self.pruning.judge(stopping.sign))
        fit, model = fit_with_validation(
            model, tuning.known, context, stopping, clock, keep_best=self.keeps_model
        )
        return self._outcome(fit, model, tuning.known, context)


@dataclass(frozen=True, kw_only=True)
class FinalJob(Job):
    """Train with the chosen parameters and one seed, and make the test's lists."""

    testing_stage: str
    refit: bool
    test: TestPlan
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
        lists = pickle.dumps(predict_test(self.test, model, train, testing, context, fit, clock))
        return replace(outcome, lists=lists, lists_checksum=files.checksum(lists))

    def _fit_that_names_best_epoch(self, context: Context, tuning: Stage, clock: Clock) -> Fit:
        if self.trial and self.trial.fit.status == "ok":
            return self.trial.fit
        stopping = self._stopping(tuning)
        fit, _ = fit_with_validation(
            self.model.make(), tuning.known, context, stopping, clock, keep_best=False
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
