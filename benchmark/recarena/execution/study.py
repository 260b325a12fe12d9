"""One model on one fold: its trials, and then its final seeds."""

import math
from collections import deque
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from recarena.data.hashing import digest
from recarena.evaluation.metrics import Metric
from recarena.execution import outcomes
from recarena.execution.jobs import FinalJob, Job, Outcome, TrialJob, Validation
from recarena.protocol.experiment import Arena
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

    def __init__(
        self, planned: PlannedModel, arena: Arena, fold: int, cache: Cache, device: str
    ) -> None:
        self.planned = planned
        self.arena = arena
        self.suite = suite = arena.suite
        self.fold = fold
        self.cache = cache
        self.device = device.partition(":")[0]
        self.sign = Metric.parse(suite.main_metric).sign
        self.validation = Validation(
            suite.task,
            suite.candidates[0],
            suite.main_metric,
            suite.liked,
            suite.patience,
            suite.masks_seen,
        )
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
        return Search(SPACE.validate_python(space), defaults, self.suite.tuning, self.sign)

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
            self._retry_without(job, outcome.failed_reranker, outcome.fit.reason)
            return
        files = outcomes.keep_files(self.cache, job, outcome)
        # If the code was edited meanwhile, the worker may have run other code than the key says.
        if self.planned.is_current():
            outcomes.mark_done(self.cache, job, outcome, files, seconds)
        former_best = self.best_trial
        self._note(job, replace(outcome, users=None, model=None))
        for loser in (former_best, job):
            if isinstance(loser, TrialJob) and loser is not self.best_trial:
                self.cache.remove(loser.key, "model")
        self._advance()

    def _retry_without(self, job: FinalJob, reranker: str, reason: str) -> None:
        """A re-ranker that takes its worker down must not cost the model its own row."""
        others = {name: recipe for name, recipe in job.rerankers.items() if name != reranker}
        failures = job.reranker_failures | {reranker: reason}
        if not self.failure:
            self.ready.append(replace(job, rerankers=others, reranker_failures=failures))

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
        return -math.inf if score is None else self.sign * score, -trial.number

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
            self.trials.append(self._trial(len(self.trials)))
            self._queue(self.trials[-1])
        if self.failure or self.finals or len(self.outcomes) < self.budget:
            return
        if self.trials and self.best_trial is None:
            self._fail(self.outcomes[self.trials[0].key].fit)
            return
        self.finals = [self._final(seed) for seed in self.suite.seeds]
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
        if stored := outcomes.recall(self.cache, job, retry_failures=self.planned.is_chosen):
            self._note(job, stored)
        elif not self.failure:
            self.ready.append(job)

    def _common(self, trial: int, seed: int, *more: object) -> dict[str, Any]:
        """The fields that both kinds of job have. Trial 0 leaves the defaults to the model."""
        planned = self.planned
        searched = self.proposals[trial] if trial else {}
        tuning_stage = self.arena.stages[self.fold][0]
        validation = asdict(self.validation)
        return {
            "key": digest(
                planned.key, searched, seed, tuning_stage, self.device, validation, *more
            ),
            "label": planned.label,
            "model": replace(planned.model, params={**planned.model.params, **searched}),
            "seed": seed,
            "validation": self.validation,
            "tuning_stage": tuning_stage,
            "time_limit": self.suite.time_limit,
            "code": planned.importable_code,
        }

    def _trial(self, number: int) -> TrialJob:
        seed = self.suite.tuning.seed
        curves = tuple(self._curves)
        return TrialJob(
            **self._common(number, seed, curves),
            keeps_model=seed in self.suite.seeds and not self.suite.refit,
            number=number,
            earlier_curves=curves,
        )

    def _final(self, seed: int) -> FinalJob:
        suite = self.suite
        test: dict[str, Any] = {
            "testing_stage": self.arena.stages[self.fold][1],
            "refit": suite.refit,
            "candidates": suite.candidates,
            "metrics": suite.all_metrics,
            "has_cold_users": self.arena.has_cold_users,
            "keeps_model": self.fold == 0 and seed == suite.seeds[0],
        }
        trial = self.best_trial.number if self.best_trial else 0
        common = self._common(trial, seed, test, self.planned.rerankers_key)
        return FinalJob(**common, **test, rerankers=self.planned.rerankers)
