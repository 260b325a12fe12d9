"""Event types. All events are history, and only those that the suite names are targets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recarena.api.arrays import read_only
from recarena.data.dataset import Dataset
from recarena.errors import InputError, unknown


def with_target_events(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Mark the rows of the named events as targets. Letter case does not tell two names apart."""
    rows = dataset.rows
    if rows.events is None:
        if names:
            raise InputError(
                f"{dataset.name} has no column of event types; name it in `dataset` with "
                "`columns: {event: NAME}`"
            )
        return dataset
    counts = np.bincount(rows.events, minlength=len(dataset.event_names))
    count_of = {
        name: count for name, count in zip(dataset.event_names, counts, strict=True) if count
    }
    tally = ", ".join(f"{name} ({count:,})" for name, count in count_of.items())
    if not names:
        return dataset.noting(f"Events: {tally}. Any of them can be a target.")

    for name in names:
        if name.lower() not in map(str.lower, count_of):
            raise InputError(unknown("event", name, count_of))
    wanted = {name.lower() for name in names}
    is_wanted = np.array([name.lower() in wanted for name in dataset.event_names])
    is_target = read_only(is_wanted[rows.events] & rows.targets())
    note = f"Events: {tally}. All are history, and only {' and '.join(names)} can be a target."
    return replace(dataset, rows=replace(rows, is_target=is_target)).noting(note)
