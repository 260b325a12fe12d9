"""Finished jobs in the cache."""

import math
from typing import Any

from pydantic import BaseModel

from recarena.execution.jobs import FinalJob, Job
from recarena.execution.outcomes import Outcome
from recarena.store.cache import Cache, Kind
from recarena.store.records import Fit


class _Stored(BaseModel):
    fit: Fit
    params: dict[str, Any]
    reads_history: bool
    lists_checksum: str
    files: list[Kind]  # without which it must run again
    seconds: float
    time_limit: float
    allowance: float | None  # of core-seconds


def keep(cache: Cache, job: Job, outcome: Outcome, seconds: float, is_reusable: bool) -> None:
    """Write what a job made. Its description goes last, and marks it as done."""
    cache.remove(job.key, "meta")
    contents: dict[Kind, bytes | None] = {"model": outcome.model, "lists": outcome.lists}
    written: list[Kind] = []
    for kind, content in contents.items():
        if content is not None:
            cache.write(job.key, kind, content)
            written.append(kind)
    if is_reusable:
        stored = _Stored(
            fit=outcome.fit,
            params=outcome.params,
            reads_history=outcome.reads_history,
            lists_checksum=outcome.lists_checksum,
            files=written if isinstance(job, FinalJob) else [],  # a trial's model only saves time
            seconds=seconds,
            time_limit=job.time_limit,
            allowance=job.budget.core_seconds,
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
    if _allowance_matters(stored.fit, job) and stored.allowance != job.budget.core_seconds:
        return None
    return Outcome(
        stored.fit, stored.params, stored.reads_history, lists_checksum=stored.lists_checksum
    )


def _allowance_matters(fit: Fit, job: Job) -> bool:
    """Whether the former allowance stopped the fit, or the job's might have."""
    allowance = job.budget.core_seconds or math.inf
    return fit.ending == "budget" or (len(fit.curve) > 1 and fit.core_seconds > allowance)
