"""Finished jobs in the cache."""

from typing import Any

from pydantic import BaseModel

from recarena.execution.jobs import Job, Outcome
from recarena.store.cache import Cache, Kind
from recarena.store.records import Fit


class _Stored(BaseModel):
    fit: Fit
    params: dict[str, Any]
    reads_history: bool
    files: list[Kind]  # without which it must run again
    seconds: float
    time_limit: float


def keep_files(cache: Cache, job: Job, outcome: Outcome) -> list[Kind]:
    """Write what a job made, and return the kinds of file that the board or serving needs."""
    if outcome.model is not None:
        cache.write(job.key, "model", outcome.model)
    if outcome.users is None:
        return []
    cache.write(job.key, "users", outcome.users)
    return ["users"] if outcome.model is None else ["users", "model"]


def mark_done(cache: Cache, job: Job, outcome: Outcome, files: list[Kind], seconds: float) -> None:
    stored = _Stored(
        fit=outcome.fit,
        params=outcome.params,
        reads_history=outcome.reads_history,
        files=files,
        seconds=seconds,
        time_limit=job.time_limit,
    )
    cache.write_meta(job.key, stored)


def recall(cache: Cache, job: Job, retry_failures: bool) -> Outcome | None:
    """The stored outcome of a job, if running it again would give the same."""
    stored = cache.read_meta(job.key, _Stored)
    if stored is None or not all(cache.has(job.key, kind) for kind in stored.files):
        return None
    if retry_failures and (not stored.fit.is_usable or stored.fit.reranker_failures):
        return None
    limit_matters = stored.fit.ending == "time limit" or stored.seconds > job.time_limit
    if limit_matters and stored.time_limit != job.time_limit:
        return None
    return Outcome(stored.fit, stored.params, stored.reads_history)
