"""A suite's `dataset` block."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import pandas as pd
from pydantic import PlainValidator, ValidationInfo, model_validator

from recarena.api.features import Kind
from recarena.api.settings import Settings
from recarena.data.repeats import Repeats


def _source(given: Any, info: ValidationInfo) -> Path | pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | Path):
        raise ValueError("expected the path of a file")
    return Path((info.context or {}).get("folder", "")) / Path(given).expanduser()


def _source_in_parts(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, list | tuple) and given:
        return tuple(_source(part, info) for part in given)
    return _source(given, info)


def _column(given: Any) -> int | str | None:
    is_position = type(given) is int and given >= 0
    if is_position or isinstance(given, str) or given is False or given is None:
        return cast(int | str | None, given)
    raise ValueError("expected a column's name, its position from 0, or false")


Source = Annotated[Path | pd.DataFrame, PlainValidator(_source)]
SourceInParts = Annotated[
    Path | pd.DataFrame | tuple[Path | pd.DataFrame, ...], PlainValidator(_source_in_parts)
]
Column = Annotated[int | str | None, PlainValidator(_column)]


class Columns(Settings):
    """Names, or positions counted from 0. Usual names need no entry; False switches a role off."""

    user: Column = None
    item: Column = None
    rating: Column = None
    time: Column = None
    event: Column = None
    session: Column = None
    history: Column = None


class DataSettings(Settings):
    name: str | None = None
    path: SourceInParts | None = None
    train: SourceInParts | None = None
    valid: SourceInParts | None = None
    test: SourceInParts | None = None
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
    # Ids that stand for nobody or nothing. An empty list says that every id is real.
    skip_users: tuple[str, ...] | None = None
    skip_items: tuple[str, ...] | None = None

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
            "a".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(str(error)) from None
        return self
