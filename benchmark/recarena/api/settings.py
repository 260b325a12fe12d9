"""Typed settings, and what is said when they are wrong."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from recarena.errors import unknown


def refuse_unknown(kind: str, given: Iterable[object], known: Iterable[str]) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            raise ValueError(unknown(kind, name, known))


class Settings(BaseModel):
    """A block of a suite."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )
    shorthand: ClassVar[str | None] = None  # the key that a bare value stands for

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return {cls.shorthand: given} if cls.shorthand and not isinstance(given, cls) else given
        refuse_unknown("key", given, cls.model_fields)
        return {key: value for key, value in given.items() if value is not None}


def explain(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    """The place of the first fault, and a sentence about it."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        return first["loc"], str(first["ctx"]["error"])
    if first["type"] == "missing":
        return first["loc"], "this key is required"
    if first["type"] == "literal_error":
        options = first["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return first["loc"], unknown("value", first["input"], options)
    expected = "expected `key: value` pairs" if first["type"] == "model_type" else first["msg"]
    expected = expected.replace("a valid tuple", "a list").replace("Tuple", "the list")
    return first["loc"], f"{expected[0].lower()}{expected[1:]} (got {str(first['input'])[:60]})"
