"""Sharing a model's core-seconds among its trials."""

from dataclasses import dataclass, field
from statistics import fmean

# Of them that one fit may take. A dear model gains more from a long fit than from more trials, and
# the other half still lets a challenger run as long.
_LONGEST_SHARE = 1 / 2
# Another trial starts if this share of the cheapest trial's cost is left. It is under 1, or a first
# trial that ended just past half of the budget would leave the other half unused.
_ENOUGH_LEFT = 0.9


def longest_fit(seconds: float) -> float:
    return seconds * _LONGEST_SHARE


@dataclass
class Ledger:
    """A trial is charged its whole allowance until its real cost is known.

    Costs become known in the order of the trials, and a resumed search reads the same ones from
    the cache. So it grants the same allowances.
    """

    seconds: float
    allowances: list[float] = field(default_factory=list)  # of all trials
    costs: list[float] = field(default_factory=list)  # of the first ones

    @property
    def _left(self) -> float:
        return self.seconds - sum(self.costs) - sum(self.allowances[len(self.costs) :])

    def can_grant(self) -> bool:
        """Whether about as much is left as the cheapest trial took."""
        if not self.costs:  # the first trial shows what one costs, and what to prune against
            return not self.allowances
        return self._left > _ENOUGH_LEFT * min(self.costs)

    def grant(self) -> float:
        """The next trial's allowance."""
        self.allowances.append(min(self._left, longest_fit(self.seconds)))
        return self.allowances[-1]

    @property
    def expected_trials(self) -> int:
        """A guess at the number of all trials, for the display of progress."""
        usual = fmean(self.costs) if self.costs else longest_fit(self.seconds)
        return max(len(self.allowances), int(self.seconds / max(usual, 1e-3)))
