"""Which column holds the user, the item, the rating and the time."""

import re
from collections.abc import Hashable, Sequence

import pandas as pd

from recarena.errors import InputError, unknown
from recarena.reading.settings import Columns
from recarena.reading.tables import place

_THINGS = {
    "user": ("user", "customer", "reviewer", "visitor", "member", "session"),
    "item": (
        "item",
        "movie",
        "product",
        "book",
        "song",
        "track",
        "article",
        "business",
        "anime",
        "game",
    ),
}
# Within a role, a name of an earlier group wins over a name of a later one.
USUAL_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "user": (
        ("userid",),
        ("user", "uid"),
        tuple(f"{n}id" for n in _THINGS["user"]),
        _THINGS["user"],
    ),
    "item": (
        ("itemid",),
        ("item", "iid"),
        (*(f"{n}id" for n in _THINGS["item"]), "asin", "isbn", "sku"),
        _THINGS["item"],
    ),
    "event": (),
    "session": (),
    "rating": (
        ("rating", "ratings"),
        ("score", "stars", "overall", "bookrating", "userrating", "rate"),
    ),
    "time": (
        ("timestamp", "timestamps", "unixreviewtime", "unixtime", "timestampms", "ts"),
        (
            "time",
            "datetime",
            "date",
            "createdat",
            "ratedat",
            "eventtime",
            "reviewtime",
            "ratingdate",
        ),
    ),
}


def plain(name: object) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` all become `userid`."""
    return re.sub(r"[\W_]", "", re.sub(r":(token|float)(_seq)?$", "", str(name))).lower()


def matches(names: Sequence[Hashable], role: str, given: int | str | None) -> list[Hashable]:
    if isinstance(given, str):
        return [name for name in names if name == given] or [
            n for n in names if plain(n) == plain(given)
        ]
    groups = ([name for name in names if plain(name) in group] for group in USUAL_NAMES[role])
    return next((group for group in groups if group), [])


def is_header(cells: list[str], columns: Columns) -> bool:
    return sum(bool(matches(cells, role, given)) for role, given in columns) >= 2


def find_columns(table: pd.DataFrame, columns: Columns) -> dict[str, Hashable]:
    """The column of each role that the table fills."""
    names: list[Hashable] = list(table.columns)
    found: dict[str, Hashable] = {}
    for role, given in columns:
        if isinstance(given, int):
            if given >= len(names):
                raise InputError(
                    f"{place(table)} has no column {given} for the {role}; positions start at 0"
                )
            options = [name for name in names if name == names[given]]
        else:
            options = matches(names, role, given)
        if len(options) > 1:
            raise InputError(
                f"{place(table)}: columns {options} could each be the {role}; "
                f"give them different names, and choose with `columns: {{{role}: ...}}`"
            )
        if options:
            found[role] = options[0]
        elif given is not None or role in ("user", "item"):
            raise InputError(f"{place(table)}: {_not_found(table, role, given)}")
    if len(set(found.values())) < len(found):
        raise InputError(f"{place(table)}: one column is given two roles: {found}")
    return found


def _not_found(table: pd.DataFrame, role: str, given: str | None) -> str:
    headless = isinstance(table.columns, pd.RangeIndex) and len(table) > 0
    seen = [str(cell) for cell in (table.iloc[0] if headless else table.columns)]
    if given is not None:
        return unknown("column", given, seen)
    return (
        f"no {role} column among {seen}. Name it in `dataset` with `columns: {{{role}: NAME}}`, or, for a "
        "file with no header, give positions: `columns: {user: 0, item: 1, rating: 2, time: 3}`"
    )
