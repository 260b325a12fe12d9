"""A description of a dataset, in words and pictures."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from recarena.data.dataset import Dataset
from recarena.report.grids import Cell, Grid

_QUANTILES = {"least": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "99%": 0.99, "most": 1}
_MOST_BARS = 25


def _counts(dataset: Dataset) -> dict[str, np.ndarray]:
    return {
        "rows of a user": np.bincount(dataset.rows.users),
        "rows of an item": np.bincount(dataset.rows.items),
    }


def _shares(dataset: Dataset) -> Iterator[tuple[str, str, dict[str, int], int]]:
    """What is counted, by what, the counts, and their whole."""
    if dataset.has_ratings:
        values, counts = np.unique(dataset.rows.ratings, return_counts=True)
        labels = [f"{value:g}" for value in values]
        if len(values) > _MOST_BARS:
            counts, edges = np.histogram(dataset.rows.ratings, 10)
            labels = [f"from {edge:.3g}" for edge in edges[:-1]]
        yield "rating", "rows", dict(zip(labels, map(int, counts), strict=True)), len(dataset.rows)
    if "genres" in dataset.item_features and (genres := dataset.item_features["genres"]).labels:
        counts = genres.matrix().sum(axis=0)
        order = np.argsort(-counts, kind="stable")[:_MOST_BARS]
        yield (
            "genre",
            "items",
            {genres.labels[n]: int(counts[n]) for n in order},
            len(dataset.item_ids),
        )


def describe(dataset: Dataset) -> Iterator[Grid]:
    rows, n_users, n_items = dataset.rows, len(dataset.user_ids), len(dataset.item_ids)
    facts = {"users": f"{n_users:,}", "items": f"{n_items:,}", "rows": f"{len(rows):,}"}
    facts["sparsity"] = f"{1 - len(rows) / n_users / n_items:.2%}"
    if dataset.has_times:
        same = (np.diff(rows.times) == 0) & (np.diff(rows.users) == 0)
        tied = np.append(same, False) | np.append(False, same)
        facts["ties in time"] = (
            f"{tied.mean():.1%} of rows share their time with another of the same user"
        )
    for name, features in (
        ("user features", dataset.user_features),
        ("item features", dataset.item_features),
    ):
        facts[name] = (
            ", ".join(f"{key} ({column.kind})" for key, column in features.columns.items())
            or "none"
        )
    if dataset.tags is not None:
        facts["tags"] = f"{len(dataset.tags):,}"
    yield Grid("", [dataset.name, ""], [[Cell(name), Cell(text)] for name, text in facts.items()])
    spreads = [
        [
            Cell(name),
            *(
                Cell(f"{value:,.0f}", value)
                for value in np.quantile(counts, list(_QUANTILES.values()))
            ),
        ]
        for name, counts in _counts(dataset).items()
    ]
    yield Grid("", ["", *_QUANTILES], spreads)
    for by, what, counts, whole in _shares(dataset):
        cells = [
            [Cell(label), Cell(f"{n:,}", n), Cell(f"{n / whole:.1%}", n)]
            for label, n in counts.items()
        ]
        yield Grid("", [by, what, "share"], cells)


def pictures(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """File names and SVG."""
    from recarena.report.charts import log_x, svg

    def bars(by: str, what: str, counts: dict[str, int], axes: Any) -> None:
        axes.barh(list(counts)[::-1], list(counts.values())[::-1], color="#334155")
        axes.set(xlabel=what, ylabel=by)

    def histogram(name: str, counts: np.ndarray, axes: Any) -> None:
        axes.hist(
            counts,
            np.unique(np.geomspace(counts.min(), counts.max() + 1, 30).round()),
            color="#334155",
        )
        log_x(axes)
        axes.set(xlabel=name, ylabel="how many")

    for by, what, counts, _ in _shares(dataset):
        yield f"{by}s.svg", svg(partial(bars, by, what, counts), height=1.5 + 0.15 * len(counts))
    for file, (name, lengths) in zip(
        ("histories.svg", "popularity.svg"), _counts(dataset).items(), strict=True
    ):
        yield file, svg(partial(histogram, name, lengths))
