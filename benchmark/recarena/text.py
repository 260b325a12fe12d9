"""Users' text, on its way in and out."""

import re
from collections.abc import Sequence

# A spreadsheet runs a cell that starts with one of these, unless it is a plain number.
_FORMULA = re.compile(r"'*(?![+-]?\d+(\.\d+)?$)[=+\-@\t\r]")


def decode(content: bytes, encoding: str | None = None) -> str:
    text, _ = decode_naming_encoding(content, encoding)
    return text


def decode_naming_encoding(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Bytes as text, and the encoding that was used.

    A given encoding is strict. With none, it is a byte-order mark's, UTF-8 or Windows-1252.
    """
    if encoding:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    if not content:
        return "", "utf-8"

    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def guard_cell(text: str) -> str:
    """Keep a CSV cell from being run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def reading_order(ids: Sequence[str]) -> list[int]:
    """The positions that sort ids as a person would, with 9 before 10."""
    return sorted(range(len(ids)), key=lambda position: (len(ids[position]), ids[position]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted_with(count: int, noun: str, singular: str, plural: str) -> str:
    """A count and the verb that agrees with it: "1 user has", "2 users have"."""
    return f"{counted(count, noun)} {singular if count == 1 else plural}"


def listing(words: Sequence[str]) -> str:
    """Words as in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def duration(seconds: float) -> str:
    if seconds >= 600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2f} s"
