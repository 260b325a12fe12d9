"""The files or tables that make up a dataset."""

from dataclasses import dataclass, field
from importlib.resources.abc import Traversable

import pandas as pd

from recarena.reading.settings import DataSettings

Source = Traversable | pd.DataFrame


@dataclass
class Sources:
    name: str
    settings: DataSettings
    parts: dict[int, Source]  # the interactions, by TRAIN, VALID or TEST
    beside: dict[str, Source] = field(default_factory=dict)  # users, items, tags
    notes: tuple[str, ...] = ()
