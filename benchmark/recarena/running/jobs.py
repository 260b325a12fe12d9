"""One trial, or one final seed. The same code runs in every kind of worker."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from recarena.api.inputs import Context, Train
from recarena.api.model import Model, Reranker
from recarena.api.specs import Task
from recarena.data.folds import Stage
from recarena.data.holdout import Holdout
from recarena.evaluation.metrics import Metric, PerUser
from recarena.evaluation.tasks import PLAIN, Results, evaluate_ranking, evaluate_rating
from recarena.records import Fit, UserResults
from recarena.running import machine
from recarena.running.fitting import fit_for, fit_with_validation
from recarena.running.inspection import Recipe
from recarena.running.pruning import Curve, pruner
from recarena.running.saving import freeze, thaw


@dataclass(frozen=True)
class Rules:
    """What every model's fit is held to."""

    task: Task
    candidates: tuple[str, ...]
    metrics: tuple[str, ...]
    main_metric: str
    liked: float
    patience: int
    refit: bool

    def evaluate(
        self,
        model: Model,
        train: Train,
        holdout: Holdout,
        candidates: str,
        metrics: tuple[str, ...],
        rerankers: dict[str, Reranker],
    ) -> dict[str, Results]:
        if self.task == "rating":
            return {PLAIN: evaluate_rating(model, train, holdout, metrics, self.liked)}
        return evaluate_ranking(model, train, holdout, candidates, metrics, rerankers)

    def validate(self, stage: Stage, model: Model) -> float:
        results = self.evaluate(
            model, stage.known, stage.holdout, self.candidates[0], (self.main_metric,), {}
        )
        return Metric.parse(self.main_metric).figure(results[PLAIN][self.main_metric])


@dataclass(frozen=True)
class Outcome:
    fit: Fit
    params: dict[str, Any] = field(default_factory=dict)
    users: bytes | None = None  # Parquet
    model: bytes | None = None  # a pickle
    trace: str = ""  # of a failure


@dataclass(frozen=True)
class Job:
    key: str
    title: str  # "trial 3", "seed 0"
    model: Recipe
    seed: int
    rules: Rules
    stages: tuple[str, ...]  # fingerprints: of tuning, and for a final seed also of testing
    rivals: tuple[Curve, ...] = ()  # earlier trials, for pruning
    rerankers: dict[str, Recipe] = field(default_factory=dict)
    keeps_model: bool = False
    code: str = ""  # the fingerprint of the model's code, for another machine to check
    trial: Outcome | None = None  # that has already trained these parameters with this seed

    @property
    def is_final(self) -> bool:
        return len(self.stages) > 1


def run_job(
    job: Job, context: Context, stages: list[Stage], report: Callable[[Fit], None]
) -> Outcome:
    """`report` is called as the fit begins, and after each epoch."""
    model, train, users = job.model.make(), stages[0].known, None
    report(Fit())
    with machine.PeakMemory() as memory:
        if job.is_final and job.rules.refit:  # validation only has to name the best epoch
            earlier = job.trial.fit if job.trial and job.trial.fit.status == "ok" else None
            fit, train = (
                earlier or _trained(job, job.model.make(), context, stages[0], report)[0],
                stages[1].known,
            )
            fit.fit_seconds = fit_for(fit.best_epoch, model, train, context)
        else:
            fit, model = _taken_over(job, stages[0]) or _trained(
                job, model, context, stages[0], report
            )
        if job.is_final:
            users = _test(job, model, train, stages[1].holdout, context, fit).to_parquet()
    fit.peak_mb, fit.hardware = (
        max(fit.peak_mb, memory.megabytes),
        fit.hardware or machine.describe(context),
    )
    params = model.params.model_dump(mode="json", fallback=repr)
    return Outcome(
        fit, params, users, freeze(model, train) if job.keeps_model and fit.status == "ok" else None
    )


def _trained(
    job: Job, model: Model, context: Context, stage: Stage, report: Callable[[Fit], None]
) -> tuple[Fit, Model]:
    sign = Metric.parse(job.rules.main_metric).sign
    is_beaten = pruner(job.rivals, sign)

    def is_hopeless(fit: Fit) -> bool:
        report(fit)
        return is_beaten(fit)

    return fit_with_validation(
        model,
        stage.known,
        context,
        validate=partial(job.rules.validate, stage),
        sign=sign,
        patience=job.rules.patience,
        is_hopeless=is_hopeless,
        keep=not job.rules.refit if job.is_final else job.keeps_model,
    )


def _taken_over(job: Job, stage: Stage) -> tuple[Fit, Model] | None:
    """The trial's model, if it has come through its pickle whole: it must repeat its validation score."""
    if job.trial and job.trial.model:
        with suppress(Exception):  # a plugin's own __setstate__ may raise anything
            model = thaw(job.trial.model, stage.known)
            if job.rules.validate(stage, model) == job.trial.fit.score:
                return job.trial.fit, model
    return None


def _test(
    job: Job, model: Model, train: Train, holdout: Holdout, context: Context, fit: Fit
) -> UserResults:
    rerankers = {name: recipe.make() for name, recipe in job.rerankers.items()}
    for reranker in rerankers.values():
        reranker.fit(train, model, context)
    metrics: dict[tuple[str, str, str], PerUser] = {}
    for candidates in job.rules.candidates:
        started = perf_counter()
        results = job.rules.evaluate(
            model, train, holdout, candidates, job.rules.metrics, rerankers
        )
        fit.score_seconds[candidates] = perf_counter() - started
        metrics |= {
            (variant, candidates, name): values
            for variant in results
            for name, values in results[variant].items()
        }
    fit.remarks = [
        str(remark) for remark in model.remarks(holdout.list_queries(np.arange(len(holdout))))
    ]
    rows, targets = holdout.targets.flat()
    counts = {
        "history": holdout.revealed.histories.lengths,
        "popularity": np.bincount(rows, holdout.item_counts[targets]) // holdout.targets.lengths,
    }
    return UserResults(
        holdout.revealed.users,
        {name: np.frexp(count)[1] for name, count in counts.items()},
        metrics,
    )
