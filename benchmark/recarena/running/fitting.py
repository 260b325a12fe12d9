"""Driving a model's `fit`: validation after each epoch, early stopping, pruning, and the best epoch."""

import math
import random
from collections.abc import Callable, Iterator
from itertools import islice
from time import perf_counter

import numpy as np

from recarena.api.inputs import Context, Train
from recarena.api.model import Model
from recarena.errors import ContractError
from recarena.records import Epoch, Fit


def epochs(
    model: Model, train: Train, context: Context
) -> Iterator[tuple[float | None, float, bool]]:
    """Each epoch's loss, the seconds of training so far, and whether more may follow.

    The clock stops while the caller works.
    """
    random.seed(context.seed)
    np.random.seed(context.seed)
    seconds, resumed, yielded = 0.0, perf_counter(), False
    result = model.fit(train, context)
    for loss in result if isinstance(result, Iterator) else ():
        seconds, yielded = seconds + perf_counter() - resumed, True
        if loss is not None and not math.isfinite(loss):
            raise ContractError(f"training diverged: the loss is {float(loss)}")
        yield None if loss is None else float(loss), seconds, True
        resumed = perf_counter()
    if not yielded:
        yield None, perf_counter() - resumed, False


def fit_with_validation(
    model: Model,
    train: Train,
    context: Context,
    *,
    validate: Callable[[Model], float],
    sign: int,
    patience: int,
    is_hopeless: Callable[[Fit], bool],
    keep: bool,
) -> tuple[Fit, Model]:
    """Train until the model ends or stops improving. With `keep`, return the model of the best epoch."""
    fit, best, best_score = Fit(), model, -math.inf
    for loss, seconds, may_go_on in epochs(model, train, context):
        score = validate(model)
        fit.curve.append(
            Epoch(loss=loss, score=None if math.isnan(score) else score, seconds=round(seconds, 3))
        )
        fit.fit_seconds = seconds
        if sign * score > best_score or not fit.best_epoch:
            fit.best_epoch, best_score = len(fit.curve), max(best_score, sign * score)
            best = model.snapshot() if keep and may_go_on else model
        if may_go_on and is_hopeless(fit):
            fit.status = "pruned"
            break
        if len(fit.curve) - fit.best_epoch >= patience:
            break
    return fit, best


def fit_for(n_epochs: int, model: Model, train: Train, context: Context) -> float:
    """Train for a number of epochs that validation chose earlier, and return the seconds."""
    return [seconds for _, seconds, _ in islice(epochs(model, train, context), n_epochs)][-1]
