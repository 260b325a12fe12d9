"""One model on one fold: its trials, and then its final seeds."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from recarena.data.hashing import digest
from recarena.evaluation.metrics import Metric
from recarena.records import Entry, Fit, Run, Trial
from recarena.running.jobs import Job, Outcome, Rules
from recarena.running.plan import Contestant
from recarena.running.pruning import curve_of
from recarena.running.space import SPACE
from recarena.running.store import Store
from recarena.running.suite import DEFAULT_TRIALS, Suite
from recarena.text import counted

if TYPE_CHECKING:
    from recarena.running.tuning import Search


class Study:
    """Trial n learns from the trials up to n - `parallel`, however many workers there are."""

    def __init__(
        self,
        contestant: Contestant,
        fold: int,
        stages: tuple[str, str],
        suite: Suite,
        store: Store,
        device: str,
    ) -> None:
        self.contestant, self.fold, self.stages, self.suite, self.store = (
            contestant,
            fold,
            stages,
            suite,
            store,
        )
        self.device = device.partition(":")[0]
        self.sign = Metric.parse(suite.main_metric).sign
        self.rules = Rules(
            suite.task,
            suite.candidates,
            suite.all_metrics,
            suite.main_metric,
            suite.liked,
            suite.patience,
            suite.refit,
        )
        self.search = self._search()
        self.budget = self.search.budget if self.search else 0
        self.proposals: list[dict[str, Any]] = []
        self.trials: list[Job] = []
        self.finals: list[Job] = []
        self.ready: list[Job] = []  # waiting for a worker
        self.outcomes: dict[str, Outcome] = {}
        self.failure: Fit | None = contestant.failure
        self._advance()

    def _search(self) -> "Search | None":
        if self.suite.tuning.trials == 0 or not self.contestant.inspection.search:
            return None
        from recarena.running.tuning import Search  # Optuna is slow to import

        return Search(
            SPACE.validate_python(self.contestant.inspection.search), self.suite.tuning, self.sign
        )

    @property
    def is_done(self) -> bool:
        return self.failure is not None or (
            bool(self.finals) and all(job.key in self.outcomes for job in self.finals)
        )

    @property
    def n_jobs(self) -> int:
        return self.budget + len(self.suite.seeds)

    @property
    def best_trial(self) -> int | None:
        fits = {
            n: self.outcomes[job.key].fit
            for n, job in enumerate(self.trials)
            if job.key in self.outcomes
        }
        scores = {
            n: -float("inf") if f.score is None else self.sign * f.score
            for n, f in fits.items()
            if f.is_usable
        }
        return max(scores, key=scores.__getitem__, default=None)

    def take(self) -> Job:
        """The next job. The final seed that the best trial used gets its model, and need not train again."""
        job, best = self.ready.pop(0), self.best_trial
        if not job.is_final or best is None or job.seed != self.trials[best].seed:
            return job
        trial = self.trials[best]
        return replace(
            job, trial=replace(self.outcomes[trial.key], model=self.store.model(trial.key))
        )

    def finish(self, job: Job, outcome: Outcome) -> None:
        self.store.keep(job, outcome)
        former = self.best_trial
        self.outcomes[job.key] = replace(outcome, users=None, model=None)
        if job.is_final and outcome.fit.status != "ok":
            self._fail(outcome.fit)
        for number, trial in enumerate(self.trials):
            if (number == former or trial.key == job.key) and number != self.best_trial:
                self.store.drop_model(trial.key)
        self._advance()

    def _fail(self, fit: Fit) -> None:
        self.failure, self.ready = self.failure or fit, []

    def _advance(self) -> None:
        while self.search and len(self.trials) < self.budget and (seen := self._seen()) is not None:
            defaults = {name: self.contestant.inspection.params[name] for name in self.search.space}
            proposal = self.search.propose(self.proposals, seen) if self.proposals else defaults
            if proposal is None:
                self.budget = len(self.trials)
                break
            self.proposals.append(proposal)
            self.trials.append(self._queued(self._trial(seen)))
        if self.failure or self.finals or len(self.outcomes) < self.budget:
            return
        if self.trials and self.best_trial is None:
            self._fail(self.outcomes[self.trials[0].key].fit)
        else:
            self.finals = [self._queued(self._final(seed)) for seed in self.suite.seeds]

    def _seen(self) -> list[Fit] | None:
        """The results that the next trial may use, or None while some are still running."""
        tuning = self.suite.tuning
        learns = tuning.prune or tuning.sampler == "tpe"
        earlier = self.trials[: max(len(self.trials) - tuning.parallel + 1, 0)] if learns else []
        return (
            [self.outcomes[job.key].fit for job in earlier]
            if all(job.key in self.outcomes for job in earlier)
            else None
        )

    def _job(
        self,
        title: str,
        trial: int | None,
        seed: int,
        stages: tuple[str, ...],
        *depends_on: object,
        **more: Any,
    ) -> Job:
        contestant = self.contestant
        params = {**contestant.model.params, **(self.proposals[trial] if trial else {})}
        key = digest(
            contestant.code, contestant.spec.target, params, seed, stages, self.device, *depends_on
        )
        return Job(
            key,
            title,
            replace(contestant.model, params=params),
            seed,
            self.rules,
            stages,
            code=contestant.code,
            **more,
        )

    def _trial(self, seen: list[Fit]) -> Job:
        number, rules = len(self.trials), self.rules
        rivals = tuple(
            curve_of(fit)
            for fit in seen
            if fit.status == "ok" and len(fit.curve) > 1 and self.suite.tuning.prune
        )
        validation = rules.task, rules.candidates[0], rules.main_metric, rules.liked, rules.patience
        seed = self.suite.tuning.seed
        more = {"rivals": rivals, "keeps_model": seed in self.suite.seeds and not rules.refit}
        return self._job(
            f"trial {number + 1}", number, seed, self.stages[:1], validation, rivals, **more
        )

    def _final(self, seed: int) -> Job:
        keeps_model = self.fold == 0 and seed == self.suite.seeds[0]
        depends_on = asdict(self.rules), self.contestant.rerankers_key, keeps_model
        rerankers = self.contestant.rerankers
        return self._job(
            f"seed {seed}",
            self.best_trial,
            seed,
            self.stages,
            depends_on,
            rerankers=rerankers,
            keeps_model=keeps_model,
        )

    def _queued(self, job: Job) -> Job:
        if stored := self.store.outcome(job):
            self.outcomes[job.key] = stored
        else:
            self.ready.append(job)
        return job


def entry_of(studies: list[Study]) -> Entry:
    """The record of one model, from its finished study on each fold."""
    contestant, suite = studies[0].contestant, studies[0].suite
    failure = next((study.failure for study in studies if study.failure), None)
    finished = [] if failure else studies
    return Entry(
        label=contestant.label,
        model=contestant.spec.name,
        status="ok" if failure is None else "skipped" if failure.status == "skipped" else "failed",
        reason=failure.reason if failure else "",
        budget=_budget(suite),
        sweep=contestant.sweep,
        rerankers=list(contestant.rerankers),
        params=[study.outcomes[study.finals[0].key].params for study in finished],
        versions=contestant.versions,
        trials=[
            Trial(fold=study.fold, params=params, fit=study.outcomes[job.key].fit)
            for study in finished
            for params, job in zip(study.proposals, study.trials, strict=True)
        ],
        runs=[
            Run(fold=study.fold, seed=job.seed, key=job.key, fit=study.outcomes[job.key].fit)
            for study in finished
            for job in study.finals
        ],
    )


def _budget(suite: Suite) -> str:
    tuning = suite.tuning
    patience = counted(suite.patience, "epoch")
    stopping = f"training stops after {patience} without a better validation {suite.main_metric}"
    if tuning.trials == 0:
        return f"no tuning; {stopping}"
    sampler = {"tpe": "TPE", "random": "random", "grid": "grid"}[tuning.sampler]
    size = (
        "the whole grid"
        if tuning.sampler == "grid" and not tuning.trials
        else f"up to {counted(tuning.trials or DEFAULT_TRIALS, f'{sampler} trial')}"
    )
    return f"{size}, the defaults first, {'with median' if tuning.prune else 'without'} pruning; {stopping}"
