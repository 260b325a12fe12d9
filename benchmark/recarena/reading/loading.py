"""From a suite's `dataset` block to a `Dataset`."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from recarena.api.features import Features
from recarena.data.dataset import TEST, TRAIN, VALID, Dataset, Ids, Rows
from recarena.data.filters import Filters, filtered
from recarena.data.ordering import Ties, in_order
from recarena.data.repeats import without_repeats
from recarena.errors import InputError, unknown
from recarena.reading import layouts
from recarena.reading.attributes import feature_name, read_attributes, to_features
from recarena.reading.cells import as_text, in_one_unit
from recarena.reading.columns import find_columns, is_header
from recarena.reading.interactions import read_rows
from recarena.reading.named import named_sources
from recarena.reading.settings import Columns, DataSettings
from recarena.reading.sources import Source, Sources
from recarena.reading.tables import place, read_table
from recarena.registry import Registry


def load(
    settings: DataSettings,
    filters: Filters,
    ties: Ties,
    seed: int,
    registry: Registry,
    target_events: Sequence[str] = (),
) -> Dataset:
    sources = _locate(settings, registry)
    dataset = in_order(_read(sources), ties, seed, settings.ordered)
    has_visits = dataset.rows.events is not None or dataset.rows.sessions is not None
    repeats = sources.settings.repeats or ("keep" if has_visits else "first")
    dataset = without_repeats(replace(dataset, keeps_repeats=repeats == "keep"), repeats)
    return _with_features(filtered(dataset, filters, seed), sources)


def _locate(settings: DataSettings, registry: Registry) -> Sources:
    if settings.name:
        sources = named_sources(settings.name, settings, registry)
    elif isinstance(path := settings.path, Path) and path.is_dir():
        file = layouts.ratings_file(path)
        sources = Sources(
            path.name, settings, {TRAIN: path / file}, {**layouts.files_beside(path, file)}
        )
    else:
        given = {
            TRAIN: settings.train if path is None else path,
            VALID: settings.valid,
            TEST: settings.test,
        }
        parts: dict[int, Source] = {
            part: source for part, source in given.items() if source is not None
        }
        sources = Sources(
            "DataFrame" if isinstance(first := parts[TRAIN], pd.DataFrame) else first.name,
            settings,
            parts,
        )
    own = {"users": settings.users, "items": settings.items}
    sources.beside |= {role: source for role, source in own.items() if source is not None}
    return sources


def _read(sources: Sources) -> Dataset:
    tables = [read_rows(source, sources.settings) for source in sources.parts.values()]
    gc.collect()  # pandas' string methods leave cycles, which hold the text of every cell
    pa.default_memory_pool().release_unused()
    for table in tables[1:]:
        if lacking := set(table.columns) ^ set(tables[0].columns):
            raise InputError(
                f"only one of {place(tables[0])} and {place(table)} has a {min(lacking)} column"
            )
    user_ids, users = Ids.number(pd.Series(union_categoricals([table["user"] for table in tables])))
    item_ids, items = Ids.number(pd.Series(union_categoricals([table["item"] for table in tables])))
    has_ratings, has_times = "rating" in tables[0], "time" in tables[0]
    ratings = (
        np.concatenate([t["rating"] for t in tables])
        if has_ratings
        else np.ones(len(users), np.float32)
    )
    times = np.arange(len(users))
    if has_times:
        times = in_one_unit([table["time"].to_numpy() for table in tables])
    parts = np.repeat(np.array(list(sources.parts), np.int8), [len(table) for table in tables])
    notes = sources.notes
    labelled = {
        role: union_categoricals([table[role] for table in tables], sort_categories=True)
        for role in ("event", "session")
        if role in tables[0]
    }
    events = labelled["event"].codes if "event" in labelled else None
    sessions = labelled["session"].codes if "session" in labelled else None
    none = Features(0, {})
    return Dataset(
        sources.name,
        Rows(users, items, ratings, times, parts, events, sessions),
        user_ids,
        item_ids,
        none,
        none,
        has_ratings,
        has_times,
        event_names=tuple(labelled["event"].categories) if "event" in labelled else (),
        notes=notes,
    )


def _with_features(dataset: Dataset, sources: Sources) -> Dataset:
    types = {feature_name(name): kind for name, kind in sources.settings.types.items()}
    settings = sources.settings.model_copy(update={"types": types})
    users, items = (
        read_attributes(layouts.with_header(sources.beside[f"{role}s"]), role, settings)
        if f"{role}s" in sources.beside
        else None
        for role in ("user", "item")
    )
    names = [name for table in (users, items) if table is not None for name in table.columns]
    if stray := set(types) - set(names):
        raise InputError(f"dataset.types: {unknown('feature', min(stray), names)}")
    return replace(
        dataset,
        user_features=to_features(users, dataset.user_ids.names, types),
        item_features=to_features(items, dataset.item_ids.names, types),
        tags=_tags(sources.beside["tags"], dataset) if "tags" in sources.beside else None,
    )


def _tags(source: Source, dataset: Dataset) -> pd.DataFrame:
    table = read_table(source, lambda line: is_header(line, Columns()))
    found = find_columns(table, Columns())
    if "tag" not in table:
        raise InputError(f"{place(table)} has no `tag` column")
    tags = pd.DataFrame(
        {
            "user": dataset.user_ids.find(as_text(table[found["user"]])),
            "item": dataset.item_ids.find(as_text(table[found["item"]])),
            "tag": as_text(table["tag"]).str.lower().to_numpy(),
        }
    )
    return tags[(tags["user"] >= 0) & (tags["item"] >= 0) & (tags["tag"] != "")]
