"""One model on one fold: its trials, and then its final seeds."""

import math
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from recarena.execution import resuming
from recarena.execution.job_maker import JobMaker
from recarena.execution.jobs import FinalJob, Job, TrialJob
from recarena.execution.outcomes import Outcome
from recarena.store.cache import Cache
from recarena.store.records import Fit
from recarena.suite.plan import PlannedModel
from recarena.tuning.pruning import MOST_CURVES, Curve, curve_of
from recarena.tuning.space import SPACE

if TYPE_CHECKING:
    from recarena.tuning.search import Search


class Study:
    """It offers jobs as they become possible, and takes those that are cached as done.

    Trial n learns from the trials up to n - `parallel`, however many workers there are, so a
    search always takes the same path.
    """

    def __init__(self, planned: PlannedModel, fold: int, maker: JobMaker, cache: Cache) -> None:
        self.planned = planned
        self.fold = fold
        self.maker = maker
        self.cache = cache
        self.suite = maker.plan.suite
        self.metric = maker.plan.protocol.main_metric
        self.search = self._search()
        self.budget = self.search.budget if self.search else 0
        self.proposals: list[dict[str, Any]] = []  # the searched parameters of each trial
        self.trials: list[TrialJob] = []
        self.finals: list[FinalJob] = []
        self.ready: deque[Job] = deque()  # waiting for a worker
        self.outcomes: dict[str, Outcome] = {}
        self.failure: Fit | None = planned.failure
        self.best_trial: TrialJob | None = None
        self._n_learned = 0  # trials whose results the search has been told
        self._curves: deque[Curve] = deque(maxlen=MOST_CURVES)
        self._advance()

    def _search(self) -> "Search | None":
        space = self.planned.inspection.search
        if self.suite.tuning.trials == 0 or not space:
            return None
        from recarena.tuning.search import Search  # Optuna is slow to import

        defaults = {name: self.planned.inspection.params[name] for name in space}
        sign = self.metric.info.sign
        return Search(SPACE.validate_python(space), defaults, self.suite.tuning, sign)

    @property
    def is_done(self) -> bool:
        has_all_seeds = bool(self.finals) and all(job.key in self.outcomes for job in self.finals)
        return has_all_seeds or self.failure is not None

    @property
    def n_jobs(self) -> int:
        return self.budget + len(self.suite.seeds)

    @property
    def keys(self) -> set[str]:
        """Of all that it has in the cache."""
        return {self.planned.inspection_key, *(job.key for job in (*self.trials, *self.finals))}

    def take(self) -> Job:
        """The next job. The final seed that the best trial used gets that trial's model."""
        job = self.ready.popleft()
        best = self.best_trial
        if not isinstance(job, FinalJob) or best is None or job.seed != best.seed:
            return job
        trial = replace(self.outcomes[best.key], model=self.cache.read(best.key, "model"))
        return replace(job, trial=trial)

    def finish(self, job: Job, outcome: Outcome, seconds: float) -> None:
        if isinstance(job, FinalJob) and outcome.failed_reranker is not None:
            # A re-ranker that takes its worker down must not cost the model its own row.
            test = job.test.without(outcome.failed_reranker, outcome.fit.reason)
            if not self.failure:
                self.ready.append(replace(job, test=test))
            return
        resuming.keep(self.cache, job, outcome, seconds, self.maker.plan.is_current(self.planned))
        former_best = self.best_trial
        self._note(job, replace(outcome, lists=None, model=None))
        for loser in (former_best, job):
            if isinstance(loser, TrialJob) and loser is not self.best_trial:
                self.cache.remove(loser.key, "model")
        self._advance()

    def _note(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.key] = outcome
        if isinstance(job, TrialJob):
            if outcome.fit.is_usable:
                self.best_trial = max(job, self.best_trial or job, key=self._merit)
        elif outcome.fit.status != "ok":
            self._fail(outcome.fit)

    def _merit(self, trial: TrialJob) -> tuple[float, int]:
        """Of two equal scores, the earlier trial wins."""
        score = self.outcomes[trial.key].fit.score
        return -math.inf if score is None else self.metric.info.sign * score, -trial.number

    def _fail(self, fit: Fit) -> None:
        self.failure = self.failure or fit
        self.ready.clear()

    def _advance(self) -> None:
        while self.search and len(self.trials) < self.budget and self._has_learned(self.search):
            proposal = self.search.propose()
            if proposal is None:
                self.budget = len(self.trials)
                break
            self.proposals.append(proposal)
            number = len(self.trials)
            curves = tuple(self._curves)
            trial = self.maker.trial(
                self.planned, self.fold, self._searched(number), number, curves
            )
            self.trials.append(trial)
            self._queue(trial)
        if self.failure or self.finals or len(self.outcomes) < self.budget:
            return
        if self.trials and self.best_trial is None:
            self._fail(self.outcomes[self.trials[0].key].fit)
            return
        best = self._searched(self.best_trial.number if self.best_trial else 0)
        self.finals = [
            self.maker.final(self.planned, self.fold, best, seed) for seed in self.suite.seeds
        ]
        for job in self.finals:
            self._queue(job)

    def _has_learned(self, search: "Search") -> bool:
        """Tell the search what the next trial may learn from. False while some of it is running."""
        tuning = self.suite.tuning
        if not tuning.prune and tuning.sampler != "tpe":
            return True
        while self._n_learned <= len(self.trials) - tuning.parallel:
            outcome = self.outcomes.get(self.trials[self._n_learned].key)
            if outcome is None:
                return False
            search.tell(self.proposals[self._n_learned], outcome.fit)
            if tuning.prune and outcome.fit.status == "ok" and len(outcome.fit.curve) > 1:
                self._curves.append(curve_of(outcome.fit))
            self._n_learned += 1
        return True

    def _queue(self, job: Job) -> None:
        if stored := resuming.recall(self.cache, job, retry_failures=self.planned.is_chosen):
            self._note(job, stored)
        elif not self.failure:
            self.ready.append(job)

    def _searched(self, trial: int) -> dict[str, Any]:
        """The first trial sets nothing, so that a default which follows the data stays one."""
        return self.proposals[trial] if trial else {}
