"""From each dataset's folder to its tables, where the layout is the dataset's own."""

import json
import pickle
from collections.abc import Iterable, Mapping
from importlib.resources.abc import Traversable
from io import BytesIO
from typing import Any, NoReturn

import pandas as pd

from recarena import InputError, Tables


def amazon_beauty(folder: Traversable) -> Tables:
    """S3-Rec's sequences, in their own order, with each review's day and each item's features."""
    sequences = _lines(folder / "Beauty.txt")
    days = _lines(folder / "Beauty_time_org_rank.txt")
    if _lengths(sequences) != _lengths(days):
        raise InputError(f"{folder}: Beauty_time_org_rank.txt lacks the shape of Beauty.txt")
    ratings = _rows(sequences)
    ratings["time"] = [int(day) for _, line in days for day in line]

    attributes = _json(folder / "Beauty_item2attributes.json")
    titles = _beauty_titles(folder)
    items = pd.DataFrame({"item": ratings["item"].unique()})
    items["title"] = [titles.get(item, "") for item in items["item"]]
    items["attributes"] = [_joined(attributes.get(item, [])) for item in items["item"]]
    return Tables(ratings, items=items)


def _beauty_titles(folder: Traversable) -> dict[str, str]:
    """An item's id leads to its ASIN, that to the number of a product, and that to a title."""
    asin_of_item = _json(folder / "datamaps.json")["id2item"]
    product_of_asin = _json(folder / "item_id_to_int.json")
    products = _csv(folder / "products_lookup.csv", dtype={"name": "str"})
    title_of_product = dict(zip(products["global_product_id"], products["name"], strict=True))
    return {item: title_of_product[product_of_asin[asin]] for item, asin in asin_of_item.items()}


def cornac_ratings(folder: Traversable) -> Tables:
    """An archive of one file, whose lines are `user,item,rating,time`."""
    ratings = _csv(
        folder / "rating.zip",
        compression="zip",
        names=["user", "item", "rating", "time"],
        dtype={"user": "str", "item": "str"},
    )
    return Tables(ratings)


def amazon_2023(folder: Traversable) -> Tables:
    """The file of one category, which the folder `amazon-2023-CATEGORY` names."""
    category = folder.name.removesuffix(".zip").removeprefix("amazon-2023-")
    ratings = _csv(
        folder / f"{category}.csv.gz",
        compression="gzip",
        usecols=["user_id", "parent_asin", "rating", "timestamp"],
        dtype={"user_id": "str", "parent_asin": "str"},
    )
    names = {"user_id": "user", "parent_asin": "item", "timestamp": "time"}
    return Tables(ratings.rename(columns=names))


def yelp(folder: Traversable) -> Tables:
    """S3-Rec's sequences, with LETTER's names and categories, which count places from 0."""
    places = _json(folder / "Yelp.item.json")
    items = pd.DataFrame(
        {
            "item": [str(int(number) + 1) for number in places],
            "title": [place["title"] for place in places.values()],
            "categories": [_joined(place["description"].split(", ")) for place in places.values()],
        }
    )
    return Tables(_rows(_lines(folder / "Yelp.txt")), items=items)


def gowalla(folder: Traversable) -> Tables:
    """LightGCN's split. A line is a set, and is sorted so that its order in a copy is no matter."""
    train = [(user, sorted(items)) for user, items in _lines(folder / "train.txt")]
    test = [(user, sorted(items)) for user, items in _lines(folder / "test.txt")]
    return Tables(_rows(train), test=_rows(test))


def diginetica(folder: Traversable) -> Tables:
    """Each training session is a user, and so is each test case, which brings its own history."""
    sessions = _unpickle(folder / "all_train_seq.txt")
    prefixes, targets = _unpickle(folder / "test.txt")
    ratings = _rows((f"train-{number}", items) for number, items in enumerate(sessions, 1))
    test = _rows((f"test-{number}", [target]) for number, target in enumerate(targets, 1))
    test["history"] = pd.Series([[str(item) for item in prefix] for prefix in prefixes])
    return Tables(ratings, test=test)


def tafeng(folder: Traversable) -> Tables:
    """Each user's baskets, oldest first. The file has no dates, so the table has no `time`."""
    baskets_of_user: Mapping[str, list[list[int]]] = _json(folder / "tafeng_merged.json")
    baskets = [(user, basket) for user, own in baskets_of_user.items() for basket in own]
    ratings = _rows(baskets)
    ratings["session"] = [number for number, (_, items) in enumerate(baskets, 1) for _ in items]
    return Tables(ratings)


class _PlainUnpickler(pickle.Unpickler):
    """Reads lists and numbers. A pickle can run code only through a global, so none is found."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names {module}.{name}")


def _unpickle(file: Traversable) -> Any:
    try:
        return _PlainUnpickler(BytesIO(file.read_bytes())).load()
    except pickle.UnpicklingError as error:
        raise InputError(f"{file} is not a pickle of plain lists: {error}") from None


def _lines(file: Traversable) -> list[tuple[str, list[str]]]:
    """The first word of each line, which is a user, with the other words."""
    lines = [line.split() for line in file.read_text(encoding="utf-8").splitlines()]
    return [(words[0], words[1:]) for words in lines if words]


def _lengths(lines: list[tuple[str, list[str]]]) -> list[tuple[str, int]]:
    return [(user, len(words)) for user, words in lines]


def _rows(sequences: Iterable[tuple[str, Iterable[object]]]) -> pd.DataFrame:
    """A row for each item of each user, in the order given."""
    pairs = [(user, str(item)) for user, items in sequences for item in items]
    return pd.DataFrame(pairs, columns=["user", "item"], dtype="str")


def _joined(values: Iterable[object]) -> str:
    return "|".join(str(value) for value in values)


def _json(file: Traversable) -> Any:
    return json.loads(file.read_bytes())


def _csv(file: Traversable, **options: Any) -> pd.DataFrame:
    table: pd.DataFrame = pd.read_csv(BytesIO(file.read_bytes()), na_filter=False, **options)
    return table
