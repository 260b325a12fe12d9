"""`bench report` and `bench recommend`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from recarena import files
from recarena.cli.listing import warn
from recarena.cli.running import show
from recarena.errors import InputError


def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Results folders or published boards.")
    ],
    out: Annotated[Path, Option(help="Where to write the board.")],
) -> None:
    """Rebuild, merge or publish boards from their records."""
    from recarena.report.publishing import publish, write_index

    show(publish(folders, out, warn), out)
    if index := write_index(out, warn):
        typer.echo(f"The index of published boards is in {index}.")


def recommend(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results folder of a finished run.")],
    model: Annotated[str, Option(help="A row of its board.")],
    user: Annotated[
        list[str] | None, Option(help="A user's id; may be repeated.  [default: every user]")
    ] = None,
    history: Annotated[
        list[str] | None,
        Option(
            help="A new user's items, oldest first: ids with commas between, or one title each time."
        ),
    ] = None,
    attribute: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A new user's attribute; may be repeated."),
    ] = None,
    k: Annotated[int, Option("--k", "-k", help="The length of each list.")] = 10,
    rerank: Annotated[str | None, Option(help="A re-ranker to apply, such as kmeans.")] = None,
    out: Annotated[Path | None, Option(help="A .csv or .parquet file.  [default: print]")] = None,
) -> None:
    """List the top items for users, a history or a new user's profile."""
    if user and (history or attribute):
        raise InputError("give --user for a known user, or --history and --attribute for a new one")
    if malformed := [pair for pair in attribute or () if "=" not in pair]:
        raise InputError(f"--attribute takes NAME=VALUE, not {malformed[0]!r}")
    from recarena.data.export import as_csv, as_file, check_table_name
    from recarena.report.grids import Cell, Grid
    from recarena.report.markup import plain_table
    from recarena.serving.recommender import Recommender

    if out:
        check_table_name(out)
    recommender = Recommender(folder, model, rerank)
    if history or attribute:
        lists = recommender.for_new_user(
            history or (), dict(pair.split("=", 1) for pair in attribute or ()), k
        )
    else:
        lists = recommender.for_users(user, k)
    if out:
        files.export({out: as_file(out, lists)})
        typer.echo(f"{out}: {len(lists):,} rows")
    elif user or history or attribute:
        cells = [
            [Cell(v) if isinstance(v, str) else Cell(f"{v:.5g}", v) for v in row]
            for row in lists.itertuples(index=False)
        ]
        typer.echo(plain_table(Grid("", list(lists.columns), cells)))
    else:
        typer.echo(as_csv(lists).encode(), nl=False)  # UTF-8 on any console, since it is data
