"""A fingerprint of a plugin's code, taken without importing it.

It covers the harness, and follows the plugin's imports from file to file. It stops at an
installed library, for which `libraries.py` has a quicker way.
"""

import ast
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

import recarena
from recarena.store.fingerprints.digest import digest
from recarena.store.fingerprints.libraries import Libraries, Library
from recarena.store.fingerprints.live_code import describe

_HARNESS = Path(recarena.__file__).parent
_TOOLBOX = "recarena.nn"  # it counts only for the plugins that import it
_SHAPES_NO_SCORE = ("cli", "nn", "report", "testing")


@dataclass(frozen=True)
class Code:
    fingerprint: str
    versions: dict[str, str]  # of the libraries that it imports
    modified: dict[Path, int] = field(compare=False)  # each source file's time, when it was read

    def is_current(self) -> bool:
        """Whether no source file has been saved since the fingerprint was taken."""
        return all(_modified(path) == time for path, time in self.modified.items())


@dataclass(frozen=True)
class _Source:
    fingerprint: str
    imports: list[str]
    path: Path
    modified: int


class CodeReader:
    """It reads each file once, so make a new one for each run."""

    def __init__(self) -> None:
        self._libraries = Libraries()
        self._sources: dict[str, _Source | None] = {}
        entry_points = metadata.entry_points(group="recarena")
        self._plugins = {_top(entry.module) for entry in entry_points}
        self._harness = digest(*(path.read_bytes() for path in _harness_files()))

    def read(self, target: object) -> Code:
        """The code behind `"package.module:Class"`, or behind a class or any other object."""
        if isinstance(target, str):
            module = target.partition(":")[0]
            return self._follow([module], target, own=_top(module))
        description = describe(target)
        return self._follow(description.modules, description.fingerprint)

    def _follow(self, modules: Iterable[str], start: str, own: str = "") -> Code:
        sources: dict[str, _Source] = {}
        libraries: set[Library] = set()
        waiting = ["numpy", *modules]
        visited = set()
        while waiting:
            module = waiting.pop()
            top = _top(module)
            if module in visited or top in sys.stdlib_module_names or _is_harness(module):
                continue
            visited.add(module)
            is_followed = top in (own, "recarena") or top in self._plugins
            if not is_followed and (found := self._libraries.providing(top)):
                libraries.update(found)
            elif source := self._source(module):
                sources[module] = source
                waiting += source.imports
        return Code(
            fingerprint=digest(
                start,
                self._harness,
                sorted(library.fingerprint for library in libraries),
                {module: source.fingerprint for module, source in sources.items()},
            ),
            versions={library.name: library.version for library in sorted(libraries)},
            modified={source.path: source.modified for source in sources.values()},
        )

    def _source(self, module: str) -> _Source | None:
        if module not in self._sources:
            spec = _spec_of(module)
            has_file = spec is not None and spec.has_location
            self._sources[module] = _read_source(spec) if spec and has_file else None
        return self._sources[module]


def _harness_files() -> list[Path]:
    paths = sorted(_HARNESS.rglob("*.py"), key=Path.as_posix)
    return [path for path in paths if path.relative_to(_HARNESS).parts[0] not in _SHAPES_NO_SCORE]


def _top(module: str) -> str:
    return module.partition(".")[0]


def _is_harness(module: str) -> bool:
    return _top(module) == "recarena" and not module.startswith(_TOOLBOX)


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _spec_of(module: str) -> ModuleSpec | None:
    """Like `find_spec`, which would import the module's parents."""
    parent, _, name = module.rpartition(".")
    if not parent:
        try:
            return find_spec(module)
        except ValueError:  # it was made in memory
            return None
    package = _spec_of(parent)
    if package is None or not package.submodule_search_locations:
        return None
    # Asked for the bare name, the finder does not look for the parent among imported modules.
    folders = list(package.submodule_search_locations)
    spec = PathFinder.find_spec(name, folders)
    if spec is not None:
        spec.name = module
        if not spec.has_location:  # a folder with no __init__.py
            spec.submodule_search_locations = [str(Path(folder, name)) for folder in folders]
    return spec


def _read_source(spec: ModuleSpec) -> _Source | None:
    path = Path(str(spec.origin))
    if not path.is_file():
        return None
    modified = _modified(path)
    content = path.read_bytes()
    parent = spec.name.rpartition(".")[0]
    imports = [parent] if parent else []
    if path.suffix == ".py":
        imports += _imports_in(content, package=spec.parent or "")
    return _Source(digest(content), imports, path, modified)


def _imports_in(source: bytes, package: str) -> list[str]:
    """All that might be modules: `from a import b` gives `a` and `a.b`."""
    names = []
    try:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    except (SyntaxError, ImportError):
        pass  # the worker that imports it will report this
    return names
