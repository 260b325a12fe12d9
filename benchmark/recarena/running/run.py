"""`recarena.run`: what `bench run` does, from Python."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from recarena.errors import InputError
from recarena.report.board import Board
from recarena.report.tables import as_frame
from recarena.running.coordinator import Options, run_suite
from recarena.running.suite import MOST_SEEDS, Suite
from recarena.running.suite_file import SuiteFile, read_suite, shipped


@dataclass(frozen=True)
class Request:
    """What the command line or a caller asks for, beside the suite."""

    out: str | Path | None = None
    only: str | Sequence[str] = ()
    add: str | Sequence[str] = ()
    trials: int | None = None
    seeds: int | Sequence[int] | None = None
    workers: int | None = None
    device: str = "cpu"
    scheduler: str | None = None
    quiet: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)


def run(
    suite: str | Path | Mapping[str, Any] | pd.DataFrame | None = None,
    *,
    out: str | Path | None = None,
    only: str | Sequence[str] = (),
    trials: int | None = None,
    seeds: int | Sequence[int] | None = None,
    workers: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Run or resume a suite, and return its board with the columns of `leaderboard.csv`.

    `suite` is a file, a shipped suite's name, a mapping, or a DataFrame of interactions. Other keywords
    set or replace the suite's keys. A DataFrame may stand for any file, and a `Model` class for a name:

        recarena.run(ratings, models=["pop", MyModel], tuning={"trials": 8})
    """
    if isinstance(suite, pd.DataFrame):
        suite = {"dataset": suite}
    file = read_suite(suite) if isinstance(suite, str | Path) else SuiteFile(suite or {})
    request = Request(out, only, (), trials, seeds, workers, device, scheduler, quiet, settings)
    return as_frame(run_request(file, request)[0])


def run_request(file: SuiteFile, request: Request) -> tuple[Board, Path]:
    """The board, and the folder that holds it."""
    if request.workers is not None and request.workers < 1:
        raise InputError("workers must be 1 or more")
    only, add = _names(request.only), _names(request.add)
    suite = file.suite(**request.settings)
    changes: dict[str, Any] = {"models": [*suite.models, *add]} if add else {}
    if request.trials is not None:
        changes["tuning"] = suite.tuning.model_dump() | {"trials": request.trials}
    if request.seeds is not None:
        changes["seeds"] = (
            _first_seeds(suite, request.seeds) if isinstance(request.seeds, int) else request.seeds
        )
    suite = file.suite(**{**request.settings, **changes})
    folder = Path(
        request.out
        or Path("results") / (re.sub(r"[^\w.-]+", "_", suite.name).strip(".") or "suite")
    )
    options = Options(
        folder,
        _command(file.path, request),
        only,
        request.workers,
        request.device,
        request.quiet,
        request.scheduler,
    )
    return run_suite(suite, file, options), folder


def _names(given: str | Sequence[str]) -> list[str]:
    """Split text at commas, but not at those inside a sweep's brackets."""
    names = re.split(r",(?![^(]*\))", given) if isinstance(given, str) else given
    return [name.strip() for name in names if name.strip()]


def _first_seeds(suite: Suite, count: int) -> list[int]:
    more = range(max(suite.seeds) + 1, max(suite.seeds) + 2 + MOST_SEEDS)
    return [*suite.seeds, *more][: max(count, 0)]


def _command(path: Path | None, request: Request) -> str:
    """A board may be published, so the command holds no absolute path."""
    if path is None or request.settings or not isinstance(request.seeds, int | None):
        return "recarena.run(...)  # from Python"
    is_shipped = path.resolve() == shipped().get(path.stem, Path()).resolve()
    words = [
        "bench",
        "run",
        path.stem if is_shipped else path.name if path.is_absolute() else path.as_posix(),
    ]
    for name in ("add", "only", "trials", "seeds", "device"):
        if (value := getattr(request, name)) not in (None, "", (), "cpu"):
            words += [
                f"--{name}",
                ",".join(value) if isinstance(value, list | tuple) else str(value),
            ]
    return shlex.join(words)
