"""Search spaces, as suites and models write them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, PositiveFloat, TypeAdapter, model_validator

from recarena.api.settings import Settings


class Range(Settings):
    low: int | float
    high: int | float
    log: bool = False
    step: PositiveFloat | None = None
    points: Annotated[int, Field(ge=2, le=1000)] = 3  # for a grid, where there is no step

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.low > self.high:
            raise ValueError("`low` is above `high`")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("a `log` range needs a `low` above 0, and no `step`")
        return self

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)


Dimension = Range | list[Any]  # the values that one parameter may take


def _dimension(given: Any) -> Dimension:
    if isinstance(given, Range | Mapping):
        return Range.model_validate(given)
    if not isinstance(given, list | tuple) or not given:
        raise ValueError("expected a list of values, or {low: ..., high: ...}")
    return list(given)


Space = dict[str, Annotated[Any, PlainValidator(_dimension)]]
SPACE: TypeAdapter[Space] = TypeAdapter(Space)


def as_data(space: Space) -> dict[str, Any]:
    """The space as a suite would write it."""
    return {
        name: values.model_dump(exclude_defaults=True) if isinstance(values, Range) else values
        for name, values in space.items()
    }
