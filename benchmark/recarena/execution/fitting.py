"""Driving a model's `fit`: validation after each epoch, early stopping, and the best epoch."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter, process_time

import numpy as np

from recarena.api.inputs import Context, Train
from recarena.api.model import Model
from recarena.errors import ContractError
from recarena.execution.clock import Clock, OutOfTime
from recarena.execution.stopping import Stopping
from recarena.store.records import Epoch, Fit


@dataclass(frozen=True)
class Step:
    """The state of a fit after one of its epochs."""

    loss: float | None
    seconds: float  # of training so far
    is_epoch: bool  # False for the only step of a model that does not train in epochs


def epochs(model: Model, train: Train, context: Context) -> Iterator[Step]:
    """Fit a model, pausing after each epoch. The caller's time is not counted as training."""
    random.seed(context.seed)
    np.random.seed(context.seed)
    seconds = 0.0
    has_yielded = False
    resumed = perf_counter()
    losses = model.fit(train, context)
    for loss in losses if isinstance(losses, Iterator) else ():
        seconds += perf_counter() - resumed
        has_yielded = True
        if loss is not None and not math.isfinite(loss):
            raise ContractError(f"training diverged: the loss is {float(loss)}")
        yield Step(None if loss is None else float(loss), seconds, is_epoch=True)
        resumed = perf_counter()
    if not has_yielded:
        yield Step(None, perf_counter() - resumed, is_epoch=False)


def fit_with_validation(
    model: Model,
    train: Train,
    context: Context,
    stopping: Stopping,
    clock: Clock,
    keep_best: bool,
) -> tuple[Fit, Model]:
    """Train until the model ends, stops improving, is pruned, or spends its budget or time.

    Returns:
        What happened and, with `keep_best`, the model as it was at its best epoch.
    """
    fit = Fit()
    best_model = model
    best_score = -math.inf
    started = process_time()
    try:
        with clock.interrupting():
            for step in epochs(model, train, context):
                score = stopping.validate(model)
                is_best = stopping.sign * score > best_score or not fit.curve
                candidate = model.snapshot() if is_best and keep_best and step.is_epoch else model
                with clock.uninterrupted():
                    _note_epoch(fit, step, score)
                    if is_best:
                        fit.best_epoch = len(fit.curve)
                        best_model = candidate
                        best_score = max(best_score, stopping.sign * score)
                    clock.report(fit)
                if not step.is_epoch:
                    return fit, best_model
                if stopping.should_prune(fit):
                    fit.status = "pruned"
                    return fit, best_model
                fit.ending = stopping.ending(fit, model.least_epochs, process_time() - started)
                if fit.ending:
                    return fit, best_model
                clock.check()
        fit.ending = stopping.ending_at_last_epoch(fit)
    except OutOfTime:
        if not fit.curve:
            raise
        fit.ending = "time limit"
    return fit, best_model


def _note_epoch(fit: Fit, step: Step, score: float) -> None:
    known_score = None if math.isnan(score) else score
    fit.curve.append(Epoch(loss=step.loss, score=known_score, seconds=round(step.seconds, 3)))
    fit.fit_seconds = step.seconds


def refit(model: Model, train: Train, context: Context, fit: Fit, clock: Clock) -> None:
    """Train for the number of epochs that validation chose, and note the time in `fit`.

    A model is not ready to score within an epoch, so the time limit ends it only between two.
    """
    for number, step in enumerate(epochs(model, train, context), 1):
        fit.fit_seconds = step.seconds
        clock.report(fit)
        if number == fit.best_epoch:
            return
        if clock.is_out:
            fit.ending = "time limit"
            return
