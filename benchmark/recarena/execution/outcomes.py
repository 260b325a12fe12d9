"""What comes back from a worker."""

import traceback
from dataclasses import dataclass, field
from typing import Any

from recarena.errors import CannotRun, ContractError
from recarena.store.records import Fit

_LONGEST_REASON = 500


@dataclass(frozen=True)
class Outcome:
    fit: Fit
    params: dict[str, Any] = field(default_factory=dict)  # all of them, as the model used them
    reads_history: bool = True
    lists: bytes | None = None  # a pickle of `Predictions`, by re-ranker and candidate set
    lists_checksum: str = ""
    model: bytes | None = None  # a pickle
    trace: str = ""  # of a failure
    failed_reranker: str | None = None  # that was at work when the worker died


def failed(reason: str, trace: str = "") -> Outcome:
    one_line = " ".join(reason.split())[:_LONGEST_REASON]
    return Outcome(Fit(status="failed", reason=one_line), trace=trace)


def out_of_time(limit: float) -> Outcome:
    return failed(f"it passed its time limit of {limit:g} s")


def outcome_of_error(error: BaseException) -> Outcome:
    if isinstance(error, CannotRun):
        return Outcome(Fit(status="skipped", reason=str(error)))
    prefix = "" if isinstance(error, ContractError) else f"{type(error).__name__}: "
    return failed(f"{prefix}{error}", "".join(traceback.format_exception(error)))
