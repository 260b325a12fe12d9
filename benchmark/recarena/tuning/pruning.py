"""Optuna's rules for pruning, applied inside a job to the curves of earlier trials."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from recarena.store.records import Fit

if TYPE_CHECKING:
    import optuna

Curve = tuple[float, ...]  # the validation score after each epoch
MOST_CURVES = 50  # a trial is compared with the latest ones, so a long search does not slow down


def curve_of(fit: Fit) -> Curve:
    return tuple(math.nan if epoch.score is None else epoch.score for epoch in fit.curve)


@dataclass(frozen=True)
class Pruning:
    """What a trial is compared with, and by which rule."""

    earlier_curves: tuple[Curve, ...] = ()
    is_halving: bool = False  # else the rule is the median

    def judge(self, sign: int) -> Callable[[Fit], bool]:
        """A function to call after each epoch, which says whether the trial should stop."""
        if not self.earlier_curves:
            return lambda fit: False
        import optuna  # slow to import

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(
            direction="maximize" if sign > 0 else "minimize", pruner=self._pruner()
        )
        for curve in self.earlier_curves:
            earlier = study.ask()
            for epoch, score in enumerate(curve, 1):
                earlier.report(score, epoch)
                if self.is_halving:
                    earlier.should_prune()  # which is when it notes a rung's score
            study.tell(earlier, 0.0)
        trial = study.ask()

        def should_prune(fit: Fit) -> bool:
            trial.report(curve_of(fit)[-1], len(fit.curve))
            return trial.should_prune()

        return should_prune

    def _pruner(self) -> "optuna.pruners.BasePruner":
        from optuna.pruners import MedianPruner, SuccessiveHalvingPruner

        longest = max(map(len, self.earlier_curves))
        if self.is_halving:
            # The best third goes on after a ninth of the longest run, a third of it, and so on.
            return SuccessiveHalvingPruner(min_resource=max(1, longest // 9), reduction_factor=3)
        # Early epochs mislead while the learning rate is high, so the first third is never judged.
        return MedianPruner(n_startup_trials=1, n_warmup_steps=1 + max(1, longest // 3))
