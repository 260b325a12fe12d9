"""A cache for what groups of users yield. There may be as many groups as users."""

import hashlib
from collections.abc import Callable
from typing import Generic, TypeVar

from recarena import Array

Value = TypeVar("Value")
_BUDGET = 2**27  # bytes


class GroupCache(Generic[Value]):
    """Keeps the values of the most recently used groups, each of about `value_bytes`."""

    def __init__(self, value_bytes: int) -> None:
        self.capacity = max(1, _BUDGET // value_bytes)
        self._values: dict[bytes, Value] = {}  # the least recently used first

    def get(self, users: Array, make: Callable[[], Value]) -> Value:
        """The value kept for the group `users`, or else a new one from `make`."""
        key = hashlib.sha256(users.tobytes()).digest()
        value = self._values.pop(key) if key in self._values else make()
        self._values[key] = value
        if len(self._values) > self.capacity:
            oldest = next(iter(self._values))
            del self._values[oldest]
        return value
