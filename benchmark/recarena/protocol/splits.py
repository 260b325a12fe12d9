"""Giving each row to training, validation or the test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.data.dataset import TEST, TRAIN, VALID, Dataset
from recarena.data.filters import how_many
from recarena.data.hashing import mix, salt
from recarena.errors import InputError
from recarena.reading.cells import ticks_per_second
from recarena.reading.settings import SplitSettings
from recarena.text import counted_with

PART_NAMES = {TRAIN: "train", VALID: "valid", TEST: "test"}
LEAST_ROWS = 3  # one for each part


@dataclass(frozen=True, eq=False)
class Split:
    description: str
    folds: list[Array]  # for each fold, the part of every row


def split(dataset: Dataset, settings: SplitSettings) -> Split:
    result = _METHODS[settings.method](dataset, settings)
    for parts in result.folds:
        for part, name in PART_NAMES.items():
            if not (parts == part).any():
                raise InputError(
                    f"the {settings.method} split leaves no {name} rows out of {len(parts):,}. {result.description}"
                )
    return result


def _parts(is_test: Array, is_held_out: Array) -> Array:
    return np.where(is_test, TEST, np.where(is_held_out, VALID, TRAIN)).astype(np.int8)


def _last_rows(dataset: Dataset, test: float, valid: float, description: str) -> Split:
    """Hold out shares of each user's last rows: at least one for each part."""
    users = dataset.rows.users
    counts = np.bincount(users)
    n_test = np.clip(np.floor(counts * test + 0.5), 1, np.maximum(counts - 2, 1))
    n_valid = np.clip(np.floor(counts * valid + 0.5), 1, np.maximum(counts - n_test - 1, 1))
    enough = counts >= LEAST_ROWS
    later = np.cumsum(counts)[users] - np.arange(len(users)) - 1
    parts = _parts(later < (n_test * enough)[users], later < ((n_test + n_valid) * enough)[users])
    if short := int((~enough).sum()):
        description += (
            f" {counted_with(short, 'user', 'has', 'have')} fewer than {LEAST_ROWS} rows, "
            "which only train."
        )
    return Split(description, [parts])


def _leave_one_out(dataset: Dataset, settings: SplitSettings) -> Split:
    return _last_rows(
        dataset, 0, 0, "Leave-one-out: a user's last row is the test, and the one before validates."
    )


def _temporal(dataset: Dataset, settings: SplitSettings) -> Split:
    text = f"The last {settings.test:.0%} of each user's rows are the test; the {settings.valid:.0%} before validate."
    return _last_rows(dataset, settings.test, settings.valid, text)


def _shuffled(dataset: Dataset, purpose: str, seed: int) -> Array:
    """Rows in a random order. Repeats of a user and an item stay together."""
    return np.argsort(dataset.row_hashes(purpose, seed), kind="stable")


def _random(dataset: Dataset, settings: SplitSettings) -> Split:
    n_rows = len(dataset.rows)
    places = np.argsort(_shuffled(dataset, "split", settings.seed))
    parts = _parts(
        places < round(settings.test * n_rows),
        places < round((settings.test + settings.valid) * n_rows),
    )
    return Split(
        f"A random {settings.test:.0%} of the rows are the test, and {settings.valid:.0%} validate.",
        [parts],
    )


def _kfold(dataset: Dataset, settings: SplitSettings) -> Split:
    n_rows, n_folds = len(dataset.rows), settings.folds
    fold_of = np.argsort(_shuffled(dataset, "split", settings.seed)) * n_folds // n_rows
    folds = []
    for fold in range(n_folds):
        parts = np.where(fold_of == fold, TEST, TRAIN).astype(np.int8)
        order = _shuffled(dataset, f"fold {fold}", settings.seed)
        parts[order[fold_of[order] != fold][: round(settings.valid * n_rows)]] = VALID
        folds.append(parts)
    text = (
        f"{n_folds} random folds, pooled. Each is tuned apart, on {settings.valid:.0%} of the rows."
    )
    return Split(text, folds)


def _global_time(dataset: Dataset, settings: SplitSettings) -> Split:
    times = dataset.rows.times
    ordered = np.sort(times)
    if isinstance(settings.at, str):
        if pd.isna(
            date := pd.to_datetime(settings.at, format="ISO8601", utc=True, errors="coerce")
        ):
            raise InputError(f"split.at: {settings.at!r} is not a date like 2021-03-31")
        cut = int(date.timestamp()) * ticks_per_second(times)
    else:
        cut = (
            int(ordered[-how_many(settings.test, len(times))])
            if settings.at is None
            else settings.at
        )
    n_earlier = int((times < cut).sum())
    valid_cut = ordered[max(n_earlier - how_many(settings.valid, len(times)), 0)]
    text = f"One cut in time: rows from {settings.at or cut} on are the test; the {settings.valid:.0%} before validate."
    return Split(text, [_parts(times >= cut, times >= valid_cut)])


def _users(dataset: Dataset, settings: SplitSettings) -> Split:
    ids = dataset.user_ids
    n_test, n_valid = how_many(settings.test, len(ids)), how_many(settings.valid, len(ids))
    last = settings.pick == "last"
    order = (
        ids.in_reading_order()[::-1]
        if last
        else np.argsort(mix(salt("split", settings.seed), ids.keys))
    )
    places = np.argsort(order)[dataset.rows.users]
    text = (
        f"Whole users are held out ({'the last by id' if last else 'at random'}): "
        f"{n_test:,} for the test and {n_valid:,} for validation."
    )
    return Split(text, [_parts(places < n_test, places < n_test + n_valid)])


def _given(dataset: Dataset, settings: SplitSettings) -> Split:
    rows = dataset.rows
    parts = rows.parts.copy()
    if (parts == VALID).any():
        return Split("Ready-made train, validation and test files.", [parts])
    validating, how = _like_the_test(dataset, settings)
    parts[validating] = VALID
    return Split(f"Ready-made train and test files. Like the test, validation is {how}.", [parts])


def _like_the_test(dataset: Dataset, settings: SplitSettings) -> tuple[Array, str]:
    """Training rows that stand to the other training rows as the test's rows stand to all."""
    rows = dataset.rows
    trained = np.flatnonzero(rows.parts == TRAIN)
    is_test = rows.parts == TEST
    n_valid = how_many(settings.valid, len(trained))
    share = f"{settings.valid:.0%}"
    users = rows.users[trained]

    if not np.isin(rows.users[is_test], users).any():
        known = np.unique(users)
        order = np.argsort(mix(salt("split", settings.seed), dataset.user_ids.keys[known]))
        chosen = known[order[: how_many(settings.valid, len(known))]]
        return trained[np.isin(users, chosen)], f"whole users: a random {share} of them"

    is_same_user = np.diff(rows.users) == 0
    if (is_same_user & is_test[:-1] & ~is_test[1:]).any():  # a test row precedes a training row
        order = _shuffled(dataset, "split", settings.seed)
        return order[~is_test[order]][:n_valid], f"a random {share} of the training rows"

    has_one_target = np.bincount(rows.users[is_test]).max() == 1
    times = rows.times[trained]
    if dataset.has_times and not has_one_target and times.max() < rows.times[is_test].min():
        cut = np.sort(times)[-n_valid]
        if cut > times.min():
            return trained[times >= cut], f"a cut in time: the last {share} of the training rows"

    counts = np.bincount(users)
    wanted = 1 if has_one_target else np.maximum(np.round(counts * settings.valid), 1)
    n_later = np.cumsum(counts)[users] - np.arange(len(users)) - 1
    validating = trained[n_later < np.minimum(wanted, counts - 1)[users]]
    size = "one" if has_one_target else share
    if dataset.has_order:
        return validating, f"the last {size} of each user's training rows"
    return validating, f"a random {size} of each user's training rows"


_METHODS = {
    "leave_one_out": _leave_one_out,
    "temporal": _temporal,
    "random": _random,
    "kfold": _kfold,
    "global_time": _global_time,
    "users": _users,
    "given": _given,
}
