"""`bench run` and `bench split`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from recarena.cli.showing import show

if TYPE_CHECKING:
    import pandas as pd

    from recarena.suite.file import SuiteFile

SuiteName = Annotated[
    str, Argument(metavar="SUITE", help="A suite file, or the name of a shipped suite.")
]


def run(
    suite: SuiteName,
    out: Annotated[Path | None, Option(help="The results folder.  [default: results/NAME]")] = None,
    only: Annotated[
        str, Option(metavar="A,B", help="Run just these models; stored ones stay on the board.")
    ] = "",
    add: Annotated[
        str, Option(metavar="A,B", help="Run installed models that the suite does not list.")
    ] = "",
    datasets: Annotated[
        str, Option(metavar="A,B", help="Run on just these of the suite's `datasets`.")
    ] = "",
    trials: Annotated[
        int | None, Option(min=0, help="Trials for each model; 0 turns tuning off.")
    ] = None,
    seeds: Annotated[int | None, Option(min=1, help="How many final seeds.")] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Worker processes.  [default: one for each core]")
    ] = None,
    device: Annotated[
        str, Option(help="cpu, cuda, mps, or one for each worker: cuda:0,cuda:1.")
    ] = "cpu",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the jobs to this Dask scheduler.")
    ] = None,
    debug: Annotated[
        bool, Option("--debug", help="Train afresh in this process, and stop at the first error.")
    ] = False,
) -> None:
    """Run or resume a suite, and write its leaderboard."""
    from recarena.report.overall import Overall
    from recarena.runner.coordinator import run_suite
    from recarena.store.folder import LOG
    from recarena.suite.file import read_suite
    from recarena.suite.request import Request, names_in

    request = Request(
        out=out,
        only=names_in(only),
        add=names_in(add),
        datasets=names_in(datasets),
        trials=trials,
        seeds=seeds,
        workers=workers,
        device=device,
        scheduler=scheduler,
        debug=debug,
    )
    try:
        board = run_suite(read_suite(suite), request)
    except KeyboardInterrupt:
        message = "Stopped. Finished trials and seeds are kept; the same command resumes."
        typer.echo(message, err=True)
        raise typer.Exit(130) from None
    show(board)
    if board.has_failures:
        log = board.folder / ("DATASET" if isinstance(board, Overall) else "") / LOG
        typer.echo(f"The tracebacks are in {log}. With --debug, a run stops at the first error.")
    is_incomplete = board.has_failures if isinstance(board, Overall) else board.unfinished
    raise typer.Exit(1 if is_incomplete else 0)


def split(suite: SuiteName, out: Annotated[Path, Option(help="The folder to write to.")]) -> None:
    """Write a suite's split as CSV, and a folder with no answers for an outside system."""
    from recarena import files
    from recarena.data.export import as_file
    from recarena.protocol.export import OUTSIDE
    from recarena.suite.datasets import each_suite
    from recarena.suite.file import read_suite

    for subfolder, file in each_suite(read_suite(suite)).items():
        tables = _split_files(file, out / subfolder)
        files.export({path: as_file(path, table) for path, table in tables.items()})
        for path, table in tables.items():
            typer.echo(f"{path}: {len(table):,} rows")
    typer.echo(f"Give an outside system the folder {OUTSIDE} alone. The rest reveals the test.")


def _split_files(file: "SuiteFile", out: Path) -> dict[Path, "pd.DataFrame"]:
    from recarena.errors import InputError
    from recarena.protocol.export import split_tables
    from recarena.registry import Registry
    from recarena.suite.preparing import experiment_of

    settings = file.suite()
    with file.placing_mistakes():
        experiment = experiment_of(settings, Registry())
    inputs = {source.resolve() for _, source in settings.dataset if isinstance(source, Path)}
    tables = {}
    for number, fold in enumerate(experiment.folds, 1):
        folder = out / f"fold{number}" if len(experiment.folds) > 1 else out
        for name, table in split_tables(experiment.dataset, fold, experiment.protocol):
            tables[folder / f"{name}.csv"] = table
    for path in tables:
        if path.resolve() in inputs or path.resolve().parent in inputs:
            raise InputError(
                f"{path} would be written among the suite's own data; choose another --out"
            )
    return tables
