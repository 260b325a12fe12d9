"""Where a named dataset's tables are."""

from importlib.resources.abc import Traversable
from pkgutil import resolve_name

from recarena.api.specs import DatasetSpec
from recarena.api.tables import Tables
from recarena.data.dataset import TEST, TRAIN, VALID
from recarena.errors import InputError
from recarena.reading import downloads, layouts
from recarena.reading.formats import NAME
from recarena.reading.settings import DataSettings
from recarena.reading.sources import Source, Sources
from recarena.registry import Registry


def named_sources(name: str, settings: DataSettings, registry: Registry) -> Sources:
    """Find the dataset, or download it. What the suite says wins over what its spec says."""
    spec = registry.datasets.find(name).spec
    folder, file = downloads.fetch(spec)
    notes = tuple(downloads.check(spec, folder))
    own = {"layout": spec.layout, "repeats": settings.repeats or spec.repeats}
    settings = settings.model_copy(update=own)
    if not spec.target:
        beside = _files_beside(spec, folder, file)
        return Sources(name, settings, {TRAIN: folder / file}, beside, notes)
    tables = _run_reader(spec.target, folder, notes)
    for role, table in vars(tables).items():
        if table is not None:
            table.attrs[NAME] = f"the {'interactions' if role == 'ratings' else role} table"
    parts = {TRAIN: tables.ratings, VALID: tables.valid, TEST: tables.test}
    others = {"users": tables.users, "items": tables.items, "tags": tables.tags}
    return Sources(
        name,
        settings,
        {part: table for part, table in parts.items() if table is not None},
        {role: table for role, table in others.items() if table is not None},
        notes,
    )


def _files_beside(spec: DatasetSpec, folder: Traversable, ratings: str) -> dict[str, Source]:
    """The feature files. Where the spec lists its files, no other is read."""
    listed = {file.name for file in spec.files}
    found = layouts.files_beside(folder, ratings)
    return {role: file for role, file in found.items() if not listed or file.name in listed}


def _run_reader(target: str, folder: Traversable, notes: tuple[str, ...]) -> Tables:
    reader = resolve_name(target)
    try:
        tables: Tables = reader(folder)
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in the way of whichever library parses it
        problem = f"{target} cannot read {folder} ({type(error).__name__}: {error})."
        raise InputError(" ".join([problem, *notes])) from error
    return tables
