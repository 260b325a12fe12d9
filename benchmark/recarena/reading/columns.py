"""Which column fills which role."""

import json
import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from recarena.errors import InputError, unknown
from recarena.reading import cells, times
from recarena.reading.settings import Columns
from recarena.reading.tables import Table

_PEOPLE = ("user", "customer", "reviewer", "visitor", "member")
_THINGS = (
    *("item", "movie", "product", "book", "song", "track", "artist", "article", "business"),
    *("anime", "game", "video"),
)
# A role has ranks of names, since `movie` beside `movie_id` is only a title. Among the names of
# one rank, the data must agree.
USUAL_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "user": ((*(f"{name}id" for name in _PEOPLE), "uid", "user"), _PEOPLE),
    "item": (
        (*(f"{name}id" for name in _THINGS), "iid", "item", "parentasin", "asin", "isbn", "sku"),
        _THINGS,
    ),
    "rating": (
        ("rating", "ratings"),
        ("score", "stars", "overall", "bookrating", "userrating", "rate"),
    ),
    "time": (
        (
            *("timestamp", "timestamps", "unixreviewtime", "unixtime", "timestampms", "ts", "time"),
            *("datetime", "date", "createdat", "ratedat", "eventtime", "reviewtime", "ratingdate"),
        ),
    ),
    "event": (
        (
            *("event", "eventtype", "eventname", "action", "actiontype", "interactiontype"),
            *("behavior", "behaviortype", "behaviour", "behaviourtype"),
        ),
    ),
    "session": (("session", "sessionid", "basket", "basketid"),),
    "history": (("history", "itemidlist"),),
}


def untyped(name: object) -> str:
    """A column's name without the type that RecBole's files add, as in `user_id:token`."""
    return re.sub(r":(token|float)(_seq)?$", "", str(name))


def plain(name: object) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` all become `userid`."""
    return re.sub(r"[\W_]", "", untyped(name)).lower()


def setting(role: str, column: Hashable) -> str:
    """The line of a suite that gives a column its role."""
    is_bare = isinstance(column, int) or re.fullmatch(r"[^\W\d]\w*", str(column))
    return f"`columns: {{{role}: {column if is_bare else json.dumps(str(column))}}}`"


def matches(names: Sequence[Hashable], role: str, given: int | str | None) -> list[Hashable]:
    """The columns with the given name, or else with a usual one, the likeliest first."""
    if isinstance(given, str):
        exact: list[Hashable] = [name for name in names if name == given]
        return exact or [name for name in names if plain(name) == plain(given)]
    plain_names = [(plain(name), name) for name in names]
    for rank in USUAL_NAMES[role]:
        if found := [name for usual in rank for short, name in plain_names if short == usual]:
            return found
    return []


def is_header(line: list[str], columns: Columns) -> bool:
    named = {name for role, given in columns for name in matches(line, role, given)}
    return len(named) >= 2


def find_columns(table: Table, columns: Columns, roles: Sequence[str]) -> dict[str, Hashable]:
    """The column of each role: the given ones first, then those with usual names."""
    choices = {role: given for role, given in columns if given is not False}
    found = {
        role: _given_column(table, role, given)
        for role, given in choices.items()
        if given is not None
    }
    if len(set(found.values())) < len(found):
        raise InputError(f"{table.source}: one column is given two roles: {found}")
    for role in roles:
        if role in choices and role not in found:
            free = [name for name in table.columns if name not in found.values()]
            if options := matches(free, role, None):
                found[role] = _one_of(table, role, options)
    if "user" not in found and "session" in found:
        found["user"] = found.pop("session")
    for role in ("user", "item"):
        if role not in found:
            raise InputError(f"{table.source}: {_not_found(table, role)}")
    return {role: found[role] for role in USUAL_NAMES if role in found}


def _given_column(table: Table, role: str, given: int | str) -> Hashable:
    names = table.columns
    if isinstance(given, int):
        if given >= len(names):
            raise InputError(
                f"{table.source} has no column {given} for the {role}; positions start at 0"
            )
        return _one_of(table, role, [names[given]])
    if options := matches(names, role, given):
        return _one_of(table, role, options)
    seen = names if table.has_header else table.cells.iloc[0]
    raise InputError(f"{table.source}: {unknown('column', given, map(str, seen))}")


def _one_of(table: Table, role: str, options: list[Hashable]) -> Hashable:
    """Several columns may fill a role if they tell the same story."""
    if table.columns.count(options[0]) > 1 or len(set(options)) < len(options):
        raise InputError(
            f"{table.source}: two columns named {options[0]!r} could each be the {role}; "
            "give them different names"
        )
    if len(options) == 1:
        return options[0]
    sample = table.sample()
    filled = [name for name in options if not cells.is_blank(sample.cells[name])] or options[:1]
    chosen = _finest_time(sample, filled) if role == "time" else _first_if_alike(sample, filled)
    if chosen is None:
        raise InputError(
            f"{table.source}: columns {options} could each be the {role}; "
            f"choose one in `dataset`, as in {setting(role, options[0])}"
        )
    return chosen


def _first_if_alike(sample: Table, options: list[Hashable]) -> Hashable | None:
    codes = [pd.factorize(cells.as_text(sample.cells[name]))[0] for name in options]
    return options[0] if all(np.array_equal(codes[0], other) for other in codes) else None


def _finest_time(sample: Table, options: list[Hashable]) -> Hashable | None:
    """A timestamp and its date agree: sorting by the finer one sorts the other."""
    texts = {name: cells.as_text(sample.cells[name]) for name in options}
    dated = [name for name in options if not texts[name].str.fullmatch(times.CLOCK).all()]
    if len(dated) < 2:
        return (dated or options)[0]
    is_blank = np.any([text == "" for text in texts.values()], axis=0)
    sample = sample.without(is_blank, "blank")
    readings = {}
    for name in dated:
        try:
            readings[name] = times.read_times(sample, name)
        except InputError:  # a column that cannot be read is no second reading
            continue
    if not readings:
        return dated[0]  # reading it will say what is wrong
    finest = max(readings, key=lambda name: len(np.unique(readings[name])))
    order = np.argsort(readings[finest], kind="stable")
    agree = all((np.diff(values[order]) >= 0).all() for values in readings.values())
    return finest if agree else None


def _not_found(table: Table, role: str) -> str:
    if table.has_header:
        return (
            f"no {role} column among {table.columns}. "
            f"Name it in `dataset` with `columns: {{{role}: NAME}}`"
        )
    return (
        "it has no header, so give the position of each column that it has in `dataset`: "
        "`columns: {user: N, item: N, rating: N, time: N}`. Its positions and first rows:\n"
        + table.cells.head(3).to_string(index=False, max_colwidth=30)
    )
