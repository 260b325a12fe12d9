"""Ready-made files. Without one for validation, it is drawn the way that the test was."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from recarena import Array, Log, Parts, Split
from recarena_plugins.protocol.last_rows import count_units
from recarena_plugins.protocol.shares import how_many

_Drawn = tuple[Array, str]  # which rows validate, and how they were chosen


class Given(Split):
    class Params(Split.Params):
        valid: Annotated[float, Field(gt=0, lt=1)] = 0.1  # a share of the training rows
        targets: Literal["all", "successive", "last", "random"] | None = None

    def split(self, log: Log) -> Parts:
        test, valid = log.given.test, log.given.valid
        targets = self.params.targets or log.given.targets
        if valid.any():
            return Parts(test, valid, "Ready-made train, validation and test files.", targets)
        valid, how = (
            self._whole_users(log) or self._any_rows(log) or self._cut(log) or self._last_rows(log)
        )
        description = f"Ready-made train and test files. Like the test, validation is {how}."
        return Parts(test, valid, description, targets)

    @property
    def _share(self) -> str:
        return f"{self.params.valid:.0%}"

    def _whole_users(self, log: Log) -> _Drawn | None:
        """Where no test user has a training row."""
        is_trained = np.bincount(log.users, ~log.given.test) > 0
        if is_trained[log.users[log.given.test]].any():
            return None
        shuffled = log.shuffled_users()
        chosen = shuffled[is_trained[shuffled]][: how_many(self.params.valid, is_trained.sum())]
        return np.isin(log.users, chosen), f"whole users: a random {self._share} of them"

    def _any_rows(self, log: Log) -> _Drawn | None:
        """Where some user's test row comes before a training row."""
        test = log.given.test
        if not (test[:-1] & ~test[1:] & (log.n_later[:-1] > 0)).any():
            return None
        shuffled = log.shuffled_rows()
        trained = shuffled[~test[shuffled]]
        valid = np.zeros(len(log), bool)
        valid[trained[: how_many(self.params.valid, len(trained))]] = True
        return valid, f"a random {self._share} of the training rows"

    def _cut(self, log: Log) -> _Drawn | None:
        """Where the whole test is later than all of training."""
        times = np.sort(log.times[~log.given.test])
        is_later = log.has_times and times[-1] < log.times[log.given.test].min()
        cut = times[-how_many(self.params.valid, len(times))]
        if not is_later or _has_one_target_each(log) or cut == times[0]:
            return None
        return log.times >= cut, f"a cut in time: the last {self._share} of the training rows"

    def _last_rows(self, log: Log) -> _Drawn:
        """Rows with no order have been shuffled, so their last ones are random ones."""
        is_one = _has_one_target_each(log)
        reached, totals = count_units(log, log.steps, log.is_target & ~log.given.test)
        wanted = 1 if is_one else np.maximum(np.round(totals * self.params.valid), 1)
        n_valid = np.minimum(wanted, totals - 1).clip(0)
        valid = reached > (totals - n_valid)[log.users]
        which = "the last" if log.has_order else "a random"
        return valid, f"{which} {'one' if is_one else self._share} of each user's training rows"


def _has_one_target_each(log: Log) -> bool:
    """A basket counts as one."""
    _, totals = count_units(log, log.steps, log.is_target & log.given.test)
    return bool(totals.max() == 1)
