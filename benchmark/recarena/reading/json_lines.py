"""JSON with an object on each line, or with one list of objects."""

import json
from collections import Counter
from typing import Any

import pandas as pd

from recarena.errors import InputError
from recarena.reading.files import lines_of
from recarena.reading.tables import EMPTY, Table

_BATCH = 100_000  # lines; as Python objects they take far more room than in a table
# Numbers stay as typed, so that a long id loses no digits and `7` is `"7"`.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def parse(text: str) -> Table:
    if text.lstrip().startswith("["):
        records = _decoded(text, 1)
        return Table(_frame(dict(enumerate(records, 1)), "record"), unit="record")
    lines = lines_of(text)
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    frames = []
    for start in range(0, len(numbers), _BATCH):
        batch = numbers[start : start + _BATCH]
        frames.append(_frame({n: _decoded(lines[n - 1], n) for n in batch}, "line"))
    dropped = Counter({EMPTY: len(lines) - len(numbers)})
    return Table(pd.concat(frames), unit="line", dropped=dropped)


def _decoded(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"line {line} is not JSON: {error.msg}") from None


def _frame(records: dict[int, Any], unit: str) -> pd.DataFrame:
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{unit} {number} is not an object, such as {{"user": 1, "item": 2}}')
    return pd.DataFrame(list(records.values()), index=list(records))
