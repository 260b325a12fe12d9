"""What a plugin registers: plain data, so that listing it imports no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pluggy

Task = Literal["ranking", "rating", "cold_start"]
Need = Literal["ratings", "times", "user_features", "genres"]

hookspec = pluggy.HookspecMarker("recarena")
hookimpl = pluggy.HookimplMarker("recarena")


@dataclass(frozen=True)
class ModelSpec:
    name: str
    target: str  # "package.module:Class"
    tasks: tuple[Task, ...] = ("ranking",)
    summary: str = ""
    needs: tuple[Need, ...] = ()
    new_users: tuple[
        Literal["history", "profile"], ...
    ] = ()  # what lets it serve a user it never saw
    learns: bool = (
        True  # False for a yardstick such as `random`, which `bench plugin check` then lets pass
    )
    uses_features: bool = True  # False lets its results join a board that had other feature files


@dataclass(frozen=True)
class RerankerSpec:
    name: str
    target: str
    summary: str = ""


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    file: str  # the ratings file inside the dataset's folder
    summary: str = ""
    url: str | None = None  # that file, or a zip that holds the folder
    url_md5: str | None = None
    file_md5: str | None = None
    layout: Literal["table", "sequences"] = "table"
    target: str | None = (
        None  # "package.module:function", from the folder to `Tables`, for other layouts
    )
    bundled: str | None = None  # "package/path/to/file": a copy that an installed package carries


@hookspec
def recarena_models() -> Sequence[ModelSpec]:
    """The models that this plugin offers."""
    return ()


@hookspec
def recarena_rerankers() -> Sequence[RerankerSpec]:
    """The re-rankers that this plugin offers."""
    return ()


@hookspec
def recarena_datasets() -> Sequence[DatasetSpec]:
    """The datasets that this plugin offers."""
    return ()
