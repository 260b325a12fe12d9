"""Optuna's median rule, applied inside a job to the curves of earlier trials."""

from collections.abc import Callable, Sequence

from recarena.store.records import Fit

Curve = tuple[float, ...]
MOST_CURVES = 50  # the median is of the latest trials, so a long search does not slow down


def curve_of(fit: Fit) -> Curve:
    return tuple(float("nan") if epoch.score is None else epoch.score for epoch in fit.curve)


def pruner(curves: Sequence[Curve], sign: int) -> Callable[[Fit], bool]:
    if not curves:
        return lambda fit: False
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Early epochs mislead while the learning rate is high, so the first third is never judged.
    rule = optuna.pruners.MedianPruner(
        n_startup_trials=1, n_warmup_steps=max(1, max(map(len, curves)) // 3)
    )
    study = optuna.create_study(direction="maximize" if sign > 0 else "minimize", pruner=rule)
    for curve in curves:
        study.add_trial(
            optuna.trial.create_trial(value=0.0, intermediate_values=dict(enumerate(curve)))
        )
    trial = study.ask()

    def is_beaten(fit: Fit) -> bool:
        trial.report(curve_of(fit)[-1], len(fit.curve) - 1)
        return trial.should_prune()

    return is_beaten
