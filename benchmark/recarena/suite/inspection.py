"""Checking a suite's parameters against a model's class. That imports it, so a worker does it."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from recarena.api.component import Component
from recarena.api.model import Model, Reranker
from recarena.errors import Mistake, at
from recarena.recipes import Recipe, params_as_json, validated_params
from recarena.tuning.space import SPACE, Dimension, Range, Space, as_data


class Inspection(BaseModel):
    """What only a model's class can tell."""

    params: dict[str, Any] = {}  # all of them, with their defaults
    search: dict[str, Any] = {}  # the suite's space, or else the model's own
    portfolio: list[dict[str, Any]] = []  # of the model's own space


def inspection_task(
    model: Recipe, search: Space | None, rerankers: Mapping[str, Recipe], _report: object
) -> Inspection | Mistake:
    """`inspect`, for a worker. A mistake is the suite's and not the model's, so it is returned."""
    try:
        return inspect(model, search, rerankers)
    except Mistake as mistake:
        return mistake


def inspect(model: Recipe, search: Space | None, rerankers: Mapping[str, Recipe]) -> Inspection:
    """Raises a `Mistake`, placed within the model's entry, if the suite does not fit the class."""
    cls = model.load(Model)
    with at("params"):
        params = validated_params(cls, model.params)
    portfolio = []
    if search is None:
        own_space = SPACE.validate_python(cls.search)
        search = {name: values for name, values in own_space.items() if name not in model.params}
        for settings in cls.portfolio:
            portfolio.append({name: settings[name] for name in search if name in settings})
    with at("search"):
        search = {
            name: _checked(cls, model.params, name, values) for name, values in search.items()
        }
    for number, reranker in enumerate(rerankers.values()):
        try:
            reranker_class = reranker.load(Reranker)
        except Exception:  # its job will fail its own row
            continue
        with at("rerank", number, "params"):
            validated_params(reranker_class, reranker.params)
    return Inspection(params=params_as_json(params), search=as_data(search), portfolio=portfolio)


def _checked(
    cls: type[Component], params: Mapping[str, Any], name: str, dimension: Dimension
) -> Dimension:
    """The dimension, with a range's ends in the parameter's own type."""
    if not isinstance(dimension, Range):
        for value in dimension:
            _typed(cls, params, name, value)
        return dimension
    low = _typed(cls, params, name, dimension.low)
    high = _typed(cls, params, name, dimension.high)
    if not (isinstance(low, int | float) and isinstance(high, int | float)):
        raise Mistake("this parameter is not a number; list its values", (name,))
    return dimension.model_copy(update={"low": low, "high": high})


def _typed(cls: type[Component], params: Mapping[str, Any], name: str, value: Any) -> Any:
    try:
        return getattr(validated_params(cls, {**params, name: value}), name)
    except Mistake as mistake:
        if mistake.place or mistake.stray_key:
            raise
        return value  # it clashes with another parameter, which the search may change too
