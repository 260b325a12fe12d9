"""What a group of users' ratings say of each item, and their association rules."""

from dataclasses import dataclass

import numpy as np

from recarena import Array, Train
from recarena_plugins.inputs import level_of, mean_ratings, rating_levels

_STARS = 5  # ratings are scaled to this top before their gain is taken
_TOP_GAIN = 2**_STARS - 1
_TOLERANCE = 1e-6  # so that rounding cannot lose a rule that is exactly at a threshold


@dataclass(frozen=True)
class ItemStatistics:
    """A group's statistics of each item. Each array is [n_items].

    Attributes:
        ndcg: The NDCG of its ratings, highest first.
        support: The share of the group that rated it.
        mean_rating: The group's mean rating of it, or everyone's if the group has none.
    """

    ndcg: Array
    support: Array
    mean_rating: Array


@dataclass(frozen=True)
class AssociationRules:
    """Rules `a -> b` among a group's frequent items.

    Attributes:
        items: The frequent items, [F].
        confidence: The share of a's users who also have b, or 0 where there is no rule, [F, F].
    """

    items: Array
    confidence: Array


class GroupRatings:
    """Computes the `ItemStatistics` of any group of training users."""

    def __init__(self, train: Train) -> None:
        self.train = train
        self.levels = rating_levels(train.ratings)
        self.item_means = mean_ratings(train.items, train.ratings, train.n_items, prior=0)

    def statistics(self, users: Array, depth: int) -> ItemStatistics:
        """Summarise a group's ratings.

        An item's DCG sums (2 ** stars - 1) / log2(1 + rank) over its `depth` highest ratings. The
        ideal list has `depth` ratings of five stars. So at depth 2, ratings of 5 and 3 have an
        NDCG of (31 + 7 / log2(3)) / (31 + 31 / log2(3)) = 0.70.

        Args:
            users: The group's user indices.
            depth: The length of the ideal list.

        Returns:
            The statistics of every item.
        """
        levels = self.levels[::-1]  # highest first
        counts = self._counts(users)  # [levels, n_items]
        stars = _STARS * levels.clip(0) / max(levels[0], 1e-9)
        gains = 2**stars - 1

        # A level's ratings fill a run of ranks, whose discounts are a difference of running sums.
        discounts = 1 / np.log2(np.arange(depth) + 2)
        summed_discounts = np.concatenate([[0], np.cumsum(discounts)])
        last_ranks = counts.cumsum(axis=0).clip(max=depth)  # [levels, n_items]
        level_discounts = np.diff(summed_discounts[last_ranks], axis=0, prepend=0)
        ideal_dcg = _TOP_GAIN * summed_discounts[-1]

        n_ratings = counts.sum(axis=0)
        group_means = levels @ counts / n_ratings.clip(1)
        return ItemStatistics(
            ndcg=gains @ level_discounts / ideal_dcg,
            support=n_ratings / len(users),
            mean_rating=np.where(n_ratings > 0, group_means, self.item_means),
        )

    def _counts(self, users: Array) -> Array:
        """How often the group gave each item each level, highest first: [levels, n_items]."""
        n_levels = len(self.levels)
        n_items = self.train.n_items
        group = self.train.by_user.take(users)
        items = group.histories.values
        ratings = group.ratings.values
        from_top = n_levels - 1 - level_of(ratings, self.levels)
        counts = np.bincount(from_top * n_items + items, minlength=n_levels * n_items)
        return counts.reshape(n_levels, n_items)


def mine_rules(
    train: Train,
    users: Array,
    support: Array,
    *,
    max_items: int,
    min_support: float,
    min_confidence: float,
) -> AssociationRules:
    """Find the rules `a -> b` in a group's histories.

    Args:
        train: The training rows.
        users: The group's user indices.
        support: The share of the group that has each item, [n_items].
        max_items: How many of the most frequent items may be in rules.
        min_support: The least share of the group that has both a and b.
        min_confidence: The least share of a's users who also have b.

    Returns:
        The rules, with confidences in float16.
    """
    items = np.argsort(-support, kind="stable")[:max_items]
    items = items[support[items] >= min_support]
    column_of = np.full(train.n_items, len(items))  # a last column collects all other items
    column_of[items] = np.arange(len(items))
    members, seen = train.by_user.histories[users].flat()
    baskets = np.zeros((len(users), len(items) + 1), np.float32)
    baskets[members, column_of[seen]] = 1
    baskets = baskets[:, :-1]

    together = baskets.T @ baskets  # [F, F]: how many users have both
    confidence = together / together.diagonal().clip(1)[:, None]
    is_frequent = together >= min_support * len(users) - _TOLERANCE
    is_rule = is_frequent & (confidence >= min_confidence - _TOLERANCE)
    np.fill_diagonal(is_rule, False)
    return AssociationRules(items, (confidence * is_rule).astype(np.float16))
