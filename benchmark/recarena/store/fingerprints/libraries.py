"""Fingerprints of installed libraries, from the checksums that their installer recorded."""

import base64
import csv
import hashlib
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from recarena.store.fingerprints.digest import digest


@dataclass(frozen=True, order=True)
class Library:
    name: str
    version: str
    fingerprint: str


class Libraries:
    def __init__(self) -> None:
        self._found: dict[str, list[Library]] = {}
        self._distributions = _distributions(
            tuple((path, _modified(path, ".")) for path in sys.path if path)
        )

    def providing(self, package: str) -> list[Library]:
        """The libraries that installed a top-level package. Loose or editable code has none."""
        if package not in self._found:
            distributions = map(metadata.distribution, set(self._distributions.get(package, ())))
            self._found[package] = [
                _library(distribution, package)
                for distribution in distributions
                if _has_installed(distribution, package)
            ]
        return self._found[package]


@cache
def _distributions(_search_path: tuple[tuple[str, int], ...]) -> Mapping[str, list[str]]:
    """By top-level package. It is slow, and changes only when a folder of the search path does."""
    return metadata.packages_distributions()


def _has_installed(distribution: metadata.Distribution, package: str) -> bool:
    """Whether `import package` finds the very files that the installer put in place."""
    spec = find_spec(package)
    if spec is None or distribution.read_text("RECORD") is None:
        return False
    places = list(spec.submodule_search_locations or [str(spec.origin)])
    root = Path(str(distribution.locate_file("")))
    return all(Path(place).parent.resolve() == root.resolve() for place in places)


def _library(distribution: metadata.Distribution, package: str) -> Library:
    """The fingerprint changes with any source file, though the version may stay the same."""
    root = str(distribution.locate_file(""))
    record = [
        row for row in csv.reader((distribution.read_text("RECORD") or "").splitlines()) if row
    ]
    installed_at = min(
        (_modified(root, row[0]) for row in record if row[0].endswith("-info/RECORD")), default=0
    )
    checksums = {}
    for name, checksum, *_ in record:
        if name.endswith(".py") and name.startswith(package):
            is_edited = _modified(root, name) > installed_at
            checksums[name] = _as_recorded(Path(root, name)) if is_edited else checksum
    version = distribution.version
    return Library(distribution.name.lower(), version, digest(version, checksums))


def _modified(root: str, name: str) -> int:
    try:
        return os.stat(f"{root}/{name}").st_mtime_ns  # noqa: PTH116  # pathlib is 3 times slower
    except OSError:
        return 0


def _as_recorded(path: Path) -> str:
    """A file's checksum, as a RECORD file spells it."""
    checksum = hashlib.sha256(path.read_bytes()).digest()
    return "sha256=" + base64.urlsafe_b64encode(checksum).decode().rstrip("=")
