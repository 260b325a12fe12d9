"""The base of every class that a plugin extends."""

from abc import ABC
from typing import Any

from pydantic import BaseModel, ConfigDict


class Component(ABC):
    """Something with typed parameters.

    A subclass declares them as pydantic fields of a nested class `Params`, which extends its
    base's. A suite sets them, and the code reads them as `self.params`.
    """

    class Params(BaseModel):
        model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    params: Any

    def __init__(self, **params: Any) -> None:
        self.params = self.Params(**params)
