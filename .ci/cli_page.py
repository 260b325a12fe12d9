"""Prints docs/cli.md, from the help of each command. `make cli-page` writes it."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command
from typer.testing import CliRunner

from recarena.cli import app

HEADING = """\
<!-- Written by `make cli-page`. To change it, change the help in recarena/cli. -->
# Commands

This page holds the help of each `bench` command. [Running](running.md) and [Boards](boards.md)
explain how they work together. For example:

```console
$ bench run ml100k_quick --only pop,ease --trials 2
$ bench recommend results/ml100k_quick --model ease --user 196
$ bench report results/ml100k_quick --out results/published/quick
```
"""


def command_lines(command: Any, words: list[str]) -> Iterator[list[str]]:
    """The words that name a command, and those of each command under it."""
    yield words
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_lines(subcommand, [*words, name])


def page() -> str:
    sections = [HEADING]
    for words in command_lines(get_command(app), []):
        result = CliRunner().invoke(app, [*words, "--help"], prog_name="bench", terminal_width=100)
        sections.append(f"## {' '.join(['bench', *words])}\n\n```text\n{result.output}```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
