"""Optuna's median rule, applied inside a job to the curves of earlier trials."""

import math
from collections.abc import Callable, Sequence

from recarena.store.records import Fit

Curve = tuple[float, ...]  # the validation score after each epoch
MOST_CURVES = 50  # the median is of the latest trials, so a long search does not slow down


def curve_of(fit: Fit) -> Curve:
    return tuple(math.nan if epoch.score is None else epoch.score for epoch in fit.curve)


def pruner(earlier_curves: Sequence[Curve], sign: int) -> Callable[[Fit], bool]:
    """A function to call after each epoch, which says whether the trial should stop."""
    if not earlier_curves:
        return lambda fit: False
    import optuna  # slow to import

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Early epochs mislead while the learning rate is high, so the first third is never judged.
    n_spared = max(1, max(map(len, earlier_curves)) // 3)
    study = optuna.create_study(
        direction="maximize" if sign > 0 else "minimize",
        pruner=optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=n_spared),
    )
    for curve in earlier_curves:
        scores = dict(enumerate(curve))
        study.add_trial(optuna.trial.create_trial(value=0.0, intermediate_values=scores))
    trial = study.ask()

    def should_prune(fit: Fit) -> bool:
        trial.report(curve_of(fit)[-1], step=len(fit.curve) - 1)
        return trial.should_prune()

    return should_prune
