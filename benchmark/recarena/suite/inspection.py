"""Checking a suite's parameters against a model's class. It imports the model, so it runs in a worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ValidationError

from recarena.api.model import Component, Model, Reranker
from recarena.api.settings import explain
from recarena.errors import ContractError, unknown
from recarena.tuning.space import SPACE, Range, Space, as_data


@dataclass(frozen=True)
class Recipe:
    """How to make a model or a re-ranker."""

    target: str | type
    params: Mapping[str, Any]

    def load(self, base: type[Component] = Component) -> Any:
        found = resolve_name(self.target) if isinstance(self.target, str) else self.target
        if not (isinstance(found, type) and issubclass(found, base)):
            raise ContractError(f"{self.target} is not a subclass of recarena.{base.__name__}")
        return found

    def make(self) -> Any:
        return self.load()(**self.params)


class Inspection(BaseModel):
    params: dict[str, Any] = {}  # all of them, with their defaults
    search: dict[str, Any] = {}
    mistake: tuple[tuple[int | str, ...], str] | None = (
        None  # in the suite: its place in the entry, and what
    )


class _Mistake(Exception):
    pass


def inspect(model: Recipe, search: Space | None, rerankers: Mapping[str, Recipe]) -> Inspection:
    cls = model.load(Model)
    try:
        params = _validated(cls, model.params, ("params",))
        if search is None:
            search = {
                name: d
                for name, d in SPACE.validate_python(cls.search).items()
                if name not in model.params
            }
        search = {
            name: _checked(cls, model.params, name, dimension) for name, dimension in search.items()
        }
        for number, reranker in enumerate(rerankers.values()):
            try:
                reranker_class = reranker.load(Reranker)
            except Exception:  # its job will fail its own row
                continue
            _validated(reranker_class, reranker.params, ("rerank", number, "params"))
    except _Mistake as mistake:
        return Inspection(mistake=(mistake.args[0], mistake.args[1]))
    return Inspection(params=params.model_dump(mode="json", fallback=repr), search=as_data(search))


def _validated(
    cls: type[Component], params: Mapping[str, Any], place: tuple[int | str, ...]
) -> BaseModel:
    for name in params:
        if name not in cls.Params.model_fields:
            raise _Mistake(place, unknown("parameter", name, cls.Params.model_fields))
    try:
        return cls.Params(**params)
    except ValidationError as error:
        inner, problem = explain(error)
        raise _Mistake((*place, *inner[:1]), problem) from None


def _checked(
    cls: type[Component], params: Mapping[str, Any], name: str, dimension: Range | list[Any]
) -> Any:
    """The dimension, with a range's ends in the parameter's own type."""
    values = []
    for value in [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension:
        try:
            values.append(getattr(_validated(cls, {**params, name: value}, ("search",)), name))
        except _Mistake as mistake:
            if name not in cls.Params.model_fields or len(mistake.args[0]) > 1:
                raise
            values.append(
                value
            )  # it clashes with another parameter, which the search may change too
    if not isinstance(dimension, Range):
        return dimension
    if not all(isinstance(value, int | float) for value in values):
        raise _Mistake(("search", name), "this parameter is not a number; list its values")
    return dimension.model_copy(update={"low": values[0], "high": values[1]})
