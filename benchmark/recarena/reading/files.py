"""From paths to bytes and text: patterns, compression, and members of archives."""

import glob
import zipfile
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path, PurePath
from typing import IO

from fsspec.compression import compr
from fsspec.utils import infer_compression

from recarena.errors import InputError
from recarena.text import decode_naming_encoding, reading_order


@dataclass(frozen=True)
class Content:
    """A file, unpacked."""

    data: bytes
    suffix: str  # of the unpacked file
    sheet: str | None = None  # as in `shop.xlsx#orders`


def matching(path: Path) -> list[Path]:
    """The files that a pattern such as `part-*.csv` stands for, with part 9 before part 10."""
    if path.exists() or not set("*?[") & set(str(path)):
        return [path]
    # The suite's own folder may have brackets in its name.
    folder = next(parent for parent in path.parents if parent.is_dir())
    pattern = str(path.relative_to(folder))
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207, skips hidden files
    if not names:
        raise InputError(f"{path}: no file matches")
    return [folder / names[position] for position in reading_order(names)]


def unpacked(file: Traversable) -> Content:
    member = None
    if isinstance(file, Path) and not file.exists() and "#" in file.name[1:]:
        name, member = file.name.rsplit("#", 1)
        file = file.with_name(name)
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    compression = infer_compression(file.name)
    name = PurePath(file.name).stem if compression else file.name
    with file.open("rb") as raw:
        try:
            if compression == "zip":
                return _from_zip(raw, member, file)
            data = bytes(compr[compression](raw, mode="rb").read())
        except InputError:
            raise
        except Exception as error:  # each codec has its own
            raise InputError(f"{file} cannot be unpacked: {error}") from None
    return Content(data, PurePath(name).suffix.lower(), member)


def _from_zip(raw: IO[bytes], member: str | None, file: Traversable) -> Content:
    with zipfile.ZipFile(raw) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not PurePath(name).name.startswith(".")]
        chosen = [name for name in names if member in (None, PurePath(name).name)]
        if len(chosen) != 1:
            raise InputError(f"{file} holds {names}; choose one by its name: `{file.name}#NAME`")
        return Content(archive.read(chosen[0]), PurePath(chosen[0]).suffix.lower())


def as_text(content: Content, file: Traversable, encoding: str | None) -> tuple[str, str]:
    """The text, with one kind of line break; and the file's name for the board."""
    try:
        text, used = decode_naming_encoding(content.data, encoding)
    except UnicodeDecodeError as error:
        before = content.data[: error.start].decode(encoding or "utf-8", "replace")
        line = _with_newlines(before).count("\n") + 1
        raise InputError(f"{file}, line {line} is not {encoding}: {error.reason}") from None
    is_plain = encoding or used in ("utf-8", "ascii")
    return _with_newlines(text), file.name if is_plain else f"{file.name} (as {used})"


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this counts lines as an editor does."""
    return text.removesuffix("\n").split("\n")
