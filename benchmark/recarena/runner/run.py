"""`recarena.run`: what `bench run` does, from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from recarena.report.tables import as_frame
from recarena.runner.coordinator import run_suite
from recarena.suite.file import SuiteFile, read_suite
from recarena.suite.request import Request, names_in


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
    request = Request(
        out=out,
        only=names_in(only),
        trials=trials,
        seeds=seeds,
        workers=workers,
        device=device,
        scheduler=scheduler,
        quiet=quiet,
        settings=settings,
    )
    board, _ = run_suite(file, request)
    return as_frame(board)
