"""A suite's `dataset` block."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from recarena.api.features import Kind
from recarena.api.settings import Settings
from recarena.data.repeats import Repeats


def _source(given: Any, info: ValidationInfo) -> Path | pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | Path):
        raise ValueError("expected the path of a file")
    return Path((info.context or {}).get("folder", "")) / Path(given).expanduser()


Source = Annotated[Path | pd.DataFrame, PlainValidator(_source)]
Position = Annotated[int, Field(ge=0, strict=True)]


class Columns(Settings):
    """Names, or positions counted from 0. Usual names need no entry."""

    user: Position | str | None = None
    item: Position | str | None = None
    rating: Position | str | None = None
    time: Position | str | None = None
    event: Position | str | None = None
    session: Position | str | None = None


class DataSettings(Settings):
    name: str | None = None
    path: Source | None = None
    train: Source | None = None
    valid: Source | None = None
    test: Source | None = None
    negatives: Source | None = None
    users: Source | None = None
    items: Source | None = None
    columns: Columns = Columns()
    types: dict[str, Kind | Literal["ignore"]] = {}
    layout: Literal["table", "sequences"] = "table"
    time_format: str | None = None
    ordered: bool | None = None  # whether row order stands for time, where there are no times
    encoding: str | None = None
    repeats: Repeats | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_or_path(cls, given: Any) -> Any:
        if isinstance(given, str) and not {".", "/"} & set(given):
            return {"name": given}
        return {"path": given} if isinstance(given, str | Path | pd.DataFrame) else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.name, self.path, self.train)) != 1:
            raise ValueError("give one of `name`, `path`, or `train` with `test`")
        if (self.train is None) != (self.test is None) or (
            self.train is None and self.valid is not None
        ):
            raise ValueError("a ready-made split needs both `train` and `test`")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(str(error)) from None
        return self
