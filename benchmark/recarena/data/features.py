"""Between the labels of features and their codes."""

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, Ragged, read_only
from recarena.api.features import Feature

MOST_TAGS = 20  # of one item


def categorical(values: "pd.Series[str]") -> Feature:
    """From a label, or a missing value, for each row."""
    codes, labels = _numbered(values)
    return Feature("categorical", read_only(codes), labels)


def multi_valued(rows: Array, values: "pd.Series[str]", n_rows: int) -> Feature:
    """From labels and the row of each."""
    codes, labels = _numbered(values)
    rows, codes = np.unique(np.stack([rows, codes]), axis=1)
    return Feature("multi", Ragged.grouped(read_only(codes), rows, n_rows), labels)


def _numbered(values: "pd.Series[str]") -> tuple[Array, tuple[str, ...]]:
    """Codes and sorted labels. Spellings that differ only in letter case are one label."""
    one_spelling = values.groupby(values.str.lower().to_numpy()).transform("min")
    codes, labels = pd.factorize(one_spelling, sort=True)
    return codes, tuple(labels)


def item_tags(tags: pd.DataFrame, n_items: int) -> Feature:
    """Each item's most used tags."""
    counts = tags.groupby(["item", "tag"]).size().sort_values(ascending=False, kind="stable")
    kept = counts.groupby("item").head(MOST_TAGS).reset_index()
    return multi_valued(kept["item"].to_numpy(), kept["tag"], n_items)


def as_cells(feature: Feature) -> list[str]:
    """The text of each row, which reads back as this feature."""
    if feature.kind == "text":
        return list(feature.values)
    if feature.kind == "numeric":
        return ["" if np.isnan(value) else f"{value:.15g}" for value in feature.values]
    return feature.joined_labels("|")
