"""Finding a named dataset on disk, or downloading it."""

import hashlib
import os
import zipfile
from importlib.resources.abc import Traversable
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from recarena.api.specs import DatasetSpec
from recarena.errors import InputError

TIMEOUT = 30  # seconds of silence from the server


def data_folder() -> Path:
    return Path(
        os.environ.get("BENCH_DATA") or platformdirs.user_cache_path("recarena")
    ).expanduser()


def find(spec: DatasetSpec) -> tuple[Traversable, str] | None:
    """The dataset's folder and the name of its ratings file, if a copy is at hand."""
    folder = data_folder() / spec.name
    if (folder / spec.file).is_file():
        return folder, spec.file
    if (archive := data_folder() / f"{spec.name}.zip").is_file():
        return _inside(archive, spec), spec.file
    if spec.bundled:
        package, _, inner = spec.bundled.partition("/")
        if (found := find_spec(package)) and found.origin:
            file = Path(found.origin).parent / inner
            return file.parent, file.name
    return None


def fetch(spec: DatasetSpec) -> tuple[Traversable, str]:
    if not find(spec):
        _download(spec)
    if found := find(spec):
        return found
    raise InputError(f"{spec.name} is not in {data_folder()}")


def is_altered(spec: DatasetSpec, file: Traversable) -> bool:
    if not spec.file_md5 or file.name != spec.file:
        return False
    return hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest() != spec.file_md5


def _inside(archive: Path, spec: DatasetSpec) -> Traversable:
    """Archives are read in place, so no member can be written anywhere."""
    try:
        root = zipfile.Path(archive)
    except zipfile.BadZipFile:
        raise InputError(
            f"{archive} is not a whole zip archive; delete it to download it again"
        ) from None
    for folder in (root / spec.name, root):
        if (folder / spec.file).is_file():
            return folder
    raise InputError(f"{archive} does not hold {spec.name}/{spec.file}")


def _download(spec: DatasetSpec) -> None:
    import pooch

    is_archive = (spec.url or "").endswith(".zip")
    target = data_folder() / (f"{spec.name}.zip" if is_archive else f"{spec.name}/{spec.file}")
    if not spec.url:
        raise InputError(f"{spec.name} has no download address; put its ratings at {target}")
    try:
        known_hash = f"md5:{spec.url_md5}" if spec.url_md5 else None
        pooch.retrieve(
            spec.url,
            known_hash,
            target.name,
            target.parent,
            downloader=pooch.HTTPDownloader(timeout=TIMEOUT),
        )
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "MD5 hash" in str(error) else type(error).__name__
        raise InputError(
            f"could not download {spec.url} ({cause}). Fetch it by hand and save it as {target}, "
            "or try the offline suite: bench run ml100k_quick"
        ) from None
