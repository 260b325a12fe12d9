"""Worker processes. Each runs one task at a time, so a crash or a hang costs only that task."""

import os
import re
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from pydantic import ValidationError

from recarena.api.inputs import Context
from recarena.errors import CannotRun, ContractError
from recarena.records import Fit
from recarena.running.jobs import Job, Outcome, run_job
from recarena.running.store import Store

START_SECONDS = 180  # allowed for starting and importing, before a job's own clock runs
_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# By default glibc returns each large tensor to the system, and pays page faults for the next.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
# Workers are killed, not asked to leave; Python's tracker then frees their locks, and need not say so.
_QUIET = {"PYTHONWARNINGS": "ignore:resource_tracker"}


def failed(reason: str, trace: str = "") -> Outcome:
    return Outcome(Fit(status="failed", reason=reason), trace=trace)


class Worker:
    """A process that starts on demand, and afresh for each model, so that none inherits another's memory."""

    def __init__(self, context: Context, store: Store, number: int) -> None:
        self.context, self.store = context, store
        self.future: Future[Any] | None = None
        self.pulse: Fit | None = None  # the running job's progress
        self._pulse_file = store.path(f"worker-{number}", "pulse")
        self._executor: Any = None
        self._loaded: set[object] = set()
        self._turn, self._is_dismissed = (
            threading.Lock(),
            False,
        )  # `call` may be in another thread than `close`

    def start(self, job: Job, time_limit: float) -> None:
        if self._loaded - {_module_of(job.model.target)}:
            self._stop()
        context = replace(self.context, seed=job.seed, task=job.rules.task)
        self._submit(
            partial(_run_stored, job, context, self.store, self._pulse_file),
            job.model.target,
            time_limit,
        )

    def call(self, task: Callable[[], Any], target: str | type) -> Any:
        """The task's result, or the `Outcome` of its failure."""
        with self._turn:
            if self._is_dismissed:
                raise CancelledError
            self._submit(task, target, 0)
        while True:
            wait([future] if (future := self.future) else [], 1)
            with self._turn:
                if self._is_dismissed:
                    raise CancelledError
                if (result := self.poll()) is not None:
                    return result

    def poll(self) -> Any:
        """The result once the task has ended; None until then."""
        assert self.future is not None
        if not self.future.done():
            self._read_pulse()
            if time.monotonic() < self._deadline:
                return None
            self._stop()
            return failed(
                f"it passed its time limit of {self._limit:g} s"
                if self.pulse
                else "it hung while it was imported"
            )
        future, self.future = self.future, None
        try:
            return future.result()
        except BrokenProcessPool as error:
            self._stop()
            code = re.search(r"\{(.*?)\}", str(error))
            hint = "; the system may have run out of memory" if "SIGKILL(" in str(error) else ""
            return failed(
                f"its process crashed{f' with exit code {code[1]}' if code else ''}{hint}"
            )
        except Exception as error:
            return failed(f"it could not be sent to a worker: {error}")

    def close(self) -> None:
        with self._turn:
            self._is_dismissed = True
            self._stop()

    def _stop(self) -> None:
        executor, self._executor, self.future, self._loaded = self._executor, None, None, set()
        if executor:
            executor.shutdown(kill_workers=True)
        self._pulse_file.unlink(missing_ok=True)

    def _submit(self, task: Callable[[], Any], target: str | type, time_limit: float) -> None:
        if not self._executor:
            # loky replaces a worker that has grown; that is harmless between jobs.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            threads = dict.fromkeys(_THREAD_SETTINGS, str(self.context.threads))
            scratch = {
                "TORCHINDUCTOR_CACHE_DIR": str(self.store.folder.resolve())
            }  # else torch makes one in /tmp
            environment = threads | scratch | _KEEP_HEAP | _QUIET
            self._executor = ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),), env=environment
            )
        self._loaded.add(_module_of(target))
        self._pulse_file.unlink(missing_ok=True)
        self.pulse, self._limit, self._deadline = None, time_limit, time.monotonic() + START_SECONDS
        self.future = self._executor.submit(guarded, task)

    def _read_pulse(self) -> None:
        try:
            pulse = Fit.model_validate_json(self._pulse_file.read_bytes())
        except (FileNotFoundError, ValidationError):  # not written yet, or being written
            return
        if self.pulse is None:
            self._deadline = time.monotonic() + self._limit
        self.pulse = pulse


def _module_of(target: str | type) -> object:
    return target.partition(":")[0] if isinstance(target, str) else target


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, keep a model's prints out of the board, and die with the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.2)
        for child in psutil.Process().children(recursive=True):
            child.kill()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def guarded(task: Callable[[], Any]) -> Any:
    try:
        return task()
    except CannotRun as error:
        return Outcome(Fit(status="skipped", reason=str(error)))
    except (Exception, SystemExit) as error:
        reason = (
            str(error) if isinstance(error, ContractError) else f"{type(error).__name__}: {error}"
        )
        return failed(" ".join(reason.split())[:500], traceback.format_exc())


def _run_stored(job: Job, context: Context, store: Store, pulse_file: Path) -> Outcome:
    def report(fit: Fit) -> None:
        pulse_file.write_text(fit.model_dump_json())

    return run_job(job, context, [store.shared(stage) for stage in job.stages], report)
