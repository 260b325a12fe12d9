"""`bench models`, `metrics`, `splits` and `samplers`. Only a name makes them import a plugin."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from tabulate import tabulate
from typer import Argument

from recarena.errors import InputError, unknown
from recarena.registry import Offer, Offers, Registry

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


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
        _list(registry.models, "model", with_tasks=True)
        typer.echo()
        _list(registry.rerankers, "re-ranker")
    elif name in registry.rerankers and name not in registry.models:
        _show(registry.rerankers.find(name))
    else:
        _show(registry.models.find(name))


def metrics(name: Annotated[str | None, Argument(help="A metric, such as ndcg.")] = None) -> None:
    """List the metrics, or show one metric's parameters."""
    registry = open_registry()
    if name is None:
        _list(registry.metrics["lists"], "ranking metric")
        typer.echo()
        _list(registry.metrics["ratings"], "rating metric")
        typer.echo("\nA suite gives a ranking metric with the length of its lists, as in ndcg@10.")
        return
    name = name.partition("@")[0]
    kinds = list(registry.metrics.values())
    found = [offers for offers in kinds if name in offers]  # `precision` is of both kinds
    if not found:
        known = [offer.spec.name for offers in kinds for offer in offers.all()]
        raise InputError(unknown("metric", name, known))
    for number, offers in enumerate(found):
        if number > 0:
            typer.echo()
        _show(offers.find(name), facts=[f"kind: {offers.kind}"])


def splits(name: Annotated[str | None, Argument(help="A split's method.")] = None) -> None:
    """List the splits, or show one split's parameters."""
    offers = open_registry().splits
    if name is None:
        _list(offers, "split", with_tasks=True)
    else:
        _show(offers.find(name))


def samplers(name: Annotated[str | None, Argument(help="A sampler.")] = None) -> None:
    """List the samplers of negatives, or show one's parameters."""
    offers = open_registry().samplers
    if name is None:
        _list(offers, "sampler")
        typer.echo("\nA suite gives a sampler with its number of negatives, as in uniform100.")
    elif name not in offers:
        raise InputError(unknown("sampler", name, offers.by_name))
    else:
        _show(offers.find(name))


def _list(offers: Offers[Any], kind: str, with_tasks: bool = False) -> None:
    installed = offers.all()
    columns = {kind: [offer.spec.name for offer in installed]}
    if with_tasks:
        columns["tasks"] = [", ".join(offer.spec.tasks) for offer in installed]
    columns["package"] = [offer.package for offer in installed]
    columns["summary"] = [offer.spec.summary for offer in installed]
    _print_columns(columns)


def _print_columns(columns: dict[str, list[str]]) -> None:
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    print_table(rows, *columns)


def _show(offer: Offer[Any], facts: Sequence[str] = ()) -> None:
    """What a plugin declares, and its parameters."""
    cls = _imported(offer)
    typer.echo(f"{offer.spec.name} ({offer.package}): {offer.spec.summary}")
    for fact in facts:
        typer.echo(fact)
    for key in ("tasks", "needs", "new_users"):
        if values := getattr(offer.spec, key, ()):
            typer.echo(f"{key.replace('_', ' ')}: {', '.join(values)}")
    typer.echo()

    fields = cls.Params.model_fields
    if not fields:
        typer.echo("It has no parameters.")
        return
    columns = {"parameter": list(fields), "default": [_default(one) for one in fields.values()]}
    if hasattr(cls, "search"):
        columns["search"] = [_as_yaml(cls.search.get(name, "")) for name in fields]
    columns["choices"] = [_choices(field) for field in fields.values()]
    _print_columns(columns)


def _imported(offer: Offer[Any]) -> Any:
    from recarena.recipes import Recipe

    try:
        return Recipe(offer.spec.target, {}).load()
    except Exception as error:
        plugin = f"{offer.spec.name} of {offer.package}"
        typer.echo(f"error: {plugin} cannot be imported: {type(error).__name__}: {error}", err=True)
        raise typer.Exit(1) from None


def _default(field: "FieldInfo") -> str:
    if field.is_required():
        return "required"
    return _as_yaml(field.get_default(call_default_factory=True))


def _as_yaml(value: Any) -> str:
    """A value as a suite would give it on one line."""
    return json.dumps(value, default=str).replace('"', "")


def _choices(field: "FieldInfo") -> str:
    """The words that a `Literal` allows."""
    options = get_args(field.annotation)
    return ", ".join(options) if all(isinstance(option, str) for option in options) else ""
