"""From a suite's `dataset` block to a `Dataset`."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from recarena.data.dataset import TEST, TRAIN, VALID, Dataset
from recarena.data.filters import Filters, filter_rows, filter_users_and_items
from recarena.data.ordering import Ties, in_order
from recarena.data.repeats import with_repeats_of_cases, without_repeats
from recarena.errors import InputError, unknown
from recarena.reading import doubts, layouts
from recarena.reading.account import Account, coverage
from recarena.reading.attributes import feature_name, read_attributes, to_features
from recarena.reading.cells import as_text
from recarena.reading.columns import find_columns, is_header
from recarena.reading.files import matching
from recarena.reading.formats import read_table
from recarena.reading.histories import with_histories_as_rows
from recarena.reading.interactions import Interactions, read_interactions
from recarena.reading.joining import joined
from recarena.reading.named import named_sources
from recarena.reading.settings import Columns, DataSettings
from recarena.reading.sources import Source, Sources
from recarena.registry import Registry

_MANY_ROWS = 500_000


def load(
    settings: DataSettings,
    filters: Filters,
    ties: Ties,
    seed: int,
    registry: Registry,
    target_events: Sequence[str] = (),
    counts_hits: bool = True,
) -> Dataset:
    """Read, order and filter a dataset. Its notes say what was done.

    `counts_hits` is False for a task that predicts ratings, where a zero is like any other.
    """
    sources = _locate(settings, registry)
    settings = sources.settings
    files = _read(sources, bool(target_events), filters.min_rating)
    ordered = settings.ordered
    if any("history" in file.roles for file in files):
        if ordered is False:
            raise InputError("`ordered: false` is for data with no history column")
        ordered = True
    files, owners = with_histories_as_rows(files)
    has_histories = any("history" in file.roles for file in files)
    session_column = files[0].roles.get("session")
    account = Account.of(files)
    dataset = joined(sources.name, files)
    del files

    doubts.refuse_placeholders(dataset, settings, session_column)
    if "items" not in sources.beside:
        doubts.refuse_strangers(dataset)
    if counts_hits and filters.min_rating is None:
        dataset = doubts.with_zeros_checked(dataset)
    dataset = in_order(dataset, ties, seed, ordered)
    dataset = filter_rows(dataset, filters)
    n_with_repeats = len(dataset.rows)
    dataset = _by_rule_for_repeats(dataset, settings, has_histories)
    n_repeats = n_with_repeats - len(dataset.rows)
    dataset = filter_users_and_items(dataset, filters, seed)

    notes = (*sources.notes, *account.notes(dataset, n_repeats), *dataset.notes)
    return _with_features(replace(dataset, notes=notes), sources, owners)


def _locate(settings: DataSettings, registry: Registry) -> Sources:
    if settings.name:
        sources = named_sources(settings.name, settings, registry)
    elif isinstance(path := settings.path, Path) and path.is_dir():
        file = layouts.ratings_file(path)
        beside = layouts.files_beside(path, file)
        sources = Sources(path.name, settings, {TRAIN: path / file}, {**beside})
    else:
        training = settings.train if path is None else path
        given = {TRAIN: training, VALID: settings.valid, TEST: settings.test}
        parts = {part: source for part, source in given.items() if source is not None}
        first = training[0] if isinstance(training, tuple) else training
        sources = Sources(first.name if isinstance(first, Path) else "DataFrame", settings, parts)
    own = {"users": settings.users, "items": settings.items}
    sources.beside |= {role: source for role, source in own.items() if source is not None}
    return sources


def _read(sources: Sources, wants_events: bool, min_rating: float | None) -> list[Interactions]:
    files = [
        read_interactions(source, part, sources.settings, wants_events, min_rating)
        for part, given in sorted(sources.parts.items())
        for source in _each_file(given)
    ]
    if sum(len(file.rows) for file in files) > _MANY_ROWS:
        gc.collect()  # pandas' string methods leave cycles, which hold the text of every cell
        pa.default_memory_pool().release_unused()
    return files


def _each_file(given: Source | tuple[Source, ...]) -> list[Source]:
    files: list[Source] = []
    for source in given if isinstance(given, tuple) else (given,):
        files += matching(source) if isinstance(source, Path) else [source]
    return files


def _by_rule_for_repeats(dataset: Dataset, settings: DataSettings, has_histories: bool) -> Dataset:
    has_visits = dataset.rows.events is not None or dataset.rows.sessions is not None
    policy = settings.repeats or ("keep" if has_visits or has_histories else "first")
    # Unless the suite says `keep`, it is the targets of ready-made cases that decide.
    keeps_repeats = (settings.repeats if dataset.has_cases else policy) == "keep"
    dataset = replace(without_repeats(dataset, policy), keeps_repeats=keeps_repeats)
    return with_repeats_of_cases(dataset)


def _with_features(dataset: Dataset, sources: Sources, owners: Mapping[str, str]) -> Dataset:
    types = {feature_name(name): kind for name, kind in sources.settings.types.items()}
    settings = sources.settings.model_copy(update={"types": types})
    tables = {
        role: read_attributes(sources.beside[f"{role}s"], role, settings)
        for role in ("user", "item")
        if f"{role}s" in sources.beside
    }
    names = [name for table in tables.values() for name in table.cells.columns]
    if stray := set(types) - set(names):
        raise InputError(f"dataset.types: {unknown('feature', min(stray), names)}")
    users = np.array([owners.get(name, name) for name in dataset.user_ids.names], object)
    ids = {"user": users, "item": dataset.item_ids.names}
    dataset = replace(
        dataset,
        user_features=to_features(tables.get("user"), ids["user"], types),
        item_features=to_features(tables.get("item"), ids["item"], types),
    )
    read = [coverage(table, ids[role], role) for role, table in tables.items()]
    if "tags" in sources.beside:
        name, tags = _tags(sources.beside["tags"], dataset)
        dataset = replace(dataset, tags=tags)
        read.append(f"{name} gives tags")
    return dataset.noting(f"Features: {'; '.join(read)}.") if read else dataset


def _tags(source: Source, dataset: Dataset) -> tuple[str, pd.DataFrame]:
    """The file's name, and its tags of the dataset's users and items."""
    table = read_table(source, lambda line: is_header(line, Columns()))
    found = find_columns(table, Columns(), ("user", "item"))
    cells = table.cells
    if "tag" not in cells:
        raise InputError(f"{table.source} has no `tag` column")
    tags = pd.DataFrame(
        {
            "user": dataset.user_ids.find(as_text(cells[found["user"]])),
            "item": dataset.item_ids.find(as_text(cells[found["item"]])),
            "tag": as_text(cells["tag"]).str.lower().to_numpy(),
        }
    )
    return table.name, tags[(tags["user"] >= 0) & (tags["item"] >= 0) & (tags["tag"] != "")]
