"""Splits that hold out the end of each user's history.

They count in units that must stay whole: steps, which are single rows unless the data has baskets,
or sessions. Only a unit with a target counts, and the rows after it go with it.
"""

import numpy as np

from recarena import Array, InputError, Log, Parts, Split
from recarena_plugins.protocol.shares import Shares

_LEAST_UNITS = 3  # one for each part


def count_units(log: Log, units: Array, is_counted: Array) -> tuple[Array, Array]:
    """Count each user's units that hold a counted row.

    Returns:
        For each row, how many its user has reached by the end of its unit; and each user's total.
    """
    starts = np.flatnonzero(np.diff(units, prepend=-1))
    unit_is_counted = np.logical_or.reduceat(is_counted, starts)
    totals = np.bincount(log.users[starts[unit_is_counted]], minlength=len(log.user_counts))
    of_earlier_users = np.cumsum(totals) - totals
    return np.cumsum(unit_is_counted)[units] - of_earlier_users[log.users], totals


def _last_units(log: Log, units: Array, test: float, valid: float, description: str) -> Parts:
    """Hold out shares of each user's last units, and at least one for each part."""
    reached, totals = count_units(log, units, log.is_target)
    last_rows = np.cumsum(log.user_counts) - 1
    first_rows = last_rows - log.user_counts + 1
    is_short = units[last_rows] - units[first_rows] + 1 < _LEAST_UNITS
    # A user's first unit has nothing before it, so it always trains.
    n_spare = np.where(is_short, 0, totals - reached[first_rows])

    n_test = np.clip(np.floor(totals * test + 0.5), 1, np.maximum(n_spare - 1, 1))
    n_test = np.minimum(n_test, n_spare)
    n_valid = np.minimum(np.maximum(np.floor(totals * valid + 0.5), 1), n_spare - n_test)

    if n_untested := (n_test == 0).sum():
        description += f" Users with too little for that only train: {n_untested:,} of them."
    if not log.has_order:
        description += " With no order in the data, the last rows are random ones."
    return Parts(
        test=reached > (totals - n_test)[log.users],
        valid=reached > (totals - n_test - n_valid)[log.users],
        description=description,
    )


def _unit_name(log: Log) -> str:
    has_baskets = log.steps[-1] + 1 < len(log)
    if has_baskets:
        return "basket"
    return "row" if log.is_target.all() else "target"


class LeaveOneOut(Split):
    """A user's last row is the test, and the one before it validates."""

    def split(self, log: Log) -> Parts:
        description = (
            f"Leave-one-out: a user's last {_unit_name(log)} is the test, "
            "and the one before validates."
        )
        return _last_units(log, log.steps, 0, 0, description)


class Temporal(Split):
    """The last share of each user's rows is the test, and the share before it validates."""

    Params = Shares

    def split(self, log: Log) -> Parts:
        test, valid = self.params.test, self.params.valid
        description = (
            f"The last {test:.0%} of each user's {_unit_name(log)}s are the test; "
            f"the {valid:.0%} before validate."
        )
        return _last_units(log, log.steps, test, valid, description)


class NextBasket(Split):
    """All of a user's last basket or session is the test, and the one before it validates."""

    def split(self, log: Log) -> Parts:
        if log.sessions is None:
            raise InputError(
                "`next_basket` needs a column of baskets beside that of users; name it in "
                "`dataset` with `columns: {session: NAME}`"
            )
        description = "Next basket: a user's last basket is the test, and the one before validates."
        return _last_units(log, log.sessions, 0, 0, description)
