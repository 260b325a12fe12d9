"""The contract of a dataset plugin that has a layout of its own."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Tables:
    """A dataset's tables, under usual column names.

    Attributes:
        ratings: The interactions: `user`, `item` and, if there are any, `rating` and `time`.
        users: A `user` column, and a column for each attribute.
        items: An `item` column, and a column for each attribute.
        tags: `user`, `item` and `tag`. Models see only the tags of training pairs.
        valid: Ready-made validation rows, with the columns of `ratings`.
        test: Ready-made test rows. `ratings` then holds the training rows.
    """

    ratings: pd.DataFrame
    users: pd.DataFrame | None = None
    items: pd.DataFrame | None = None
    tags: pd.DataFrame | None = None
    valid: pd.DataFrame | None = None
    test: pd.DataFrame | None = None
