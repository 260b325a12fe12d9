"""Typed settings, and what is said when they are wrong."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from recarena.errors import Mistake, refuse_unknown, unknown


class Settings(BaseModel):
    """A block of a suite. A key with no value counts as left out."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )
    shorthand: ClassVar[str | None] = None  # the key that a bare value stands for

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            refuse_unknown("key", given, cls.model_fields)
            return {key: value for key, value in given.items() if value is not None}
        if cls.shorthand and not isinstance(given, cls):
            return {cls.shorthand: given}
        return given


def first_mistake(error: ValidationError) -> Mistake:
    """The first of pydantic's findings, in the words of a suite."""
    first = error.errors()[0]
    place = first["loc"]
    match first["type"]:
        case "value_error":
            cause = first["ctx"]["error"]
            return cause.under(*place) if isinstance(cause, Mistake) else Mistake(str(cause), place)
        case "missing":
            return Mistake("this key is required", place)
        case "literal_error":
            options = first["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return Mistake(unknown("value", first["input"], options), place)
        case "too_short" if first["ctx"]["min_length"] == 1:
            return Mistake("the list is empty", place)
        case "model_type":
            expected = "expected `key: value` pairs"
        case _:
            expected = first["msg"].replace("a valid tuple", "a list").replace("Tuple", "the list")
    got = str(first["input"])[:60]
    return Mistake(f"{expected[0].lower()}{expected[1:]} (got {got})", place)
