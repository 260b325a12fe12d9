"""Windows of rows as the network sees them. Whatever is hidden is blanked here, and nowhere else."""

from dataclasses import dataclass

import numpy as np

from recarena import Array, Queries, Ragged, Train
from recarena_plugins.inputs import level_of, rating_levels

PADDING, MASK = 0, 1  # tokens; item i is token i + 2
N_GAPS, N_ERAS = 32, 32


@dataclass(frozen=True)
class Window:
    """Each array is [B, L]; in all but `tokens`, 0 stands for hidden."""

    tokens: Array
    ratings: Array
    gaps: Array
    eras: Array


class WindowMaker:
    def __init__(self, train: Train) -> None:
        self.levels = rating_levels(train.ratings)[0]
        self.era_starts = np.quantile(train.times, np.arange(1, N_ERAS) / N_ERAS)
        self.ticks = train.ticks_per_second

    def make(self, rows: Queries, width: int, masked: Array, unrated: Array) -> Window:
        """A `masked` position hides its item, time and rating; an `unrated` one its time and rating."""
        items, times = rows.histories.padded(width), rows.times.padded(width, 0)
        shown = (items >= 0) & ~masked & ~unrated
        # A gap reaches back to the nearest shown row, so it says nothing of a hidden one's time.
        latest = np.maximum.accumulate(np.where(shown, times, np.iinfo(np.int64).min), axis=1)
        has_gap = shown & (np.cumsum(shown, axis=1) > 1)
        seconds = (
            np.where(has_gap, times - np.where(has_gap, np.roll(latest, 1, axis=1), 0), 0)
            / self.ticks
        )
        gaps = np.log2(1 + seconds.clip(0)).astype(np.int64).clip(max=N_GAPS - 1)
        return Window(
            tokens=np.where(items < 0, PADDING, np.where(masked, MASK, items + 2)),
            ratings=(level_of(rows.ratings.padded(width, 0), self.levels) + 1) * shown,
            gaps=(gaps + 1) * has_gap,
            eras=(np.searchsorted(self.era_starts, times) + 1) * shown,
        )


def around(before: Queries, items: Array, after: Queries | None = None) -> Queries:
    """Rows `before`, one new row of each item with no rating or time, and rows `after`."""
    columns = []
    for name, values in (
        ("histories", items),
        ("ratings", np.zeros_like(items)),
        ("times", np.zeros_like(items)),
    ):
        column = getattr(before, name).joined(
            Ragged.grouped(values, np.arange(len(items)), len(items))
        )
        columns.append(column if after is None else column.joined(getattr(after, name)))
    return Queries(before.users, columns[0], columns[1], columns[2], before.user_features)
