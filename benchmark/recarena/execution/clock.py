"""A job's time limit, and the progress that it reports from inside its worker.

The job ends its own training when time is up, so that its best epoch stands. Each report also
tells the parent process how long to wait for the next, before it kills a worker that is stuck.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

from recarena.store.records import Fit

_GRACE_SECONDS = 2.0


class OutOfTime(BaseException):
    """It is no `Exception`, so that a model's own `except Exception` lets it through."""


@dataclass(frozen=True)
class Progress:
    fit: Fit
    seconds_to_wait: float
    reranker: str | None = None  # the one at work, which is to blame if the worker dies


Listener = Callable[[Progress], None]


class Clock:
    def __init__(self, limit: float, send: Listener = lambda _: None) -> None:
        self.limit = limit
        self._send = send
        self._started = self._reported = monotonic()
        self._longest_step = 0.0
        self._may_interrupt = False

    @property
    def _seconds_left(self) -> float:
        return self._started + self.limit - monotonic()

    @property
    def is_out(self) -> bool:
        return self._seconds_left <= 0

    def check(self) -> None:
        if self.is_out:
            raise OutOfTime

    def restart(self, fit: Fit, reranker: str | None = None) -> None:
        """Training, refitting, testing and each re-ranker all get the whole limit."""
        self._started = monotonic()
        self.report(fit, reranker)

    def report(self, fit: Fit, reranker: str | None = None) -> None:
        now = monotonic()
        self._longest_step = max(self._longest_step, now - self._reported)
        self._reported = now
        # Compiled code cannot be interrupted, so the epoch under way gets time to end.
        wait = max(self._seconds_left, 0) + 2 * self._longest_step + _GRACE_SECONDS
        self._send(Progress(fit, wait, reranker))

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Raise `OutOfTime` inside the block when time is up. Windows has no such timer."""
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not (hasattr(signal, "setitimer") and is_main_thread):
            yield
            return
        former_handler = signal.signal(signal.SIGALRM, self._interrupt)
        self._may_interrupt = True
        try:
            signal.setitimer(signal.ITIMER_REAL, min(max(self._seconds_left, 1e-3), 1e8))
            yield
        finally:
            self._may_interrupt = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, former_handler)

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """For bookkeeping that must not be left half done. Follow it with `check`."""
        former = self._may_interrupt
        self._may_interrupt = False
        yield
        self._may_interrupt = former

    def _interrupt(self, *_: object) -> None:
        if self._may_interrupt:
            raise OutOfTime
