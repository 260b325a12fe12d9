"""Jobs on a Dask cluster. Each Dask thread drives a local `Worker`, so jobs run and fail as they do at home."""

import multiprocessing
import pickle
import threading
import uuid
import warnings
from collections.abc import Mapping
from concurrent.futures import Future, wait
from functools import cache
from pathlib import Path
from typing import Any

import distributed

from recarena.api.inputs import Context
from recarena.data.folds import Stage
from recarena.errors import InputError
from recarena.records import Fit
from recarena.running import machine
from recarena.running.code import CodeReader
from recarena.running.jobs import Job, Outcome
from recarena.running.store import Store
from recarena.running.workers import Worker, failed

_PATIENCE = 15  # seconds, for the scheduler to answer and for a first worker to join
_SHARING = threading.Lock()


class Cluster:
    def __init__(self, address: str, device: str) -> None:
        try:
            self.client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        try:
            self.client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            self.close()
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        self.device, self.topic = device, f"recarena-{uuid.uuid4().hex}"
        self.stages: Mapping[str, object] = {}
        self.pulses: dict[str, Fit] = {}
        self._sent: dict[str, Any] = {}
        self.client.subscribe_topic(self.topic, self._hear)
        self.slots = [Slot(self) for _ in range(sum(self.client.nthreads().values()))]

    def _hear(self, event: tuple[float, tuple[str, str]]) -> None:
        key, pulse = event[1]
        self.pulses[key] = Fit.model_validate_json(pulse)

    def sent(self, key: str) -> Any:
        """A stage as a task's result: a worker fetches it once, and the scheduler can replace a lost one."""
        if key not in self._sent:
            with warnings.catch_warnings(action="ignore"):  # Dask warns of any large task
                self._sent[key] = self.client.submit(
                    pickle.loads, pickle.dumps(self.stages[key]), key=f"stage-{key}"
                )
        return self._sent[key]

    def close(self) -> None:
        self.client.close()


class Slot:
    """One job at a time, on whichever worker Dask picks. Dask reruns the job of a worker that it loses."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._key = cluster, ""
        self.future: Future[Any] | None = None

    @property
    def pulse(self) -> Fit | None:
        return self.cluster.pulses.get(self._key)

    def start(self, job: Job, time_limit: float) -> None:
        cluster, self._key = self.cluster, job.key
        stages = [cluster.sent(key) for key in job.stages]
        self._remote = cluster.client.submit(
            _run, job, time_limit, cluster.device, cluster.topic, *stages, pure=False
        )
        self.future = done = Future[None]()
        self._remote.add_done_callback(lambda _: done.set_result(None))

    def poll(self) -> Outcome | None:
        if not (self.future and self.future.done()):
            return None
        try:
            outcome: Outcome = self._remote.result()
        except Exception as error:
            return failed(f"the cluster could not run it: {type(error).__name__}: {error}"[:500])
        return outcome


def _run(job: Job, time_limit: float, device: str, topic: str, *stages: Stage) -> Outcome:
    host = distributed.get_worker()
    if (
        isinstance(target := job.model.target, str)
        and CodeReader().read(target).fingerprint != job.code
    ):
        return failed(
            f"on the worker {host.name}, its plugin is missing, or its code or libraries differ from ours"
        )
    worker = _worker_of_thread(host, threading.get_ident(), device)
    with _SHARING:
        worker.store.share(dict(zip(job.stages, stages, strict=True)))
    worker.start(job, time_limit)
    told = None
    while (outcome := worker.poll()) is None:
        if worker.pulse and worker.pulse != told:
            host.log_event(topic, (job.key, (told := worker.pulse).model_dump_json()))
        wait([worker.future] if worker.future else [], 0.5)
    return outcome  # type: ignore[no-any-return]


@cache
def _worker_of_thread(host: Any, thread: int, device: str) -> Worker:
    multiprocessing.current_process().daemon = (
        False  # Dask's nanny makes a daemon, which may start no process
    )
    memory = (host.memory_manager.memory_limit or machine.memory()) / host.state.nthreads
    return Worker(
        Context(device=device, memory=memory),
        Store(Path(host.local_directory) / "recarena"),
        thread,
    )
