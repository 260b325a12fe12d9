"""Windows of rows as the network sees them. What is hidden is blanked here, and nowhere else."""

from dataclasses import dataclass

import numpy as np

from recarena import Array, Queries, Ragged, Train
from recarena_plugins.inputs import level_of, rating_levels

PADDING = 0
MASK = 1
FIRST_ITEM = 2  # item i is token i + 2
N_GAPS = 32  # buckets of the time since the previous row: floor(log2(1 + seconds))
N_ERAS = 32  # buckets of the timestamp, each with as many training rows


@dataclass(frozen=True)
class Window:
    """Each array is [B, L]. All but `tokens` hold a bucket's number plus 1, or 0 if hidden."""

    tokens: Array
    ratings: Array
    gaps: Array
    eras: Array


class WindowMaker:
    """Puts ratings and times into buckets that it learns from the training rows."""

    def __init__(self, train: Train) -> None:
        self.levels = rating_levels(train.ratings)
        self.era_starts = np.quantile(train.times, np.arange(1, N_ERAS) / N_ERAS)
        self.ticks_per_second = train.ticks_per_second

    def make(self, rows: Queries, width: int, masked: Array, unrated: Array) -> Window:
        """Code B windows of rows.

        Args:
            rows: The rows of each window, oldest first.
            width: L, to which they are padded on the right.
            masked: Booleans [B, L]: positions that hide their item, time and rating.
            unrated: Booleans [B, L]: positions that show their item, and hide the rest.

        Returns:
            The network's inputs.
        """
        items = rows.histories.padded(width)
        times = rows.times.padded(width, 0)
        levels = level_of(rows.ratings.padded(width, 0), self.levels)
        tokens = np.where(masked, MASK, items + FIRST_ITEM)
        tokens[items < 0] = PADDING
        shown = (items >= 0) & ~masked & ~unrated
        return Window(
            tokens=tokens,
            ratings=(levels + 1) * shown,
            gaps=self._gaps(times, shown),
            eras=(np.searchsorted(self.era_starts, times) + 1) * shown,
        )

    def _gaps(self, times: Array, shown: Array) -> Array:
        """A gap reaches back to the nearest shown row, so it tells nothing of a hidden one."""
        shown_times = np.where(shown, times, np.iinfo(np.int64).min)
        latest = np.maximum.accumulate(shown_times, axis=1)
        has_gap = shown & (np.cumsum(shown, axis=1) > 1)  # the first shown row has none
        previous = np.where(has_gap, np.roll(latest, 1, axis=1), times)
        seconds = (times - previous) / self.ticks_per_second
        buckets = np.log2(1 + seconds.clip(0)).astype(np.int64).clip(max=N_GAPS - 1)
        return np.asarray((buckets + 1) * has_gap)


def around(before: Queries, items: Array, after: Queries | None = None) -> Queries:
    """For each query: its rows `before`, a row of its item [B], and its rows `after`.

    The new row's rating and time are 0, so the caller must hide them.
    """
    rows = np.arange(len(items))
    zeros = Ragged.grouped(np.zeros_like(items), rows, len(items))
    histories = before.histories.joined(Ragged.grouped(items, rows, len(items)))
    ratings = before.ratings.joined(zeros)
    times = before.times.joined(zeros)
    if after is not None:
        histories = histories.joined(after.histories)
        ratings = ratings.joined(after.ratings)
        times = times.joined(after.times)
    return Queries(before.users, histories, ratings, times, before.user_features)
