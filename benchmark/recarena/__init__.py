"""Fair, fast, tuned leaderboards for recommender models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recarena.api.specs import DatasetSpec, ModelSpec, RerankerSpec, Task, hookimpl
from recarena.errors import CannotRun, InputError

if TYPE_CHECKING:
    from recarena.api.arrays import Array, Ragged
    from recarena.api.features import Feature, Features
    from recarena.api.inputs import NEW_USER, Context, Queries, Train
    from recarena.api.model import Model, Reranker
    from recarena.reading.tables import Tables
    from recarena.runner.run import run

__all__ = [
    "NEW_USER",
    "Array",
    "CannotRun",
    "Context",
    "DatasetSpec",
    "Feature",
    "Features",
    "InputError",
    "Model",
    "ModelSpec",
    "Queries",
    "Ragged",
    "Reranker",
    "RerankerSpec",
    "Tables",
    "Task",
    "Train",
    "hookimpl",
    "run",
]

# Imported on first use, so that listing plugins needs neither NumPy nor pandas.
_MODULES = {
    "api.arrays": ("Array", "Ragged"),
    "api.features": ("Feature", "Features"),
    "api.inputs": ("NEW_USER", "Context", "Queries", "Train"),
    "api.model": ("Model", "Reranker"),
    "reading.tables": ("Tables",),
    "runner.run": ("run",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"recarena.{module}"), name)
    raise AttributeError(f"module 'recarena' has no attribute {name!r}")
