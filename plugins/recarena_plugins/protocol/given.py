"""Ready-made files. Without one for validation, it is drawn the way that the test was."""

from typing import Annotated

import numpy as np
from pydantic import Field

from recarena import Array, Log, Parts, Split
from recarena_plugins.protocol.splits import how_many

_Drawn = tuple[Array, str]  # which rows validate, and how they were chosen


class Given(Split):
    class Params(Split.Params):
        valid: Annotated[float, Field(gt=0, lt=1)] = 0.1  # a share of the training rows

    def split(self, log: Log) -> Parts:
        test = log.given.test
        if log.given.valid.any():
            return Parts(test, log.given.valid, "Ready-made train, validation and test files.")
        valid, how = (
            self._whole_users(log) or self._any_rows(log) or self._cut(log) or self._last_rows(log)
        )
        description = f"Ready-made train and test files. Like the test, validation is {how}."
        return Parts(test, valid, description)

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
        if not is_later or _n_targets(log).max() == 1 or cut == times[0]:
            return None
        return log.times >= cut, f"a cut in time: the last {self._share} of the training rows"

    def _last_rows(self, log: Log) -> _Drawn:
        """Rows with no order have been shuffled, so their last ones are random ones."""
        n_targets = _n_targets(log)
        n_trained = log.user_counts - n_targets
        if n_targets.max() == 1:
            wanted, size = np.ones_like(n_trained), "one"
        else:
            wanted, size = np.maximum(np.round(n_trained * self.params.valid), 1), self._share
        n_valid = np.minimum(wanted, n_trained - 1)
        which = "the last" if log.has_order else "a random"
        valid = log.n_later < (n_targets + n_valid)[log.users]
        return valid, f"{which} {size} of each user's training rows"


def _n_targets(log: Log) -> Array:
    return np.bincount(log.users[log.given.test], minlength=len(log.user_counts))
