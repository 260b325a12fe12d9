"""Text with a line for each user: `user item item ...`."""

from collections import Counter
from importlib.resources.abc import Traversable

import numpy as np
import pandas as pd

from recarena.reading import files
from recarena.reading.tables import EMPTY, Table


def read_sequences(file: Traversable, encoding: str | None) -> Table:
    text, name = files.as_text(files.unpacked(file), file, encoding)
    return from_lines([line.split() for line in files.lines_of(text)], str(file), name)


def from_lines(lines: list[list[str]], source: str, name: str) -> Table:
    """A row for each item."""
    users = [line[0] for line in lines for _ in line[1:]]
    items = [item for line in lines for item in line[1:]]
    numbers = np.repeat(np.arange(1, len(lines) + 1), [len(line[1:]) for line in lines])
    cells = pd.DataFrame({"user": users, "item": items}, index=numbers)
    lengths = Counter(map(len, lines))
    dropped = Counter({EMPTY: lengths[0], "with no item": lengths[1]})
    return Table(cells, source, name, "line", dropped)
