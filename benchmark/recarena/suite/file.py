"""Finding and reading a suite file. It is data: no tag can build an object, and its size is bounded."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

import recarena
from recarena.api.settings import explain
from recarena.errors import InputError, unknown
from recarena.suite.schema import Suite
from recarena.text import decode

MOST_BYTES = 256 * 1024
MOST_DEPTH = 20
MOST_VALUES = 100_000  # once aliases are expanded
Place = tuple[int | str, ...]


class _Loader(yaml.SafeLoader):
    """Plain values as YAML 1.2 reads them: `1e-3` is a number, while `no`, `007` and dates are text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?((\.[0-9]+|[0-9]+\.[0-9]*)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None
    )


@dataclass(frozen=True)
class SuiteFile:
    """A suite's content, and where each part of it was written."""

    content: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None
    root: yaml.Node | None = None

    def suite(self, **changes: Any) -> Suite:
        named = {"name": self.path.stem} if self.path else {}
        folder = self.path.parent if self.path else ""
        try:
            return Suite.model_validate(
                {**named, **self.content, **changes}, context={"folder": folder}
            )
        except ValidationError as error:
            raise self.error(*explain(error)) from None

    def error(self, place: Place, problem: str) -> InputError:
        stray = re.match(r"unknown (?:key|parameter) '(.*?)'", problem)
        line = self._line((*place, stray[1]) if stray else place)
        path = "".join(
            f"[{step}]" if isinstance(step, int) else f".{step}" for step in place
        ).lstrip(".")
        where = ", ".join(str(part) for part in (self.path, line and f"line {line}", path) if part)
        return InputError(f"{where}: {problem}" if where else problem)

    def _line(self, place: Place) -> int | None:
        node, line = self.root, None
        for step in place:
            if isinstance(node, yaml.MappingNode):
                mark, node = next(
                    ((key, value) for key, value in node.value if key.value == step), (None, None)
                )
            elif (
                isinstance(node, yaml.SequenceNode)
                and isinstance(step, int)
                and step < len(node.value)
            ):
                mark = node = node.value[step]
            else:
                break
            line = mark.start_mark.line + 1 if mark else line
        return line


def shipped() -> dict[str, Path]:
    package = Path(recarena.__file__).parent
    in_wheel, in_checkout = package.parent / "recarena_suites", package.parents[1] / "suites"
    return {
        path.stem: path
        for path in sorted(
            (in_checkout if package.parent.name == "benchmark" else in_wheel).rglob("*.yaml")
        )
    }


def locate(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    suites = shipped()
    if set(path.parent.parts) <= {"suites", "papers"} and path.stem in suites:
        return suites[path.stem]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: no such suite file")
    raise InputError(unknown("suite", str(name), suites))


def read_suite(name: str | Path) -> SuiteFile:
    path = locate(name)
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is past the limit of {MOST_BYTES // 1024} KB for a suite file")
    text = decode(path.read_bytes())
    try:
        _check_size(text)
        root = yaml.compose(text, _Loader)
        _check_keys(root)
        content = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; indent with spaces, not tabs" if "\\t" in str(error.problem) else ""
        raise InputError(f"{path}{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a suite: it needs at least `dataset:` and `models:`")
    return SuiteFile(content, path, root)


def _check_size(text: str) -> None:
    """Walk the parser's events, which takes no recursion and expands nothing."""
    count, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            is_loop = any(anchor == event.anchor for anchor, _ in opened)
            count += MOST_VALUES if is_loop else sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        count += 1
        if len(opened) > MOST_DEPTH:
            raise ValueError(f"it is nested past the limit of {MOST_DEPTH} levels")
        if count > MOST_VALUES:
            raise ValueError(
                f"with its aliases expanded it is past the limit of {MOST_VALUES:,} values"
            )


def _check_keys(node: yaml.Node | None, depth: int = 0) -> None:
    if depth > MOST_DEPTH:
        raise ValueError(f"its aliases nest past the limit of {MOST_DEPTH} levels")
    children = node.value if isinstance(node, yaml.SequenceNode) else []
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        children = [value for _, value in node.value]
    for child in children:
        _check_keys(child, depth + 1)
