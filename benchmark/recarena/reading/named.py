"""Where a named dataset's tables are."""

from pkgutil import resolve_name

from recarena.data.dataset import TEST, TRAIN, VALID
from recarena.reading import downloads, layouts
from recarena.reading.settings import DataSettings
from recarena.reading.sources import Sources
from recarena.registry import Registry

_PARTS = {"ratings": TRAIN, "valid": VALID, "test": TEST}


def named_sources(name: str, settings: DataSettings, registry: Registry) -> Sources:
    """Find the dataset, or download it. What the suite says wins over what its spec says."""
    spec = registry.datasets.find(name).spec
    folder, file = downloads.fetch(spec)
    notes = []
    if downloads.is_altered(spec, folder / file):
        notes.append(f"This copy of {file} is not the published one: its checksum differs.")
    own = {"layout": spec.layout, "repeats": settings.repeats or spec.repeats}
    settings = settings.model_copy(update=own)
    if not spec.target:
        beside = layouts.files_beside(folder, file)
        return Sources(name, settings, {TRAIN: folder / file}, {**beside}, tuple(notes))
    tables = vars(resolve_name(spec.target)(folder))
    tables = {role: table for role, table in tables.items() if table is not None}
    parts = {part: tables.pop(role) for role, part in _PARTS.items() if role in tables}
    return Sources(name, settings, parts, tables, tuple(notes))
