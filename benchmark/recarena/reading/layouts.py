"""The feature files that stand beside the ratings in MovieLens and RecBole folders."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

import pandas as pd

from recarena.errors import InputError
from recarena.reading.formats import read_table
from recarena.reading.tables import Table

RATINGS_FILES = ("ratings.dat", "u.data", "ratings.csv")
_ML100K_GENRES = [
    "unknown",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
]
_HEADLESS: dict[str, tuple[str, Sequence[str]]] = {
    "users.dat": ("::", ("user", "gender", "age", "occupation", "zip")),
    "movies.dat": ("::", ("item", "title", "genres")),
    "u.user": ("|", ("user", "age", "gender", "occupation", "zip")),
    "u.item": ("|", ("item", "title", "released", "video", "url", *_ML100K_GENRES)),
}
_BESIDE = {
    "ratings.dat": {"users": "users.dat", "items": "movies.dat"},
    "u.data": {"users": "u.user", "items": "u.item"},
    "ratings.csv": {"users": "users.csv", "items": "movies.csv", "tags": "tags.csv"},
}


def ratings_file(folder: Path) -> str:
    names = [*RATINGS_FILES, *sorted(file.name for file in folder.glob("*.inter"))]
    found = [name for name in names if (folder / name).is_file()]
    if len(found) > 1:
        raise InputError(
            f"{folder} holds {', '.join(found)}, and each could be the interactions. Name one, as "
            f"in `path: {folder.name}/{found[0]}`, or give them as `train` and `test`"
        )
    if found:
        return found[0]
    raise InputError(
        f"{folder} holds none of {', '.join(RATINGS_FILES)} or NAME.inter; name the file itself"
    )


def files_beside(folder: Traversable, ratings: str) -> dict[str, Traversable]:
    """Those of the `users`, `items` and `tags` files that the folder has."""
    names = _BESIDE.get(ratings, {})
    if ratings.endswith(".inter"):
        stem = ratings.removesuffix(".inter")
        names = {"users": f"{stem}.user", "items": f"{stem}.item"}
    return {role: folder / name for role, name in names.items() if (folder / name).is_file()}


def read_headless(source: Traversable | pd.DataFrame, encoding: str | None) -> Table | None:
    """One of MovieLens's feature files, with its columns named. None for any other source."""
    if isinstance(source, pd.DataFrame) or source.name not in _HEADLESS:
        return None
    separator, names = _HEADLESS[source.name]
    table = read_table(source, encoding=encoding, separators=(separator,))
    width = table.cells.shape[1]
    if width != len(names):
        raise InputError(f"{source} has {width} columns; the MovieLens file has {len(names)}")
    cells = table.cells.set_axis(list(names), axis=1)
    if source.name == "u.item":
        flags = cells[_ML100K_GENRES] == "1"
        cells["genres"] = ["|".join(flags.columns[row]) for row in flags.to_numpy()]
        cells = cells[["item", "title", "genres"]]
    return replace(table, cells=cells)
