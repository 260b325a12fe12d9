"""The feature files that stand beside the ratings in MovieLens and RecBole folders."""

from collections.abc import Sequence
from importlib.resources.abc import Traversable
from pathlib import Path

import pandas as pd

from recarena.errors import InputError
from recarena.reading.tables import read_table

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
    for name in names:
        if (folder / name).is_file():
            return name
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


def with_header(source: Traversable | pd.DataFrame) -> Traversable | pd.DataFrame:
    """Name the columns of MovieLens's headless feature files. Any other source passes through."""
    if isinstance(source, pd.DataFrame) or source.name not in _HEADLESS:
        return source
    separator, names = _HEADLESS[source.name]
    table = read_table(source, separator=separator)
    if table.shape[1] != len(names):
        raise InputError(
            f"{source} has {table.shape[1]} columns; the MovieLens file has {len(names)}"
        )
    table.columns = pd.Index(names)
    if source.name == "u.item":
        flags = table[_ML100K_GENRES] == "1"
        table["genres"] = ["|".join(flags.columns[row]) for row in flags.to_numpy()]
        return table[["item", "title", "genres"]]
    return table
