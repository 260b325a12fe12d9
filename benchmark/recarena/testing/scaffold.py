"""Writing a new plugin package from the template."""

import keyword
import re
import sys
from importlib import metadata, resources
from importlib.util import find_spec
from pathlib import Path
from string import Template

from recarena import files
from recarena.errors import InputError
from recarena.registry import Registry

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "suite.yaml": "suite.yaml",
    "__init__.py": "src/$package/__init__.py",
    "model.py": "src/$package/model.py",
    "test_model.py": "tests/test_model.py",
}


def write_plugin(name: str, folder: Path, registry: Registry) -> None:
    """Write a package that offers one model called `name` into a new folder."""
    package = name.replace("-", "_")
    if not re.fullmatch(r"[a-z]([a-z0-9_-]*[a-z0-9])?", name) or keyword.iskeyword(package):
        raise InputError(
            f"{name!r} cannot name a package: "
            "use lower-case letters, digits, - and _, starting with a letter"
        )
    if folder.exists():
        raise InputError(f"{folder} exists already")
    is_installed = (
        any(metadata.distributions(name=name))
        or package in sys.stdlib_module_names
        or find_spec(package)
    )
    if name in registry.models.by_name or is_installed:
        raise InputError(f"{name!r} is the name of an installed model or package; choose another")
    values = {"name": name, "package": package}
    for source, target in _FILES.items():
        text = (resources.files(__package__) / "template" / f"{source}.in").read_text("utf-8")
        path = folder / Template(target).substitute(values)
        files.write(path, Template(text).substitute(values))
