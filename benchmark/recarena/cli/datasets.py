"""`bench datasets`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from recarena.api.specs import DatasetSpec
from recarena.cli.listing import open_registry, print_table
from recarena.errors import InputError, unknown
from recarena.registry import Registry

if TYPE_CHECKING:
    from recarena.suite.file import SuiteFile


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
    families = _families(registry)
    if name is None:
        _list_all(registry, families)
    elif name in families and name not in registry.datasets:
        _print_list([_row(spec) for spec in families[name]])
    else:
        _describe(name, plots, registry)


def _families(registry: Registry) -> dict[str, list[DatasetSpec]]:
    families = defaultdict(list)
    for offer in registry.datasets.all():
        if offer.spec.family:
            families[offer.spec.family].append(offer.spec)
    return dict(families)


def _list_all(registry: Registry, families: dict[str, list[DatasetSpec]]) -> None:
    """A family takes one line, and only those of its members that are at hand have their own."""
    from recarena.reading.downloads import find

    specs = [offer.spec for offer in registry.datasets.all()]
    rows = [_row(spec) for spec in specs if not spec.family or find(spec)]
    for family, members in families.items():
        rows.append([family, "a family", f"`bench datasets {family}` lists its {len(members)}"])
    _print_list(sorted(rows))


def _row(spec: DatasetSpec) -> list[str]:
    from recarena.reading.downloads import find

    return [spec.name, "at hand" if find(spec) else "to download", spec.summary]


def _print_list(rows: list[list[str]]) -> None:
    from recarena.reading.downloads import data_folder

    print_table(rows, "dataset", "state", "summary")
    typer.echo(f"\nDatasets are kept in {data_folder()}; set BENCH_DATA to change that.")


def _describe(name: str, plots: Path | None, registry: Registry) -> None:
    from recarena.suite.datasets import each_suite

    for subfolder, file in each_suite(_suite_file(name, registry)).items():
        _describe_one(file, plots / subfolder if plots else None, registry)


def _describe_one(file: "SuiteFile", plots: Path | None, registry: Registry) -> None:
    from recarena import files
    from recarena.report.datasets.description import describe
    from recarena.report.datasets.spreads import pictures
    from recarena.suite.choices import protocol_of
    from recarena.suite.preparing import dataset_of

    suite = file.suite()
    with file.placing_mistakes():
        protocol = protocol_of(suite, registry)
        dataset = dataset_of(suite, registry)
    typer.echo("\n\n".join(describe(dataset, suite, protocol, registry)))
    if plots:
        drawn = {plots / picture: svg.encode() for picture, svg in pictures(dataset)}
        files.export(drawn)
        for path in drawn:
            typer.echo(f"wrote {path}")


def _suite_file(name: str, registry: Registry) -> "SuiteFile":
    """The suite of that name, or else a suite with no settings around that dataset or file."""
    from recarena.suite.file import SuiteFile, read_suite
    from recarena.suite.finding import shipped

    path = Path(name)
    if name in registry.datasets:
        return SuiteFile({"dataset": {"name": name}, "models": ["pop"]})
    if path.suffix.lower() in (".yaml", ".yml") or name in shipped():
        return read_suite(name)
    if path.exists() or path.suffix:
        return SuiteFile({"dataset": path, "models": ["pop"]})
    raise InputError(unknown("dataset or suite", name, [*registry.datasets.by_name, *shipped()]))
