"""What a group of users makes of each movie: NDCG of its ratings, their mean, and association rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recarena import Array, Train
from recarena_plugins.inputs import level_of, mean_ratings, rating_levels


@dataclass(frozen=True)
class Verdict:
    """Each array has an entry for each item."""

    ndcg: Array
    share: Array  # of the group that rated it
    mean: Array


@dataclass(frozen=True)
class Rules:
    items: Array  # the frequent ones
    confidence: Array  # [antecedent, consequent]; 0 where there is no rule


class Jury:
    def __init__(self, train: Train) -> None:
        self.train = train
        self.levels = rating_levels(train.ratings)[0]
        self.item_means = mean_ratings(train.items, train.ratings, train.n_items, 0)

    def verdict(self, users: Array, depth: int) -> Verdict:
        """NDCG is that of a movie's ratings, highest first, against `depth` ratings at the top of the scale."""
        train, levels = self.train, self.levels[::-1]
        group = train.by_user.take(users)
        ranks = len(levels) - 1 - level_of(group.ratings.flat()[1], self.levels)
        cells = ranks * train.n_items + group.histories.flat()[1]
        counts = np.bincount(cells, minlength=len(levels) * train.n_items).reshape(len(levels), -1)
        discounts = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(depth) + 2))])
        credit = np.diff(discounts[counts.cumsum(axis=0).clip(max=depth)], axis=0, prepend=0)
        gains = 2 ** (5 * levels.clip(0) / max(levels[0], 1e-9)) - 1  # on a scale of five stars
        totals = counts.sum(axis=0)
        mean = np.where(totals > 0, levels @ counts / totals.clip(1), self.item_means)
        return Verdict(gains @ credit / (31 * discounts[-1]), totals / len(users), mean)

    def rules(self, users: Array, verdict: Verdict, params: Any) -> Rules:
        """Rules `a -> b` among the group's most watched movies."""
        items = np.argsort(-verdict.share, kind="stable")[: params.rule_items]
        items = items[verdict.share[items] >= params.support]
        slots = np.full(self.train.n_items, len(items))
        slots[items] = np.arange(len(items))
        members, watched = self.train.by_user.histories[users].flat()
        baskets = np.zeros((len(users), len(items) + 1), np.float32)
        baskets[members, slots[watched]] = 1
        together = baskets[:, :-1].T @ baskets[:, :-1]
        confidence = together / together.diagonal().clip(1)[:, None]
        holds = (together >= params.support * len(users) - 1e-6) & (
            confidence >= params.confidence - 1e-6
        )
        return Rules(
            items, (confidence * (holds & ~np.eye(len(items), dtype=bool))).astype(np.float16)
        )
