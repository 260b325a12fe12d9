"""MkDocs hooks that let one set of links work both in the repository and on the site.

MkDocs knows only docs/, but the manual also links to boards, suites and examples. These hooks add
each linked file to the site, give a linked folder a list of its files, and make the README the
home page. A link to a missing file is left alone, so that the strict build fails on it.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parent.parent
LISTING = "files.md"  # not index.md, or suites/ would take the address of docs/suites.md
LINK_TARGET = re.compile(r"(?<=\]\()[^):#\s]+(?=[)#])")  # a relative one, without its anchor


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    done = set()
    while waiting:
        path = waiting.pop()
        if path in done:
            continue
        done.add(path)
        content: str | bytes
        if path.is_dir():
            content, linked = _relinked(_listing(path), path / LISTING)
        elif path.suffix == ".md":
            content, linked = _relinked(path.read_text(encoding="utf-8"), path)
        else:
            content, linked = path.read_bytes(), []
        waiting += linked
        _put(files, config, path, content)
    return files


def _put(files: Files, config: MkDocsConfig, path: Path, content: str | bytes) -> None:
    if known := files.get_file_from_path(_address(path)):
        files.remove(known)
    # A page of docs/ must be in the nav, and the others need not be.
    inclusion = InclusionLevel.INCLUDED if known else InclusionLevel.NOT_IN_NAV
    files.append(File.generated(config, _address(path), content=content, inclusion=inclusion))


def _address(path: Path) -> str:
    """Where a file or folder of the repository stands on the site."""
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_dir():
        path = path / LISTING
    return path.relative_to(ROOT).as_posix().removeprefix("docs/")


def _relinked(markdown: str, page: Path) -> tuple[str, list[Path]]:
    """The page with the site's addresses in its links, and the paths that they lead to."""
    linked = []

    def relink(match: re.Match[str]) -> str:
        target = (page.parent / match[0]).resolve()
        if not (target.exists() and target.is_relative_to(ROOT)):
            return match[0]
        if (target / "README.md").is_file():
            target = target / "README.md"
        linked.append(target)
        return posixpath.relpath(_address(target), posixpath.dirname(_address(page)) or ".")

    return LINK_TARGET.sub(relink, markdown), linked


def _listing(folder: Path) -> str:
    lines = [f"# `{folder.relative_to(ROOT).as_posix()}`", ""]
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "__pycache__")):
            lines.append(f"- [`{path.name}`]({path.name})")
    return "\n".join(lines)
