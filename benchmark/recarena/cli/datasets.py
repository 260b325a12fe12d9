"""`bench datasets`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from recarena.cli.listing import open_registry, print_table
from recarena.errors import InputError, unknown


def datasets(
    name: Annotated[
        str | None,
        Argument(metavar="[NAME or SUITE]", help="A dataset, a suite or a file of interactions."),
    ] = None,
    plots: Annotated[
        Path | None, Option(metavar="DIR", help="Also write pictures to this folder.")
    ] = None,
) -> None:
    """List the datasets, or describe one."""
    registry = open_registry()
    if name is None:
        from recarena.reading.downloads import data_folder, find

        rows = [
            [o.spec.name, "at hand" if find(o.spec) else "to download", o.spec.summary]
            for o in registry.datasets.all()
        ]
        print_table(rows, "dataset", "state", "summary")
        typer.echo(f"\nDatasets are kept in {data_folder()}; set BENCH_DATA to change that.")
        return
    from recarena import files
    from recarena.report.datasets import describe, pictures
    from recarena.report.markup import plain_table
    from recarena.suite.file import SuiteFile, read_suite
    from recarena.suite.finding import shipped
    from recarena.suite.preparing import dataset_of

    path = Path(name)
    if name not in registry.datasets.by_name and (
        path.suffix.lower() in (".yaml", ".yml") or name in shipped()
    ):
        suite = read_suite(name).suite()
    elif name in registry.datasets.by_name or path.exists() or path.suffix:
        suite = SuiteFile(
            {"dataset": name if name in registry.datasets.by_name else path, "models": ["pop"]}
        ).suite()
    else:
        raise InputError(
            unknown("dataset or suite", name, [*registry.datasets.by_name, *shipped()])
        )
    dataset = dataset_of(suite, registry)
    typer.echo("\n\n".join([*map(plain_table, describe(dataset)), *dataset.notes]))
    if plots:
        drawn = {plots / file: svg.encode() for file, svg in pictures(dataset)}
        files.export(drawn)
        for path in drawn:
            typer.echo(f"wrote {path}")
