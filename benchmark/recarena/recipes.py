"""From a plugin's target and a suite's parameters to an object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ValidationError

from recarena.api.component import Component
from recarena.api.settings import first_mistake
from recarena.errors import ContractError, Mistake, refuse_unknown

Target = str | type  # "package.module:Class", or from Python the class itself


@dataclass(frozen=True)
class Recipe:
    """How to make a component. Nothing is imported until it is asked for."""

    target: Target
    params: Mapping[str, Any] = field(default_factory=dict)

    def load(self, base: type[Any] = Component) -> Any:
        """Import the class, which must extend `base`."""
        found = resolve_name(self.target) if isinstance(self.target, str) else self.target
        if not (isinstance(found, type) and issubclass(found, base)):
            raise ContractError(f"{self.target} is not a subclass of recarena.{base.__name__}")
        return found

    def make(self) -> Any:
        return self.load()(**self.params)


def validated_params(cls: type[Component], params: Mapping[str, Any]) -> BaseModel:
    """A class's parameters with their defaults. A `Mistake` is placed at the wrong one, if any."""
    refuse_unknown("parameter", params, cls.Params.model_fields)
    try:
        return cls.Params(**params)
    except ValidationError as error:
        mistake = first_mistake(error)
        raise Mistake(mistake.problem, mistake.place[:1]) from None


def params_as_json(params: BaseModel) -> dict[str, Any]:
    return params.model_dump(mode="json", fallback=repr)
