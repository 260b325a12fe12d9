"""Top-k lists from a finished run's fitted model, in original ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from recarena.api.arrays import Array, Ragged
from recarena.api.features import Feature, Features
from recarena.api.inputs import NEW_USER, Context, Queries
from recarena.api.metric import MOST_K
from recarena.api.model import Reranker
from recarena.data.dataset import Dataset
from recarena.errors import InputError, unknown
from recarena.evaluation.lists import best, reranked
from recarena.evaluation.scoring import batches, score_catalogue
from recarena.execution import machine
from recarena.protocol.tasks import TASKS
from recarena.reading.attributes import feature_name
from recarena.reading.cells import as_numbers
from recarena.recipes import Recipe
from recarena.registry import Registry
from recarena.serving.index import SERVING, Serving
from recarena.store.cache import Cache
from recarena.store.pickles import thaw


class Recommender:
    """It loads pickles, so open only folders that you made."""

    def __init__(self, folder: Path, label: str, reranker: str | None = None) -> None:
        cache = Cache(folder)
        if (serving := cache.read_meta(SERVING, Serving)) is None:
            raise InputError(
                f"{folder} holds no fitted models that this RecArena can read. Give a folder of "
                "`bench run`, not a published board; if it is one, run its suite again"
            )
        if label not in serving.models:
            label, _, reranker = (
                label.rpartition(" + ") if " + " in label else (label, "", reranker)
            )
        if label not in serving.models:
            raise InputError(unknown("finished model", label, serving.models))
        self.served = serving.models[label]
        self.task = TASKS[serving.task](serving.liked)
        self.exclude_seen = serving.exclude_seen
        pickled = cache.read(self.served.key, "model")
        is_whole = cache.has(serving.dataset, "arrays") and cache.has(serving.stage, "arrays")
        if pickled is None or not is_whole:
            raise InputError(
                f"the files of {label} in {cache.folder} are missing or damaged; run its suite "
                "again. A model that cannot be pickled is never stored"
            )
        self.dataset: Dataset = cache.shared(serving.dataset)
        self.train = cache.shared(serving.stage).known
        self.model = thaw(pickled, self.train)
        self.reranker = self._fitted(reranker) if reranker else None

    def _fitted(self, name: str) -> Reranker:
        target, params = self.served.rerankers.get(name) or (
            Registry().rerankers.find(name).spec.target,
            {},
        )
        reranker: Reranker = Recipe(target, params).make()
        reranker.fit(
            self.train,
            self.model,
            Context(task=self.task.name, exclude_seen=self.exclude_seen, threads=machine.cores()),
        )
        return reranker

    def for_users(self, names: Sequence[str] | None, k: int) -> pd.DataFrame:
        """For the named users, or for all. A history is all of a user's rows, the held-out ones too."""
        ids = self.dataset.user_ids
        users = ids.in_reading_order() if names is None else ids.find(list(names))
        if names is not None and (users < 0).any():
            raise InputError(f"{self.dataset.name} has no user {names[int(users.argmin())]!r}")
        everything = replace(self.dataset, tags=None).as_train(
            np.ones(len(self.dataset.rows), bool)
        )
        lists = self._lists(everything.by_user.take(users), ids.keys[users], k)
        lists.insert(0, "user", ids.names[users[lists.pop("row")]])
        return lists

    def for_new_user(
        self, history: Sequence[str], attributes: Mapping[str, str], k: int
    ) -> pd.DataFrame:
        """A history holds ids or titles, oldest first, and counts as liked just now."""
        given = [kind for kind, value in (("history", history), ("profile", attributes)) if value]
        if not set(given) & set(self.served.new_users):
            serves = (
                " or ".join(f"a {kind}" for kind in self.served.new_users)
                or "only the users that it was trained on"
            )
            raise InputError(
                f"{self.served.model} cannot serve a new user from a {' and '.join(given)}; it takes {serves}"
            )
        items, train = [item for text in history for item in self._items(text)], self.train
        rows = Ragged.of([items]), Ragged.of([[train.ratings.max()] * len(items)], np.float32)
        queries = Queries(
            np.array([NEW_USER]),
            *rows,
            Ragged.of([[train.times.max()] * len(items)]),
            self._profile(attributes),
        )
        return self._lists(queries, np.zeros(1, np.uint64), k).drop(columns="row")

    def _lists(self, queries: Queries, keys: Array, k: int) -> pd.DataFrame:
        if not 1 <= k <= MOST_K:
            raise InputError(f"k must be from 1 to the limit of {MOST_K:,}")
        parts, n_items = [], self.train.n_items
        for rows in batches(len(queries), n_items):
            batch = queries.take(rows)
            masked = batch.histories if self.exclude_seen else batch.histories.tail(0)
            all_items, scores = score_catalogue(self.model, batch, n_items, masked)
            depth = max(k, self.reranker.depth if self.reranker else 0)
            items, best_scores = best(all_items, scores, depth, keys[rows])
            if self.reranker:
                items = reranked(self.reranker, batch, items, best_scores)
            items = items[:, :k]
            owners, ranks = np.nonzero(items >= 0)
            parts.append(
                (
                    rows[owners],
                    ranks + 1,
                    items[owners, ranks],
                    scores[owners, items[owners, ranks]],
                )
            )
        row, rank, item, score = map(np.concatenate, zip(*parts, strict=True))
        titles = {"title": self._titles[item]} if len(self._titles) else {}
        score = self.task.shown_scores(score, self.train)
        return pd.DataFrame(
            {
                "row": row,
                "rank": rank,
                "item": self.dataset.item_ids.names[item],
                **titles,
                "score": score,
            }
        )

    @property
    def _titles(self) -> Array:
        texts = self.dataset.item_features.of_kind("text").named("title", "name").columns.values()
        return next((text.values for text in texts), np.array([], object))

    def _items(self, text: str) -> list[int]:
        """One id or title, which may hold commas; else several, with commas between."""
        try:
            return [self._item(text.strip())]
        except InputError:
            if "," not in text:
                raise
            return [self._item(part.strip()) for part in text.split(",")]

    def _item(self, text: str) -> int:
        if (index := int(self.dataset.item_ids.find([text])[0])) >= 0:
            return index
        titles = pd.Series(self._titles, dtype="str").str.lower()
        wanted = text.lower()
        for found in (
            titles == wanted,
            titles.str.replace(r"\s*\(\d{4}\)$", "", regex=True) == wanted,
        ):
            if found.sum() == 1:
                return int(found.argmax())
            if found.any():
                options = [
                    f"{self._titles[i]} (id {self.dataset.item_ids.names[i]})"
                    for i in np.flatnonzero(found)
                ]
                raise InputError(f"{text!r} could be {' or '.join(options)}; give the id")
        raise InputError(
            unknown(
                "item", text, self._titles if len(titles) else self.dataset.item_ids.names[:10_000]
            )
        )

    def _profile(self, attributes: Mapping[str, str]) -> Features:
        known = self.train.user_features.columns
        given = {feature_name(name): value for name, value in attributes.items()}
        if stray := set(given) - set(known):
            raise InputError(unknown("user attribute", min(stray), known))
        return Features(
            1, {name: _typed(name, column, given.get(name, "")) for name, column in known.items()}
        )


def _typed(name: str, like: Feature, text: str) -> Feature:
    """One value of an attribute, coded as the dataset codes it."""
    if like.kind == "text":
        return like.with_values(np.array([text], object))
    if like.kind == "numeric":
        if np.isnan(number := as_numbers(pd.Series([text], dtype="str"))).any() and text:
            raise InputError(f"{name} is a number, not {text!r}")
        return like.with_values(number)
    codes = {label.lower(): code for code, label in enumerate(like.labels)} | {"": -1}
    parts = text.split("|") if like.kind == "multi" else [text]
    if stray := [part for part in parts if part.lower() not in codes]:
        raise InputError(unknown(name, stray[0], like.labels))
    values = np.array([codes[part.lower()] for part in parts])
    return like.with_values(values[None] if like.kind == "multi" else values)
