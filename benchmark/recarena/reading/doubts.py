"""Data that could be read in two ways. Each refusal gives the line that settles it."""

import json
import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from recarena.data.dataset import PART_NAMES, TEST, TRAIN, VALID, Dataset
from recarena.errors import InputError
from recarena.reading import cells
from recarena.reading.columns import matches, plain, setting
from recarena.reading.settings import DataSettings
from recarena.reading.tables import Table
from recarena.text import counted

_TIME_NAME = r"^(time|date).*|.*(time|times?tamp|date)"
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})\b.*"
_SINCE_1970 = r"([6-9]\d{8}|1\d{9})(\d{3}){0,3}(\.\d+)?"  # from 1989 to 2033, in any unit
_EVENT_VALUE = (
    r"(?i).*(view|click|cart|purchase|buy|order|transaction|like|fav|play|skip|impression).*|pv"
)
_MOST_EVENT_TYPES = 20
_LABEL_NAME = r"(is|has|was)?(label|target|y|click|like|purchase|bought|convert|relevant)(e?d)?"
_LABEL_VALUES = {"0", "1", "-1", "0.0", "1.0", "-1.0", *cells.TRUTH_VALUES}
_HISTORY_NAME = (
    r".*(history|hist)(items?|ids?|itemids?)?|(hist|prev|previous|past)?item(s|list|seq)"
)
_PLACEHOLDER = re.compile(r"(?i)n/?a|nan|null|none|unknown|undefined|guest|anonymous|\\N|[-?]")


def refuse_lookalikes(table: Table, unused: list[Hashable], open_roles: Sequence[str]) -> None:
    """An unused column must not look like a role that no column has taken."""
    sample = table.sample().cells
    for position, column in enumerate(sample.columns):
        if column not in unused:
            continue
        values = cells.as_text(sample.iloc[:, position])
        values = values[values != ""]
        role = next((r for r in open_roles if _looks_like(r, table, position, values)), None)
        if role is None:
            continue
        kind, advice = {
            "time": ("a time", ""),
            "event": ("a type of event", " and list the `target_events` beside `dataset`"),
            "rating": ("a label", " and keep the hits with `filters: {min_rating: 1}`"),
            "history": ("a history", ""),
        }[role]
        examples = ", ".join(repr(value[:30]) for value in values.unique()[:3])
        raise InputError(
            f"{table.source}: the unused column {column!r} looks like {kind} ({examples}). "
            f"To use it, add {setting(role, column)} to `dataset`{advice}. "
            f"To leave it out, add `columns: {{{role}: false}}`"
        )


def _looks_like(role: str, table: Table, position: int, values: "pd.Series[str]") -> bool:
    column = table.cells.columns[position]
    name = plain(column)
    is_event_name = bool(matches([column], "event", None))
    is_label_name = bool(re.fullmatch(_LABEL_NAME, name))
    if (role == "event" and is_event_name) or (role == "rating" and is_label_name):
        values = cells.as_text(table.cells.iloc[:, position])  # a sample may miss the rare kind
        values = values[values != ""]
    distinct = values.drop_duplicates()
    if len(distinct) < 2:
        return False
    match role:
        case "time":
            is_named = re.fullmatch(_TIME_NAME, name) and distinct.str.contains(r"\d").all()
            are_stamps = distinct.str.fullmatch(_SINCE_1970).all() and not name.endswith("id")
            return bool(is_named or are_stamps or distinct.str.fullmatch(_DATE).mean() > 0.9)
        case "event":
            are_few = len(distinct) <= _MOST_EVENT_TYPES
            return is_event_name or (are_few and distinct.str.fullmatch(_EVENT_VALUE).mean() >= 0.5)
        case "rating":
            may_be_label = is_label_name or not table.has_header
            return may_be_label and bool(distinct.str.lower().isin(_LABEL_VALUES).all())
        case "history":
            return bool(re.fullmatch(_HISTORY_NAME, name) and distinct.str.contains(" ").any())
    return False


def refuse_placeholders(dataset: Dataset, settings: DataSettings, session: Hashable | None) -> None:
    """An id such as `NA` that has the most rows is likely to stand for many users or items."""
    rows = dataset.rows
    sides = [
        ("user", dataset.user_ids, rows.users, settings.skip_users),
        ("item", dataset.item_ids, rows.items, settings.skip_items),
    ]
    for role, ids, indices, skipped in sides:
        if skipped is not None or len(ids) < 2:
            continue
        counts = np.bincount(indices)
        name = ids.names[counts.argmax()]
        second, most = np.sort(counts)[-2:]
        is_suspect = bool(_PLACEHOLDER.fullmatch(name)) and most >= 10 and most > second
        # One item may well be far ahead of the rest; one user is not.
        is_outsize = role == "user" and most >= max(50, 10 * second, len(rows) / 5)
        if not is_suspect and not is_outsize:
            continue
        advice = f"To skip its rows, add `skip_{role}s: {json.dumps([name])}` to `dataset`."
        if role == "user" and session is not None:
            advice += f" To take each session as a user, add {setting('user', session)}."
        raise InputError(
            f"the {role} id {name!r} has {most:,} of {counted(len(rows), 'row')}, so it may "
            f"stand for many {role}s. {advice} If it is one {role}, add `skip_{role}s: []`"
        )


def refuse_respelling(ids: "pd.Index[str]", others: "pd.Index[str]", role: str, files: str) -> None:
    """Two files may have different users or items, but not different ways to write them."""
    if others.isin(ids).any():
        return

    def bare(names: "pd.Index[str]") -> "pd.Index[str]":
        return names.str.lower().str.replace(r"^0+\B|\.0+$", "", regex=True)

    spellings = dict(zip(bare(ids), ids, strict=True))
    pairs = zip(bare(others), others, strict=True)
    twins = [(spellings[short], name) for short, name in pairs if short in spellings]
    if len(twins) > min(len(ids), len(others)) / 2:
        one, other = twins[0]
        raise InputError(
            f"{files} share no {role} id: one has {one!r} where the other has {other!r}. "
            "Ids are text, so write them in one way"
        )


def refuse_strangers(dataset: Dataset) -> None:
    """With no item features, nothing links a part of new users and new items to the training."""
    rows = dataset.rows
    for part in (VALID, TEST):
        is_held_out = rows.parts == part
        if not is_held_out.any():
            continue
        is_trained = rows.parts == TRAIN
        sides = (rows.users, rows.items)
        if not any(np.isin(side[is_held_out], side[is_trained]).any() for side in sides):
            raise InputError(
                f"the train and {PART_NAMES[part]} files share no user and no item. Check that "
                "their columns stand in one order; if the items are new, describe them in `items`"
            )


def with_zeros_checked(dataset: Dataset) -> Dataset:
    """Ranking counts every row as a hit. That suits the foot of a scale, but not a refusal."""
    ratings = dataset.rows.ratings
    n_low = int((ratings <= 0).sum())
    if not n_low:
        return dataset
    low = f"{counted(n_low, 'row')} with a rating of zero or less"
    scale = np.unique(ratings)
    if len(scale) > 2 and scale[0] == 0 and n_low <= len(ratings) / 3:
        return dataset.noting(f"Every row counts as a hit, and so do the {low}.")
    dropping = ""
    if scale[-1] > 0:
        dropping = f"To drop them, add `filters: {{min_rating: {scale[scale > 0][0]:g}}}`. "
    raise InputError(
        f"{low} would count as hits. {dropping}"
        f"To count them, add `filters: {{min_rating: {np.floor(scale[0]):g}}}`"
    )
