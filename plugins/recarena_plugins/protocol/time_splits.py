"""Splits that hold out what came last of all, so that no model learns from the test's future."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, StrictInt

from recarena import InputError, Log, Parts, Split
from recarena_plugins.protocol.shares import Shares, how_many

_EARLIEST_DATE = 10**8  # 1973, in seconds; a smaller time is more likely a counter


def _date_as_text(given: Any) -> Any:
    return given.isoformat() if isinstance(given, date) else given


def _checked(moment: int | str) -> int | str:
    if isinstance(moment, str):
        _seconds_of(moment)
    return moment


def _seconds_of(text: str) -> int:
    moment = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if not isinstance(moment, pd.Timestamp):
        raise ValueError(f"{text!r} is not a date like 2021-03-31")
    return int(moment.timestamp())


# A date, or a number in the unit of the data's times.
Moment = Annotated[StrictInt | str, BeforeValidator(_date_as_text), AfterValidator(_checked)]


class GlobalTime(Split):
    """All rows from one moment on are the test, and validation is cut the same way."""

    class Params(Shares):
        at: Moment | None = None  # in place of the share `test`
        valid_at: Moment | None = None  # in place of the share `valid`
        targets: Literal["successive", "last", "random", "all"] = "successive"

    def split(self, log: Log) -> Parts:
        _refuse_without_clock(log)
        params = self.params
        times = np.sort(log.times)
        test_cut = int(times[-how_many(params.test, len(log))])
        if params.at is not None:
            test_cut = _in_ticks(params.at, log)
        n_earlier = int(np.searchsorted(times, test_cut))
        valid_cut = int(times[max(n_earlier - how_many(params.valid, len(log)), 0)])
        if params.valid_at is not None:
            valid_cut = _in_ticks(params.valid_at, log)
        description = (
            f"One cut in time: the test starts at {_shown(test_cut, log)}, and validation at "
            f"{_shown(valid_cut, log)}. The rows run from {_shown(times[0], log)} to "
            f"{_shown(times[-1], log)}."
        )
        return Parts(log.times >= test_cut, log.times >= valid_cut, description, params.targets)


def _refuse_without_clock(log: Log) -> None:
    """Row order is a clock for all users only if the file is not grouped by user."""
    is_same_user = np.diff(log.users) == 0
    if not log.has_times and (np.diff(log.times)[is_same_user] == 1).all():
        raise InputError(
            "a cut in time needs a time column: this data stands user by user, so its row order "
            "does not say whose rows came first. Name the column with `columns: {time: NAME}`, "
            "or choose another split"
        )


def _in_ticks(moment: int | str, log: Log) -> int:
    return _seconds_of(moment) * log.ticks_per_second if isinstance(moment, str) else moment


def _shown(ticks: int, log: Log) -> str:
    if not log.has_times:
        return f"row {ticks + 1:,}"
    seconds = int(ticks) // log.ticks_per_second
    if log.times.max() < _EARLIEST_DATE or not 0 <= seconds < 10**11:
        return f"time {ticks}"
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if seconds % 86400 else f"{moment:%Y-%m-%d}"


class Sessions(Split):
    """The sessions that start last are held out whole, and each item is predicted from the rest.

    Without a session column, each user is one session. `test` and `valid` are shares of sessions.
    """

    class Params(Shares):
        targets: Literal["successive", "last", "random"] = "successive"

    def split(self, log: Log) -> Parts:
        if not log.has_order:
            raise InputError("`sessions` predicts the next item, and this data has no order")
        sessions = log.users if log.sessions is None else log.sessions
        first_rows = np.flatnonzero(np.diff(sessions, prepend=-1))
        latest_first = np.argsort(log.times[first_rows], kind="stable")[::-1]
        places = np.argsort(latest_first)[sessions]
        n_test = how_many(self.params.test, len(first_rows))
        n_valid = how_many(self.params.valid, len(first_rows))
        return Parts(
            test=places < n_test,
            valid=places < n_test + n_valid,
            description=(
                f"The sessions that start last are held out: {n_test:,} for the test, and the "
                f"{n_valid:,} before for validation. A session's first item is never a target."
            ),
            targets=self.params.targets,
            scored=log.steps > log.steps[first_rows][sessions],
        )
