"""Handing the studies' jobs to workers until all are done."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, Protocol

from recarena.records import Fit
from recarena.running.jobs import Job, Outcome
from recarena.running.study import Study

_POLL_SECONDS = 0.2


class Runner(Protocol):
    """A local worker, or a place on a cluster."""

    future: Future[Any] | None

    @property
    def pulse(self) -> Fit | None: ...
    def start(self, job: Job, time_limit: float) -> None: ...
    def poll(self) -> Outcome | None: ...


@dataclass
class Assignment:
    study: Study
    job: Job
    worker: Runner
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


def run_studies(
    studies: Sequence[Study],
    workers: Sequence[Runner],
    on_finish: Callable[[Assignment, Outcome], None],
    on_tick: Callable[[list[Assignment]], None],
) -> None:
    running: dict[Runner, Assignment] = {}
    last: dict[Runner, Study] = {}
    while not all(study.is_done for study in studies):
        for worker in workers:
            if worker not in running and (study := _next_study(studies, last, worker)):
                last[worker], job = study, study.take()
                worker.start(job, study.suite.time_limit)
                running[worker] = Assignment(study, job, worker)
        on_tick(list(running.values()))
        wait([worker.future for worker in running if worker.future], _POLL_SECONDS, FIRST_COMPLETED)
        for worker, assignment in list(running.items()):
            if (outcome := worker.poll()) is not None:
                del running[worker]
                assignment.study.finish(assignment.job, outcome)
                on_finish(assignment, outcome)


def _next_study(
    studies: Sequence[Study], last: dict[Runner, Study], worker: Runner
) -> Study | None:
    """A worker stays with its model, which it has imported; else it takes a model that no other has."""
    own = last[worker].contestant if worker in last else None
    taken = [study.contestant for study in last.values()]

    def preference(study: Study) -> tuple[bool, bool]:
        return study.contestant is not own, any(study.contestant is other for other in taken)

    return min((study for study in studies if study.ready), key=preference, default=None)
