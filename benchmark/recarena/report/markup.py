"""Users' text and grids in Markdown, LaTeX and plain text."""

import re
import unicodedata

from tabulate import tabulate

from recarena.report.grids import Cell, Grid

# An underscore between two letters starts no emphasis, and stays readable in the source.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]")
_LATEX = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def markdown(text: str) -> str:
    if re.fullmatch(r"[-+#]|[-+][\d.]+", text):
        return text
    escaped = _MARKDOWN.sub(lambda found: "\\" + found[0], _one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_with_code(text: str) -> str:
    """For our own sentences, which set settings in backticks."""
    return re.sub(r"\\`([\w :.,]+?)\\`", r"`\1`", markdown(text))


def latex(text: str) -> str:
    """pdfLaTeX sets only Latin letters; any other character is written as its code point."""

    def letter(character: str) -> str:
        is_latin = ord(character) < 128 or "\xc0" <= character <= "\xff"
        return _LATEX.get(character) or (
            character if is_latin else f"{{[}}U+{ord(character):04X}{{]}}"
        )

    return "".join(map(letter, unicodedata.normalize("NFC", _one_line(text))))


def _table(grid: Grid, header: list[str], rows: list[list[str]], style: str) -> str:
    alignment = (
        ["right" if is_numeric else "left" for is_numeric in grid.is_numeric] if rows else None
    )
    return tabulate(rows, header, style, disable_numparse=True, colalign=alignment)


def _with_margin(text: str, cell: Cell) -> str:
    return f"{text} ±{cell.margin}" if cell.margin else text


def markdown_table(grid: Grid) -> str:
    rows = [
        [_with_margin(f"**{c.text}**" if c.is_strong else markdown(c.text), c) for c in row]
        for row in grid.rows
    ]
    table = _table(grid, [markdown(name) for name in grid.header], rows, "pipe")
    is_wide = len(table.partition("\n")[0]) > 160  # padding no longer helps a reader of the source
    return re.sub(r"-{4,}(?=:?\|)", "---", re.sub(r" {2,}", " ", table)) if is_wide else table


def plain_table(grid: Grid) -> str:
    return _table(
        grid,
        grid.header,
        [[_with_margin(_one_line(c.text), c) for c in row] for row in grid.rows],
        "simple",
    )


def latex_cell(cell: Cell) -> str:
    text = rf"\textbf{{{cell.text}}}" if cell.is_strong else latex(cell.text)
    return rf"{text}\,{{\scriptsize$\pm${cell.margin}}}" if cell.margin else text
