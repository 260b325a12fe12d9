"""Errors that reach the user as one message."""

import os
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

Place = tuple[int | str, ...]  # the keys and list positions that lead to a value of a suite
_MOST_OPTIONS = 15
_HARNESS = f"{Path(__file__).parent}{os.sep}"


class InputError(ValueError):
    """A mistake in a suite, a file or a command."""


class CannotRun(Exception):
    """Raised by a model that lacks memory or a package. The board skips it, with the message."""


class ContractError(Exception):
    """A plugin returned something that the harness cannot use."""


class Mistake(InputError):
    """A wrong value of a suite. The suite's file turns its place into a line number."""

    def __init__(self, problem: str, place: Place = (), stray_key: str | None = None) -> None:
        super().__init__(problem, place, stray_key)
        self.problem = problem
        self.place = place
        self.stray_key = stray_key  # an unknown key at that place, which has a line of its own

    def __str__(self) -> str:
        return self.problem

    def under(self, *place: int | str) -> "Mistake":
        return Mistake(self.problem, (*place, *self.place), self.stray_key)


@contextmanager
def at(*place: int | str) -> Iterator[None]:
    """Say where in the suite the block's input errors lie. Blocks may be nested."""
    try:
        yield
    except Mistake as mistake:
        raise mistake.under(*place) from None
    except InputError as error:
        raise Mistake(str(error), place) from None


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is unknown, and offer the nearest valid one."""
    by_lower_case = {option.lower(): option for option in known}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5):
        return f"unknown {kind} {name!r}; did you mean {by_lower_case[nearest[0]]!r}?"
    options = list(by_lower_case.values())
    if not options:
        return f"unknown {kind} {name!r}; there are none"
    if len(options) > _MOST_OPTIONS:
        options[_MOST_OPTIONS:] = ["..."]
    return f"unknown {kind} {name!r}; choose from {', '.join(options)}"


def refuse_unknown(kind: str, given: Iterable[object], known: Iterable[str]) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            raise Mistake(unknown(kind, name, known), stray_key=str(name))


def refuse_repeats(values: Sequence[object]) -> None:
    if len(set(values)) < len(values):
        raise Mistake(f"{max(values, key=values.count)!r} is listed twice")


@contextmanager
def blaming(plugin: str) -> Iterator[None]:
    """Run a plugin's code in this process. If it fails, say so in one message, with its line."""
    try:
        yield
    except InputError:
        raise
    except ContractError as error:
        raise InputError(f"{plugin} failed: {error}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        outside = [frame for frame in frames[1:] if not frame.filename.startswith(_HARNESS)]
        line = f" ({outside[0].filename}, line {outside[0].lineno})" if outside else ""
        raise InputError(f"{plugin} failed: {type(error).__name__}: {error}{line}") from error
