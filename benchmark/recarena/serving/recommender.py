"""Top-k lists from a fitted model, in original ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recarena.api.arrays import Array
from recarena.api.inputs import Queries
from recarena.api.metric import MOST_K
from recarena.errors import InputError
from recarena.evaluation.lists import best_unmasked, reranked
from recarena.evaluation.scoring import catalogue_batches, score_catalogue
from recarena.serving.items import ItemNames
from recarena.serving.loading import FittedModel
from recarena.serving.new_users import new_user_query


class Recommender:
    """Its lists have the columns `rank`, `item`, `title` (if the dataset has any) and `score`."""

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted
        self.items = ItemNames(fitted.dataset)

    def for_users(self, names: Sequence[str] | None, k: int) -> pd.DataFrame:
        """For the named users, or for all. A history holds the user's held-out rows too."""
        dataset = self.fitted.dataset
        ids = dataset.user_ids
        if names is None:
            users = ids.in_reading_order()
        else:
            users = ids.find(list(names))
            if (users < 0).any():
                raise InputError(f"{dataset.name} has no user {names[int(users.argmin())]!r}")
        every_row = np.ones(len(dataset.rows), bool)
        everything = replace(dataset, tags=None).as_train(every_row)
        lists = self._lists(everything.by_user.take(users), ids.keys[users], k)
        owners = users[lists.pop("query")]
        lists.insert(0, "user", ids.names[owners])
        return lists

    def for_new_user(
        self, history: Sequence[str], attributes: Mapping[str, str], k: int
    ) -> pd.DataFrame:
        """A history holds ids or titles, oldest first, and counts as liked just now."""
        inputs = {"history": history, "profile": attributes}
        self._refuse_unless_served([kind for kind, value in inputs.items() if value])
        items = [item for text in history for item in self.items.find(text)]
        query = new_user_query(items, attributes, self.fitted.train)
        return self._lists(query, np.zeros(1, np.uint64), k).drop(columns="query")

    def _refuse_unless_served(self, given: list[str]) -> None:
        served = self.fitted.served
        if any(kind in served.new_users for kind in given):
            return
        takes = " or ".join(f"a {kind}" for kind in served.new_users)
        raise InputError(
            f"{served.model} cannot serve a new user from a {' and '.join(given)}; "
            f"it takes {takes or 'only the users that it was trained on'}"
        )

    def _lists(self, queries: Queries, tie_keys: Array, k: int) -> pd.DataFrame:
        """A row for each listed item. The column `query` holds its place in `queries`."""
        if not 1 <= k <= MOST_K:
            raise InputError(f"k must be from 1 to the limit of {MOST_K:,}")
        parts = []
        for rows in catalogue_batches(len(queries), self.fitted.train.n_items):
            top, scores = self._top(queries.take(rows), tie_keys[rows], k)
            owners, places = np.nonzero(top >= 0)
            listed = top[owners, places]
            parts.append((rows[owners], places + 1, listed, scores[owners, listed]))
        query, rank, item, score = map(np.concatenate, zip(*parts, strict=True))

        columns = {"query": query, "rank": rank, "item": self.items.ids.names[item]}
        if len(self.items.titles):
            columns["title"] = self.items.titles[item]
        columns["score"] = self.fitted.task.shown_scores(score, self.fitted.train)
        return pd.DataFrame(columns)

    def _top(self, queries: Queries, tie_keys: Array, k: int) -> tuple[Array, Array]:
        """The best items, [queries, k], padded with -1; and all scores, [queries, items]."""
        fitted = self.fitted
        masked = queries.histories if fitted.exclude_seen else queries.histories.tail(0)
        scores = score_catalogue(fitted.model, queries, fitted.train.n_items)
        depth = max(k, fitted.reranker.depth) if fitted.reranker else k
        top, top_scores = best_unmasked(scores, masked, depth, tie_keys)
        if fitted.reranker:
            top = reranked(fitted.reranker, queries, top, top_scores)
        return top[:, :k], scores
