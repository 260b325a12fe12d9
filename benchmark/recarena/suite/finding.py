"""Finding a suite file: by its path, or by the name of one that is shipped."""

from pathlib import Path

import recarena
from recarena.errors import InputError, unknown


def shipped() -> dict[str, Path]:
    """The suites of the wheel, or of the checkout that we run from, by name."""
    package = Path(recarena.__file__).parent
    if package.parent.name == "benchmark":
        folder = package.parents[1] / "suites"
    else:
        folder = package.parent / "recarena_suites"
    return {path.stem: path for path in sorted(folder.rglob("*.yaml"))}


def locate(name: str | Path) -> Path:
    """`suites/NAME.yaml` is found outside a checkout too, so the manual's commands work there."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    suites = shipped()
    found = suites.get(path.stem)
    if found and set(path.parent.parts) <= {"suites", found.parent.name}:
        return found
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: no such suite file")
    raise InputError(unknown("suite", str(name), suites))
