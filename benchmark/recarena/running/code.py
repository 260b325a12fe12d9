"""A fingerprint of a model's code, taken without importing it."""

import ast
import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

import cloudpickle

import recarena
from recarena.data.hashing import digest

_HARNESS = Path(recarena.__file__).parent
_SHAPES_RESULTS = ("api/*.py", "evaluation/*.py", "running/fitting.py", "running/jobs.py")


@dataclass(frozen=True)
class Code:
    fingerprint: str
    versions: dict[str, str]  # of the libraries that it imports


class CodeReader:
    """Follows a module's imports through its own package and `recarena.nn`."""

    def __init__(self) -> None:
        self._imports: dict[Path, list[str]] = {}
        self._versions: dict[str, str | None] = {}
        paths = sorted(path for pattern in _SHAPES_RESULTS for path in _HARNESS.glob(pattern))
        self._harness = digest(*(path.read_bytes() for path in paths))

    def read(self, target: str | type) -> Code:
        if isinstance(target, str):
            return self._of_module(target.partition(":")[0])
        # A class from a notebook has no file. Its pickle holds its code and the globals that it reads.
        modules = [
            self._of_module(base.__module__)
            for base in target.__mro__
            if base.__module__ != "__main__"
        ]
        versions = {name: version for code in modules for name, version in code.versions.items()}
        return Code(
            digest(cloudpickle.dumps(target), [code.fingerprint for code in modules]), versions
        )

    def _of_module(self, module: str) -> Code:
        package = module.partition(".")[0]
        sources: dict[str, bytes] = {}
        versions, waiting, seen = {}, [module], set()
        while waiting:
            if (name := waiting.pop()) in seen or (
                top := name.partition(".")[0]
            ) in sys.stdlib_module_names:
                continue
            seen.add(name)
            version = self._version(top)
            is_own = top == package != "recarena" or name.startswith("recarena.nn")
            if (is_own or (version is None and _is_beside(top, package))) and (
                path := _source_of(name)
            ):
                sources[name] = path.read_bytes()
                waiting += self._imported_by(name, path)
            elif version and not is_own:
                versions[top] = version
        return Code(
            digest(self._harness, versions, *(sources[name] for name in sorted(sources))), versions
        )

    def _version(self, top: str) -> str | None:
        if top not in self._versions:
            name = {"sklearn": "scikit-learn", "yaml": "pyyaml"}.get(top, top)
            self._versions[top] = next(
                (found.version for found in metadata.distributions(name=name)), None
            )
        return self._versions[top]

    def _imported_by(self, module: str, path: Path) -> list[str]:
        if path not in self._imports:
            parent = module if path.name == "__init__.py" else module.rpartition(".")[0]
            names = self._imports[path] = []
            try:
                for node in ast.walk(ast.parse(path.read_bytes())):
                    if isinstance(node, ast.Import):
                        names += [alias.name for alias in node.names]
                    elif isinstance(node, ast.ImportFrom):
                        base = resolve_name("." * node.level + (node.module or ""), parent)
                        names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
            except (SyntaxError, ImportError):
                pass  # the worker that imports it will report this
        return self._imports[path]


def _source_of(module: str) -> Path | None:
    top, *rest = module.split(".")
    if top == "__main__" or not (spec := find_spec(top)):
        return None
    if not spec.submodule_search_locations:
        return (
            Path(str(spec.origin))
            if spec.has_location and not rest and str(spec.origin).endswith(".py")
            else None
        )
    bases = [Path(folder).joinpath(*rest) for folder in spec.submodule_search_locations]
    return next(
        (
            path
            for base in bases
            for path in (base / "__init__.py", base.with_suffix(".py"))
            if path.is_file()
        ),
        None,
    )


def _is_beside(top: str, package: str) -> bool:
    """Whether a module is a loose file next to a one-file plugin."""
    helper, plugin = _source_of(top), _source_of(package)
    return bool(
        helper and plugin and helper.name != "__init__.py" and helper.parent == plugin.parent
    )
