"""Splits of one file of interactions."""

from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, StrictInt, field_validator, model_validator

from recarena import Log, Parts, Split

_LEAST_ROWS = 3  # one for each part


def how_many(share_or_count: float, total: int) -> int:
    """Below 1 it is a share of the total, which takes at least one."""
    return max(1, round(share_or_count * total)) if share_or_count < 1 else int(share_or_count)


class _Shares(Split.Params):
    test: PositiveFloat = 0.2
    valid: PositiveFloat = 0.1

    @model_validator(mode="after")
    def _leave_some(self) -> Self:
        _refuse_all_rows(self.test + self.valid)
        return self


def _refuse_all_rows(held_out_share: float) -> None:
    if held_out_share >= 1:
        raise ValueError(
            "`test` and `valid` are shares of all rows, and must leave some for training"
        )


def _last_rows(log: Log, test: float, valid: float, description: str) -> Parts:
    """Hold out shares of each user's last rows, and at least one row for each part."""
    counts = log.user_counts
    n_test = np.clip(np.floor(counts * test + 0.5), 1, np.maximum(counts - 2, 1))
    n_valid = np.clip(np.floor(counts * valid + 0.5), 1, np.maximum(counts - n_test - 1, 1))
    is_short = counts < _LEAST_ROWS
    n_test[is_short] = n_valid[is_short] = 0
    if n_short := is_short.sum():
        description += f" Users with fewer than {_LEAST_ROWS} rows only train: {n_short:,} of them."
    return Parts(
        test=log.n_later < n_test[log.users],
        valid=log.n_later < (n_test + n_valid)[log.users],
        description=description,
    )


class LeaveOneOut(Split):
    """A user's last row is the test, and the one before it validates."""

    def split(self, log: Log) -> Parts:
        description = "Leave-one-out: a user's last row is the test, and the one before validates."
        return _last_rows(log, 0, 0, description)


class Temporal(Split):
    """The last share of each user's rows is the test, and the share before it validates."""

    Params = _Shares

    def split(self, log: Log) -> Parts:
        test, valid = self.params.test, self.params.valid
        description = f"The last {test:.0%} of each user's rows are the test; the {valid:.0%} before validate."
        return _last_rows(log, test, valid, description)


class Random(Split):
    """Random shares of all rows. Repeats of a user and an item stay together."""

    Params = _Shares

    def split(self, log: Log) -> Parts:
        test, valid = self.params.test, self.params.valid
        places = np.argsort(log.shuffled_rows())
        return Parts(
            test=places < round(test * len(log)),
            valid=places < round((test + valid) * len(log)),
            description=f"A random {test:.0%} of the rows are the test, and {valid:.0%} validate.",
        )


class KFold(Split):
    """Each of several random parts is the test in turn, and a share of the rest validates."""

    class Params(Split.Params):
        folds: Annotated[int, Field(ge=2, le=100)] = 5
        valid: PositiveFloat = 0.1

        @model_validator(mode="after")
        def _leave_some(self) -> Self:
            _refuse_all_rows(1 / self.folds + self.valid)
            return self

    @property
    def n_folds(self) -> int:
        return int(self.params.folds)

    def split(self, log: Log) -> list[Parts]:
        fold_of_row = np.argsort(log.shuffled_rows()) * self.n_folds // len(log)
        n_valid = round(self.params.valid * len(log))
        description = (
            f"{self.n_folds} random folds, pooled. "
            f"Each is tuned apart, on {self.params.valid:.0%} of the rows."
        )
        folds = []
        for fold in range(self.n_folds):
            test = fold_of_row == fold
            shuffled = log.shuffled_rows(f"fold {fold}")
            valid = np.zeros(len(log), bool)
            valid[shuffled[~test[shuffled]][:n_valid]] = True
            folds.append(Parts(test, valid, description))
        return folds


class GlobalTime(Split):
    """All rows from one moment on are the test: the last share, or those from `at`."""

    class Params(_Shares):
        at: StrictInt | str | None = None

        @field_validator("at")
        @classmethod
        def _is_a_date(cls, at: int | str | None) -> int | str | None:
            if isinstance(at, str):
                _seconds_of(at)
            return at

    def split(self, log: Log) -> Parts:
        at, valid = self.params.at, self.params.valid
        times = np.sort(log.times)
        if at is None:
            cut = int(times[-how_many(self.params.test, len(log))])
        elif isinstance(at, str):
            cut = _seconds_of(at) * log.ticks_per_second
        else:
            cut = at
        n_earlier = int(np.searchsorted(times, cut))
        valid_cut = times[max(n_earlier - how_many(valid, len(log)), 0)]
        description = (
            f"One cut in time: rows from {at or cut} on are the test; "
            f"the {valid:.0%} before validate."
        )
        return Parts(log.times >= cut, log.times >= valid_cut, description)


def _seconds_of(text: str) -> int:
    date = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if not isinstance(date, pd.Timestamp):
        raise ValueError(f"{text!r} is not a date like 2021-03-31")
    return int(date.timestamp())


class Users(Split):
    """Whole users are held out. `test` and `valid` are shares of the users, or counts."""

    class Params(Split.Params):
        test: PositiveFloat = 0.2
        valid: PositiveFloat = 0.1
        pick: Literal["random", "last"] = "random"

    def split(self, log: Log) -> Parts:
        n_test = how_many(self.params.test, len(log.user_ids))
        n_valid = how_many(self.params.valid, len(log.user_ids))
        if self.params.pick == "last":
            order, how = log.users_by_id()[::-1], "the last by id"
        else:
            order, how = log.shuffled_users(), "at random"
        places = np.argsort(order)[log.users]
        description = (
            f"Whole users are held out ({how}): "
            f"{n_test:,} for the test and {n_valid:,} for validation."
        )
        return Parts(places < n_test, places < n_test + n_valid, description)
