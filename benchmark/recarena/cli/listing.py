"""`bench models` and `bench datasets`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from tabulate import tabulate
from typer import Argument, Option

from recarena.errors import InputError, unknown
from recarena.registry import Registry


def warn(problem: str) -> None:
    typer.echo(f"warning: {problem}", err=True)


def open_registry() -> Registry:
    registry = Registry()
    for problem in registry.problems:
        warn(problem)
    return registry


def _table(rows: list[list[str]], *header: str) -> None:
    typer.echo(tabulate(rows, header, disable_numparse=True))


def models(name: Annotated[str | None, Argument(help="A model or a re-ranker.")] = None) -> None:
    """List the models, or show one model's parameters and search space."""
    registry = open_registry()
    if name is None:
        rows = [
            [o.spec.name, ", ".join(o.spec.tasks), o.package, o.spec.summary]
            for o in registry.models.all()
        ]
        _table(rows, "model", "tasks", "package", "summary")
        typer.echo()
        _table(
            [[o.spec.name, o.package, o.spec.summary] for o in registry.rerankers.all()],
            "re-ranker",
            "package",
            "summary",
        )
        return
    from recarena.suite.inspection import Recipe

    is_reranker = name in registry.rerankers.offers and name not in registry.models.offers
    offer = registry.rerankers.find(name) if is_reranker else registry.models.find(name)
    try:
        cls = Recipe(offer.spec.target, {}).load()
    except Exception as error:
        typer.echo(
            f"error: {name} of {offer.package} cannot be imported: {type(error).__name__}: {error}",
            err=True,
        )
        raise typer.Exit(1) from None
    typer.echo(f"{offer.spec.name} ({offer.package}): {offer.spec.summary}")
    for key in ("tasks", "needs", "new_users"):
        if values := getattr(offer.spec, key, ()):
            typer.echo(f"{key.replace('_', ' ')}: {', '.join(values)}")
    search = getattr(cls, "search", {})
    rows = [
        [
            key,
            "required"
            if field.is_required()
            else _shown(field.get_default(call_default_factory=True)),
            _shown(search.get(key, "")),
            _choices(field.annotation),
        ]
        for key, field in cls.Params.model_fields.items()
    ]
    typer.echo()
    _table(rows, "parameter", "default", "search", "choices") if rows else typer.echo(
        "It has no parameters."
    )


def _shown(value: Any) -> str:
    return json.dumps(value, default=str).replace('"', "")


def _choices(annotation: Any) -> str:
    arguments = getattr(annotation, "__args__", ())
    return ", ".join(arguments) if all(isinstance(argument, str) for argument in arguments) else ""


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
        _table(rows, "dataset", "state", "summary")
        typer.echo(f"\nDatasets are kept in {data_folder()}; set BENCH_DATA to change that.")
        return
    from recarena import files
    from recarena.reading.loading import load
    from recarena.report.datasets import describe, pictures
    from recarena.report.markup import plain_table
    from recarena.suite.file import SuiteFile, read_suite, shipped

    path = Path(name)
    if name not in registry.datasets.offers and (
        path.suffix.lower() in (".yaml", ".yml") or name in shipped()
    ):
        suite = read_suite(name).suite()
    elif name in registry.datasets.offers or path.exists() or path.suffix:
        suite = SuiteFile(
            {"dataset": name if name in registry.datasets.offers else path, "models": ["pop"]}
        ).suite()
    else:
        raise InputError(unknown("dataset or suite", name, [*registry.datasets.offers, *shipped()]))
    dataset = load(suite.dataset, suite.filters, suite.split, registry)
    typer.echo("\n\n".join([*map(plain_table, describe(dataset)), *dataset.notes]))
    if plots:
        drawn = {plots / file: svg.encode() for file, svg in pictures(dataset)}
        files.export(drawn)
        for path in drawn:
            typer.echo(f"wrote {path}")
