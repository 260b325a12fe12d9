"""The files or tables that make up a dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable

import pandas as pd

from recarena.reading.settings import DataSettings

Source = Traversable | pd.DataFrame


@dataclass
class Sources:
    name: str
    settings: DataSettings
    # The interactions, by TRAIN, VALID or TEST. Each may come in several files.
    parts: Mapping[int, Source | tuple[Source, ...]]
    beside: dict[str, Source] = field(default_factory=dict)  # users, items, tags
    notes: tuple[str, ...] = ()
