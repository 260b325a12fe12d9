"""`bench models`."""

import json
from typing import Annotated, Any

import typer
from tabulate import tabulate
from typer import Argument

from recarena.registry import Registry


def warn(problem: str) -> None:
    typer.echo(f"warning: {problem}", err=True)


def open_registry() -> Registry:
    registry = Registry()
    for problem in registry.problems:
        warn(problem)
    return registry


def print_table(rows: list[list[str]], *header: str) -> None:
    typer.echo(tabulate(rows, header, disable_numparse=True))


def models(name: Annotated[str | None, Argument(help="A model or a re-ranker.")] = None) -> None:
    """List the models, or show one model's parameters and search space."""
    registry = open_registry()
    if name is None:
        rows = [
            [o.spec.name, ", ".join(o.spec.tasks), o.package, o.spec.summary]
            for o in registry.models.all()
        ]
        print_table(rows, "model", "tasks", "package", "summary")
        typer.echo()
        print_table(
            [[o.spec.name, o.package, o.spec.summary] for o in registry.rerankers.all()],
            "re-ranker",
            "package",
            "summary",
        )
        return
    from recarena.recipes import Recipe

    is_reranker = name in registry.rerankers.by_name and name not in registry.models.by_name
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
    print_table(rows, "parameter", "default", "search", "choices") if rows else typer.echo(
        "It has no parameters."
    )


def _shown(value: Any) -> str:
    return json.dumps(value, default=str).replace('"', "")


def _choices(annotation: Any) -> str:
    arguments = getattr(annotation, "__args__", ())
    return ", ".join(arguments) if all(isinstance(argument, str) for argument in arguments) else ""
