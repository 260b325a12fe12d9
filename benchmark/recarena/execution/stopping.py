"""When a fit has trained enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from recarena.api.model import Model
from recarena.store.records import Ending, Fit


@dataclass(frozen=True)
class Budget:
    """What one fit may spend. It is checked between epochs, so the first one always ends."""

    epochs: int | None = None
    core_seconds: float | None = None

    def is_spent(self, n_epochs: int, core_seconds: float) -> bool:
        """Whether one more epoch, as long as the others, would pass it."""
        if self.epochs is not None and n_epochs >= self.epochs:
            return True
        with_one_more = core_seconds * (n_epochs + 1) / n_epochs
        return self.core_seconds is not None and with_one_more > self.core_seconds


@dataclass(frozen=True)
class Stopping:
    """How a fit is judged after each epoch."""

    validate: Callable[[Model], float]
    sign: int  # 1 where a higher score is better, else -1
    patience: int
    least_gain: float = 0  # the share of the score that counts as progress
    budget: Budget = Budget()
    should_prune: Callable[[Fit], bool] = lambda fit: False

    def ending(self, fit: Fit, least_epochs: int | None, core_seconds: float) -> Ending | None:
        """Why to stop after the latest epoch, or None to go on."""
        n_epochs = len(fit.curve)
        if least_epochs is None:
            if n_epochs - fit.best_epoch >= self.patience:
                return "patience"
        elif n_epochs >= least_epochs and not self._gained(fit, max(self.patience, n_epochs // 3)):
            return "converged"
        return "budget" if self.budget.is_spent(n_epochs, core_seconds) else None

    def ending_at_last_epoch(self, fit: Fit) -> Ending:
        """A set number of epochs is a budget too, if the score was still rising."""
        return "budget" if self._gained(fit, max(1, len(fit.curve) // 3)) else "last epoch"

    def _gained(self, fit: Fit, n_latest: int) -> bool:
        """Whether the latest epochs raised the best score by more than `least_gain`."""
        if n_latest >= len(fit.curve):
            return True
        scores = [-math.inf if each.score is None else self.sign * each.score for each in fit.curve]
        best, best_before = max(scores), max(scores[:-n_latest])
        return best - best_before > self.least_gain * abs(best)
