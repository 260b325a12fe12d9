"""From a table of users or items to typed features."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from importlib.resources.abc import Traversable

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, read_only
from recarena.api.features import Feature, Features, Kind
from recarena.data.features import categorical, multi_valued
from recarena.errors import InputError
from recarena.reading import cells
from recarena.reading.columns import matches, plain, untyped
from recarena.reading.formats import read_table
from recarena.reading.layouts import read_headless
from recarena.reading.settings import DataSettings
from recarena.reading.tables import Table
from recarena.text import unguard_cell

_SAME_AS = {
    "genre": "genres",
    "class": "genres",
    "movie_title": "title",
    "release_year": "year",
    "sex": "gender",
}
_KIND_BY_NAME: dict[str, Kind] = {
    "age": "numeric",
    "year": "numeric",
    "genres": "multi",
    "tags": "multi",
    "title": "text",
    "gender": "categorical",
    "occupation": "categorical",
    "zip": "categorical",
    "zip_code": "categorical",
}


def feature_name(column: Hashable) -> str:
    name = re.sub(r"\W+", "_", untyped(column).strip().lower())
    return _SAME_AS.get(name, name)


def read_attributes(source: Traversable | pd.DataFrame, role: str, settings: DataSettings) -> Table:
    """A table of text, indexed by user or item id."""
    given = getattr(settings.columns, role)

    def id_columns(names: list[Hashable]) -> list[Hashable]:
        options = matches(names, role, given) or matches(names, role, None)
        if role == "user":
            options = options or matches(names, "session", settings.columns.session)
        own = [name for name in options if plain(name) == f"{role}id"]
        return own or options or [name for name in names if plain(name) == "id"]

    table = read_headless(source, settings.encoding)
    table = table or read_table(source, lambda line: bool(id_columns([*line])), settings.encoding)
    columns = table.columns
    if len(keys := id_columns(columns)) != 1:
        raise InputError(
            f"{table.source} needs a header with one column of {role} ids, such as `{role}_id`"
        )
    names = {c: feature_name(c) for c in columns if c != keys[0] and feature_name(c)}
    if len(set(names.values())) < sum(column in names for column in columns):
        raise InputError(f"{table.source}: two columns have the same name: {columns}")
    attributes = pd.DataFrame(index=table.cells.index)
    for column, name in names.items():
        attributes[name] = _text_of(table, column, name, settings.types.get(name))
    index = pd.Index(cells.ids(table, keys[0]).astype("str"))
    fresh = ~attributes.assign(**{" id": index}).duplicated().to_numpy()
    if (conflict := index.duplicated() & fresh).any():
        table.refuse(keys[0], conflict, "stands on an earlier line with other values")
    return replace(table, cells=attributes.set_axis(index)[fresh])


def _text_of(table: Table, column: Hashable, name: str, kind: str | None) -> "pd.Series[str]":
    values = table.cells[column]
    text = cells.as_text(values.map(_joined) if values.dtype == object else values)
    if str(column).endswith(":token_seq") and name != "title":
        text = text.str.replace(" ", "|")
    if kind is None and name not in _KIND_BY_NAME:
        kind = _kind_of(name, text)
    if kind == "numeric" and (is_bad := _not_numbers(text)).any():
        problem = f"is not a number; mend it, or set `types: {{{name}: categorical}}`"
        table.refuse(column, is_bad, problem)
    return text.map(unguard_cell)


def to_features(attributes: Table | None, ids: Array, types: Mapping[str, str]) -> Features:
    """Type the columns of an attribute table, with a row for each id."""
    if attributes is None:
        return Features(len(ids), {})
    table = attributes.cells
    if not table.index.isin(pd.Index(ids, dtype="str")).any():
        example = (
            f": it has ids like {table.index[0]!r}, and they have {ids[0]!r}" if len(table) else ""
        )
        raise InputError(f"{attributes.source} shares no id with the interactions{example}")
    table = table.reindex(ids, fill_value="")
    if "title" in table and "year" not in table:
        table["year"] = table["title"].str.extract(r"\((\d{4})\)\W*$", expand=False).fillna("")
    columns = {
        name: encode(table[name], types.get(name) or _kind_of(name, table[name]))
        for name in sorted(table.columns)
        if types.get(name) != "ignore" and (table[name] != "").any()
    }
    return Features(len(ids), columns)


def encode(text: "pd.Series[str]", kind: str) -> Feature:
    text = text.reset_index(drop=True)
    if kind == "text":
        return Feature("text", read_only(text.to_numpy(object, copy=True)))
    if kind == "numeric":
        numbers = cells.as_numbers(text)
        numbers[~np.isfinite(numbers)] = np.nan
        bounds = pd.Series(numbers).agg(["min", "max"]).fillna(0)
        return Feature(
            "numeric", read_only(numbers), bounds=(float(bounds["min"]), float(bounds["max"]))
        )
    if kind == "categorical":
        return categorical(text.mask(text == ""))
    separator = next((mark for mark in "|;," if text.str.contains(mark, regex=False).any()), "|")
    values = text.str.split(separator, regex=False).explode().str.strip()
    values = values[~values.isin(["", "(no genres listed)"])]
    return multi_valued(values.index.to_numpy(), values, len(text))


def _joined(cell: object) -> object:
    return "|".join(map(str, cell)) if isinstance(cell, cells.LISTS) else cell


def _not_numbers(text: "pd.Series[str]") -> Array:
    return np.asarray(np.isnan(cells.as_numbers(text)) & ~text.str.fullmatch(cells.MISSING))


def _kind_of(name: str, text: "pd.Series[str]") -> Kind:
    filled = text[text != ""]
    known = _KIND_BY_NAME.get(name)
    if known == "numeric":  # ages also come as bands, such as 18-24
        return "numeric" if _not_numbers(filled).mean() < 0.05 else "categorical"
    if known:
        return known
    if filled.str.contains("|", regex=False).any():
        return "multi"
    if _not_numbers(filled).sum() <= 0.25 * len(filled):
        return "categorical" if name.endswith(("_id", "code")) else "numeric"
    is_prose = filled.nunique() > len(filled) / 2 and filled.str.contains(" ").mean() > 0.5
    return "text" if is_prose else "categorical"
