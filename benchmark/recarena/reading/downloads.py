"""Finding a named dataset on disk, or downloading it."""

import hashlib
import os
import zipfile
from importlib.resources.abc import Traversable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from recarena.api.specs import DatasetFile, DatasetSpec
from recarena.errors import InputError

TIMEOUT = 30  # seconds of silence from the server


def data_folder() -> Path:
    """The folder that holds a folder or an archive for each named dataset."""
    folder = os.environ.get("BENCH_DATA") or platformdirs.user_cache_path("recarena")
    return Path(folder).expanduser()


def find(spec: DatasetSpec) -> tuple[Traversable, str] | None:
    """The dataset's folder and the name of its ratings file, if a whole copy is at hand."""
    folder = data_folder() / spec.name
    if not _lacking(folder, spec):
        return folder, spec.file
    archive = data_folder() / f"{spec.name}.zip"
    if archive.is_file():
        return _inside(archive, spec), spec.file
    if spec.bundled:
        package, _, inner_path = spec.bundled.partition("/")
        installed = find_spec(package)
        if installed and installed.origin:
            file = Path(installed.origin).parent / inner_path
            return file.parent, file.name
    return None


def fetch(spec: DatasetSpec) -> tuple[Traversable, str]:
    """As `find`, after downloading what is lacking. Beside a whole copy, nothing is written."""
    if found := find(spec):
        return found
    _download_lacking(spec)
    if found := find(spec):
        return found
    raise InputError(f"{spec.name} is not in {data_folder()}")


def check(spec: DatasetSpec, folder: Traversable) -> list[str]:
    """Compare a copy with the published checksums.

    Returns:
        A sentence for the board about each file that differs, or that has no known checksum.

    Raises:
        InputError: A file differs that must match.
    """
    notes = []
    for file in spec.files:
        if not file.md5s:
            notes.append(f"No checksum is known for {file.name}, so this copy is unchecked.")
        elif _md5(folder / file.name) not in file.md5s:
            if file.must_match:
                raise InputError(
                    f"{folder / file.name} is not the published file: its checksum differs, "
                    "so it is not read. Delete it to download it again"
                )
            notes.append(_differs(file.name))
    ratings = folder / spec.file  # a bundled copy has another name, and another layout
    if spec.file_md5 and ratings.is_file() and _md5(ratings) != spec.file_md5:
        notes.append(_differs(spec.file))
    return notes


def _differs(name: str) -> str:
    return f"This copy of {name} is not the published one: its checksum differs."


def _md5(file: Traversable) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _lacking(folder: Traversable, spec: DatasetSpec) -> list[str]:
    names = [file.name for file in spec.files] or [spec.file]
    return [name for name in names if not (folder / name).is_file()]


def _inside(archive: Path, spec: DatasetSpec) -> Traversable:
    """Archives are read in place, so no member can be written anywhere."""
    try:
        root = zipfile.Path(archive)
    except zipfile.BadZipFile:
        raise InputError(
            f"{archive} is not a whole zip archive; delete it to download it again"
        ) from None
    for folder in (root / spec.name, root):
        if not _lacking(folder, spec):
            return folder
    lacking = _lacking(root / spec.name, spec)
    raise InputError(f"{archive} does not hold {spec.name}/{lacking[0]}")


def _download_lacking(spec: DatasetSpec) -> None:
    folder = data_folder() / spec.name
    md5s = (spec.url_md5,) if spec.url_md5 else ()
    if spec.files:
        lacking = _lacking(folder, spec)
        for file in spec.files:
            if file.name in lacking:
                _download(file, folder)
    elif not spec.url:
        raise InputError(
            f"{spec.name} has no download address; put its ratings at {folder / spec.file}"
        )
    elif spec.url.endswith(".zip"):
        _download(DatasetFile(f"{spec.name}.zip", spec.url, md5s), data_folder())
    else:
        _download(DatasetFile(spec.file, spec.url, md5s), folder)


def _download(file: DatasetFile, folder: Path) -> None:
    """The file takes its name only once it is whole and checked."""
    import pooch

    target = folder / file.name
    with _scratch_beside(target) as scratch:
        partial = Path(scratch) / target.name
        pooch.get_logger().info("Downloading %s to %s", file.url, target)
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT)(file.url, str(partial), None)
        except OSError as error:
            raise _failure(file, target, type(error).__name__) from None
        if file.md5s and _md5(partial) not in file.md5s:
            raise _failure(file, target, "its checksum is wrong")
        partial.replace(target)


def _scratch_beside(target: Path) -> TemporaryDirectory[str]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".download-", dir=target.parent)
    except OSError as error:
        raise InputError(
            f"{target} is lacking, and cannot be downloaded there ({error.strerror}). "
            "Set BENCH_DATA to a folder that you can write to"
        ) from None


def _failure(file: DatasetFile, target: Path, cause: str) -> InputError:
    return InputError(
        f"could not download {file.url} ({cause}). Fetch it by hand and save it as {target}, "
        "or try the offline suite: bench run ml100k_quick"
    )
