"""Deciding each trial: its parameters, what it is pruned against, and its seconds."""

from collections import deque
from dataclasses import dataclass

from recarena.store.records import Fit
from recarena.tuning.pruning import MOST_CURVES, Curve, Pruning, curve_of
from recarena.tuning.search import Params, Search
from recarena.tuning.seconds import Ledger


@dataclass(frozen=True)
class Proposal:
    params: Params  # those that it sets
    pruning: Pruning
    core_seconds: float | None


class Tuner:
    """Trial n learns from the trials up to n - `parallel`, in whatever order they finish.

    So a search takes the same path however many workers there are.
    """

    def __init__(self, search: Search) -> None:
        self.search = search
        self.tuning = search.tuning
        self.most_trials = search.most_trials  # less, once the seconds or the space are used up
        self._ledger = Ledger(self.tuning.seconds) if self.tuning.seconds else None
        self._n_proposed = 0
        self._n_learned = 0
        self._finished: dict[int, tuple[Params, Fit]] = {}  # by number, until they are learned
        self._curves: deque[Curve] = deque(maxlen=MOST_CURVES)

    @property
    def expected_trials(self) -> int:
        if self._ledger is None:
            return self.most_trials
        return min(self.most_trials, self._ledger.expected_trials)

    def finish(self, number: int, used: Params, fit: Fit) -> None:
        self._finished[number] = used, fit

    def propose(self) -> Proposal | None:
        """The next trial. None if there is no other, or if an earlier one must finish first."""
        if self._n_proposed == self.most_trials:
            return None
        while self._must_learn():
            if self._n_learned not in self._finished:
                return None
            self._learn(*self._finished.pop(self._n_learned))

        params = None if self._is_out_of_seconds() else self.search.propose()
        if params is None:
            self.most_trials = self._n_proposed
            return None
        self._n_proposed += 1
        pruning = Pruning(tuple(self._curves), is_halving=self._ledger is not None)
        return Proposal(params, pruning, self._ledger.grant() if self._ledger else None)

    def _is_out_of_seconds(self) -> bool:
        return self._ledger is not None and not self._ledger.can_grant()

    def _must_learn(self) -> bool:
        n_unlearned = self._n_proposed - self._n_learned
        if self._is_out_of_seconds():  # but a running trial may give some back
            return n_unlearned > 0
        has_use = self.tuning.prune or self.tuning.sampler == "tpe" or self._ledger is not None
        return has_use and n_unlearned >= self.tuning.parallel

    def _learn(self, used: Params, fit: Fit) -> None:
        self._n_learned += 1
        self.search.tell(used, fit)
        if self._ledger:
            self._ledger.costs.append(fit.core_seconds)
        # Halving ranks a trial among all that came as far. The median is of whole ones.
        is_whole = fit.ending is not None
        if self.tuning.prune and (is_whole or (self._ledger and fit.status == "pruned")):
            self._curves.append(curve_of(fit))
