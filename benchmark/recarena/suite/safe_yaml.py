"""Reading YAML as data: no tag can build an object, and its size is bounded."""

import re
from pathlib import Path
from typing import Any

import yaml

from recarena.errors import InputError
from recarena.text import decode

MOST_BYTES = 256 * 1024
MOST_DEPTH = 20
MOST_VALUES = 100_000  # once aliases are expanded

# Unlike in YAML 1.1, `1e-3` is a number. `no`, `007` and dates are text, since they may be ids.
_PLAIN_VALUES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?((\.[0-9]+|[0-9]+\.[0-9]*)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"^(?:{pattern})$"))
            for tag, pattern in _PLAIN_VALUES.items()
        ]
    }


def read_yaml(path: Path) -> tuple[Any, yaml.Node | None]:
    """The file's values, and its tree of nodes, which know their lines."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is past the limit of {MOST_BYTES // 1024} KB for a suite file")
    text = decode(path.read_bytes())
    try:
        _check_size(text)
        root = yaml.compose(text, _Loader)
        _check_keys(root)
        return yaml.load(text, _Loader), root
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = f", line {mark.line + 1}" if mark else ""
        is_at_tab = mark is not None and text[mark.index : mark.index + 1] == "\t"
        hint = "; indent with spaces, not tabs" if is_at_tab else ""
        raise InputError(f"{path}{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None


def _check_size(text: str) -> None:
    """Walk the parser's events, which takes no recursion and expands nothing."""
    n_values = 0
    size_of_anchor: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []  # each collection's anchor, and the count before it
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            holds_itself = any(anchor == event.anchor for anchor, _ in opened)
            n_values += MOST_VALUES if holds_itself else size_of_anchor.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, n_values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, n_before = opened.pop()
            size_of_anchor[anchor] = n_values - n_before
        n_values += 1
        if len(opened) > MOST_DEPTH:
            raise ValueError(f"it is nested past the limit of {MOST_DEPTH} levels")
        if n_values > MOST_VALUES:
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
