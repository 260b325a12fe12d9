"""`bench plugin new` and `bench plugin check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from recarena.cli.listing import open_registry

app = typer.Typer(help="Write or check a plugin.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def new(name: Annotated[str, Argument(help="Of the folder, the package and its model.")]) -> None:
    """Write a working plugin package into ./NAME."""
    from recarena.testing.scaffold import write_plugin

    write_plugin(name, Path(name), open_registry())
    typer.echo(f"Wrote ./{name}. Next:\n")
    typer.echo(f"  pip install -e ./{name}")
    typer.echo(f"  bench plugin check {name}")
    typer.echo(f"  bench run {name}/suite.yaml")


@app.command()
def check(model: Annotated[str, Argument(help="An installed model.")]) -> None:
    """Check a model against the contract, on small synthetic data."""
    from recarena.testing import run_checks

    spec = open_registry().models.find(model).spec
    status = 0
    for name, problem in run_checks(spec):
        if problem:
            typer.echo(f"FAIL  {name}: {problem}")
            status = 1
        else:
            typer.echo(f"ok    {name}")
    raise typer.Exit(status)
