"""The cache of a results folder: `store/KEY.KIND`, where the key fingerprints all the inputs.

Each file ends in a seal: our mark and a checksum. A file with a broken seal is a cache miss, and
a file without our mark is never collected.
"""

import hashlib
import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from recarena import files
from recarena.store import mapped

Kind = Literal["meta", "model", "lists", "table", "arrays"]
Meta = TypeVar("Meta", bound=BaseModel)
_MARK = b"RecArena cache"
_SEAL_SIZE = len(_MARK) + hashlib.sha256().digest_size


class Cache:
    def __init__(self, out: Path) -> None:
        self.folder = out / "store"

    def _path(self, key: str, kind: Kind) -> Path:
        return self.folder / f"{key}.{kind}"

    def has(self, key: str, kind: Kind) -> bool:
        """Whether the file is there, and whole."""
        path = self._path(key, kind)
        if not _has_mark(path):
            return False
        with path.open("rb") as file:
            file.seek(-_SEAL_SIZE, os.SEEK_END)
            return file.read() == _seal_of_file(path, path.stat().st_size - _SEAL_SIZE)

    def read(self, key: str, kind: Kind) -> bytes | None:
        """None if the file is missing or damaged."""
        path = self._path(key, kind)
        if not _has_mark(path):
            return None
        with path.open("rb") as file:
            content = file.read(path.stat().st_size - _SEAL_SIZE)
            return content if file.read() == _seal_of(content) else None

    def write(self, key: str, kind: Kind, content: bytes) -> None:
        files.write(self._path(key, kind), content + _seal_of(content))

    def remove(self, key: str, kind: Kind) -> None:
        self._path(key, kind).unlink(missing_ok=True)

    def read_meta(self, key: str, schema: type[Meta]) -> Meta | None:
        try:
            return schema.model_validate_json(self.read(key, "meta") or b"")
        except ValidationError:
            return None

    def write_meta(self, key: str, meta: BaseModel) -> None:
        self.write(key, "meta", meta.model_dump_json().encode())

    def share(self, values: Mapping[str, object]) -> None:
        """Write objects whose arrays the workers will map into memory, and so share."""
        for key, value in values.items():
            if self.has(key, "arrays"):
                continue
            with files.replacing(self._path(key, "arrays")) as scratch:
                mapped.dump(value, scratch)
                seal = _seal_of_file(scratch, scratch.stat().st_size)
                with scratch.open("ab") as file:
                    file.write(seal)

    def shared(self, key: str) -> Any:
        """An object from `share`. The caller has made sure that the cache `has` it."""
        return mapped.load(self._path(key, "arrays"))

    def collect(self, keep: Container[str], kind: Kind | None = None) -> None:
        """Remove our files, of one kind or of all, whose keys are not in `keep`."""
        for path in self.folder.glob(f"{'[0-9a-f]' * 20}.{kind or '*'}"):
            if path.stem not in keep and _has_mark(path):
                path.unlink()


def _has_mark(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size <= _SEAL_SIZE:
        return False
    with path.open("rb") as file:
        file.seek(-_SEAL_SIZE, os.SEEK_END)
        return file.read(len(_MARK)) == _MARK


def _seal_of(content: bytes) -> bytes:
    return _MARK + hashlib.sha256(content).digest()


def _seal_of_file(path: Path, size: int) -> bytes:
    """The seal of a file's first `size` bytes. It reads in blocks, since a file may hold GBs."""
    state = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(size - file.tell(), 2**20)):
            state.update(block)
    return _MARK + state.digest()
