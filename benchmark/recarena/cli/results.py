"""`bench report` and `bench recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from recarena import files
from recarena.cli.listing import warn
from recarena.cli.running import show
from recarena.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_HISTORY_HELP = "A new user's items, oldest first: ids with commas between, or one title each time."


def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Results folders or published boards.")
    ],
    out: Annotated[Path, Option(help="Where to write the board.")],
) -> None:
    """Rebuild, merge or publish boards from their records."""
    from recarena.report.index import write_index
    from recarena.report.publishing import publish

    board = publish(folders, out, warn)
    show(board, out)
    if index := write_index(out, warn):
        typer.echo(f"The index of published boards is in {index}.")


def recommend(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results folder of a finished run.")],
    model: Annotated[str, Option(help="A row of its board.")],
    user: Annotated[
        list[str] | None, Option(help="A user's id; may be repeated.  [default: every user]")
    ] = None,
    history: Annotated[list[str] | None, Option(help=_HISTORY_HELP)] = None,
    attribute: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A new user's attribute; may be repeated."),
    ] = None,
    k: Annotated[int, Option("--k", "-k", help="The length of each list.")] = 10,
    rerank: Annotated[str | None, Option(help="A re-ranker to apply, such as kmeans.")] = None,
    out: Annotated[Path | None, Option(help="A .csv or .parquet file.  [default: print]")] = None,
) -> None:
    """List the top items for users, a history or a new user's profile."""
    is_new_user = bool(history or attribute)
    if user and is_new_user:
        raise InputError("give --user for a known user, or --history and --attribute for a new one")
    attributes = _attributes(attribute or [])

    from recarena.data.export import as_csv, as_file, check_table_name
    from recarena.serving.loading import load_model
    from recarena.serving.recommender import Recommender

    if out:
        check_table_name(out)
    recommender = Recommender(load_model(folder, model, rerank))
    if is_new_user:
        lists = recommender.for_new_user(history or [], attributes, k)
    else:
        lists = recommender.for_users(user, k)
    if out:
        files.export({out: as_file(out, lists)})
        typer.echo(f"{out}: {len(lists):,} rows")
    elif user or is_new_user:
        _print_lists(lists)
    else:
        typer.echo(as_csv(lists).encode(), nl=False)  # UTF-8 on any console, since it is data


def _attributes(pairs: list[str]) -> dict[str, str]:
    attributes = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--attribute takes NAME=VALUE, not {pair!r}")
        attributes[name] = value
    return attributes


def _print_lists(lists: "pd.DataFrame") -> None:
    from recarena.report.grids import Cell, Grid
    from recarena.report.markup import plain_table

    def cell(value: str | float) -> Cell:
        return Cell(value) if isinstance(value, str) else Cell(f"{value:.5g}", value)

    rows = [list(map(cell, row)) for row in lists.itertuples(index=False)]
    typer.echo(plain_table(Grid("", list(lists.columns), rows)))
