"""A fingerprint of a class from a script or a notebook, which no worker can import.

A pickle of it would differ from process to process: it holds file names, line numbers and a
random id. So we hash what decides its behaviour: bytecode, constants and the globals it reads.
"""

import dis
import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from joblib.hashing import NumpyHasher

from recarena.errors import InputError

# Members of a class that Python or pydantic derives from the others.
_DERIVED = ("__dict__", "__weakref__", "__firstlineno__", "_abc_impl", "__signature__")


@dataclass(frozen=True)
class Description:
    fingerprint: str
    modules: set[str]  # that it takes code from


def describe(value: object) -> Description:
    hasher = _Hasher()
    try:
        return Description(hasher.hash(value), hasher.modules)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"{value!r} cannot be sent to a worker: {error}") from None


class _Hasher(NumpyHasher):  # type: ignore[misc]
    """joblib's hasher is a pickler that sorts sets and dicts. This one also opens up code."""

    dispatch_table = cloudpickle.Pickler.dispatch_table  # properties, class methods and the like

    def __init__(self) -> None:
        super().__init__("sha1")
        self.modules: set[str] = set()

    def reducer_override(self, value: object) -> Any:
        """`(str, (name,), parts)` is a recipe in which the parts may refer to the whole."""
        if isinstance(value, frozenset):
            return list, (sorted(value, key=repr),)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return str, (value.__name__,)
        if isinstance(value, CodeType):
            parts = value.co_code, value.co_exceptiontable, value.co_consts, value.co_names
            return str, (value.co_name,), (*parts, value.co_varnames)
        if value is str or not isinstance(value, type | FunctionType):
            return NotImplemented
        if value.__module__ == "builtins" or _is_importable(value):
            self.modules.add(value.__module__)
            return str, (f"{value.__module__}:{value.__qualname__}",)
        if isinstance(value, FunctionType):
            return str, (value.__qualname__,), self._function_parts(value)
        return str, (value.__qualname__,), (value.__bases__, _members(value))

    def _function_parts(self, function: FunctionType) -> tuple[object, ...]:
        instructions = list(_instructions(function.__code__))
        names = {step.argval for step in instructions if isinstance(step.argval, str)}
        read = {step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = {name: function.__globals__[name] for name in read & set(function.__globals__)}
        imported = {step.argval for step in instructions if step.opname == "IMPORT_NAME"}
        imported |= {value.__name__ for value in used.values() if isinstance(value, ModuleType)}
        for module in imported:
            self.modules |= {module, *(f"{module}.{name}" for name in names if name.isidentifier())}
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure, used


def _is_importable(value: type | FunctionType) -> bool:
    if value.__module__ == "__main__":
        return False
    try:
        return attrgetter(value.__qualname__)(sys.modules[value.__module__]) is value
    except (AttributeError, KeyError):
        return False


def _members(cls: type) -> dict[str, object]:
    members = {
        name: member
        for name, member in vars(cls).items()
        if name not in _DERIVED and not name.startswith("__pydantic")
    }
    return members | {"fields": getattr(cls, "model_fields", None)}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
