"""A suite with `datasets`, which is one ordinary suite for each of them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from recarena.errors import Mistake, at, refuse_repeats, refuse_unknown
from recarena.suite.file import DatasetEntry, SuiteFile

MOST_DATASETS = 200
# The models and their budgets are not among these, so that they are the same on every dataset.
_OWN_KEYS = (
    *("dataset", "filters", "target_events", "text_encoder", "split", "candidates", "metrics"),
    *("groups", "exclude_seen", "liked", "refit", "reported"),
)
_TAKEN_NAMES = ("records", "store", "paper")  # by folders of the overall board


def by_dataset(file: SuiteFile, settings: Mapping[str, Any]) -> dict[str, SuiteFile]:
    """The suite of each dataset, by its name. There are none if the suite has one `dataset`.

    Args:
        file: The suite.
        settings: Keys from Python, which set or replace its own.
    """
    content = {**file.content, **settings}
    listed = content.get("datasets")
    if listed is None:
        return {}
    with file.placing_mistakes(), at("datasets"):
        if content.get("dataset") is not None:
            raise Mistake("give `dataset` or `datasets`, and not both")
        if not isinstance(listed, list | tuple) or not 1 <= len(listed) <= MOST_DATASETS:
            raise Mistake(f"expected a list of 1 to {MOST_DATASETS} datasets")
        entries = []
        for number, given in enumerate(listed):
            with at(number):
                entries.append(_entry(given, number))
        refuse_repeats([entry.name.lower() for entry in entries])  # as some disks ignore case
    return {entry.name: replace(file, entry=entry) for entry in entries}


def each_suite(file: SuiteFile) -> dict[str, SuiteFile]:
    """The suite of each dataset, by its subfolder. A suite with one `dataset` has no subfolder."""
    return by_dataset(file, {}) or {"": file}


def _entry(given: Any, number: int) -> DatasetEntry:
    block = given if isinstance(given, Mapping) else {"dataset": given}
    refuse_unknown("key", block, ["name", *_OWN_KEYS])
    keys = {key: value for key, value in block.items() if key != "name"}
    if "dataset" not in keys and "name" not in block:
        raise Mistake("this entry needs a `dataset`")
    keys.setdefault("dataset", block.get("name"))

    name = str(block.get("name") or _usual_name(keys["dataset"]))
    if name.lower() in _TAKEN_NAMES or not re.fullmatch(r"\w[\w-]{0,79}", name):
        raise Mistake(f"{name!r} cannot name its folder; give a `name` of letters, digits, - and _")
    return DatasetEntry(name, number, keys)


def _usual_name(dataset: Any) -> str:
    if isinstance(dataset, Mapping):
        dataset = dataset.get("name") or dataset.get("path") or dataset.get("train")
    if not isinstance(dataset, str | Path):
        raise Mistake("this entry needs a `name`")
    return re.sub(r"[^\w-]+", "_", Path(dataset).stem)
