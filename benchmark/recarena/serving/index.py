"""Which cached files a finished run can recommend from."""

from typing import Any

from pydantic import BaseModel

from recarena.api.specs import TaskName

SERVING = "serving"  # its key in the cache


class Served(BaseModel):
    key: str  # of the first seed's pickle
    model: str
    new_users: tuple[str, ...]
    rerankers: dict[str, tuple[str, dict[str, Any]]]  # the target and the parameters


class Serving(BaseModel):
    task: TaskName
    liked: float
    exclude_seen: bool
    dataset: str  # its key
    stage: str  # the key of the stage whose known rows the models learned from
    models: dict[str, Served]  # by label
