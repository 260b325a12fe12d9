"""The k-clique recommender, and the nearest-profiles baseline that it is compared with."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, vstack

from recarena import Array, Context, Model, Queries, Train
from recarena_plugins.kclique.cache import GroupCache
from recarena_plugins.kclique.communities import k_clique_communities
from recarena_plugins.kclique.profiles import Profiles
from recarena_plugins.kclique.statistics import (
    AssociationRules,
    GroupRatings,
    ItemStatistics,
    mine_rules,
)

Share = Annotated[float, Field(gt=0, le=1)]
_STARTING_ITEMS = 10  # for a user with no history, rules start from so many of the group's best
_LINK_BYTES = 300  # in networkx, for each direction of a link


class GroupModel(Model):
    """Scores items for a user by the ratings of a group of training users with like profiles."""

    class Params(Model.Params):
        depth: Annotated[int, Field(ge=1, le=100_000)] = 100  # of the NDCG's ideal list
        age_bands: bool = False

    @abstractmethod
    def group(self, similarity: Array) -> Array:
        """The training users who serve a profile, given its cosines [profiles]."""

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        self.ratings = GroupRatings(train)
        self.trained_users = np.flatnonzero(train.by_user.histories.lengths)
        features = train.user_features.take(self.trained_users)
        self.profiles = Profiles(features, self.params.age_bands)
        self._statistics = GroupCache[ItemStatistics](value_bytes=24 * train.n_items)

    def statistics(self, group: Array) -> ItemStatistics:
        """The group's statistics of every item, from the cache if they are there."""
        return self._statistics.get(
            group, lambda: self.ratings.statistics(group, self.params.depth)
        )

    def group_scores(self, group: Array, queries: Queries) -> Array:
        """Scores of every item for B queries that the group serves: [B or 1, n_items]."""
        return self.statistics(group).ndcg[None]

    def score(self, queries: Queries, items: Array) -> Array:
        # Overall popularity only orders the items that the group cannot tell apart.
        scores = 1e-6 * self.train.item_counts[items] / self.train.item_counts.max()
        for rows, similarity in self.profiles.compare(queries.user_features):
            of_every_item = self.group_scores(self.group(similarity), queries.take(rows))
            scores[rows] += np.take_along_axis(of_every_item, items[rows], axis=1)
        return np.asarray(scores)

    def rate(self, queries: Queries, items: Array) -> Array:
        ratings = np.empty(items.shape)
        for rows, similarity in self.profiles.compare(queries.user_features):
            statistics = self.statistics(self.group(similarity))
            ratings[rows] = statistics.mean_rating[items[rows]]
        return ratings


class DemographicKNN(GroupModel):
    """The baseline of the `KClique` paper: the group is the users with the nearest profiles."""

    class Params(GroupModel.Params):
        neighbours: PositiveInt = 100

    search = {"neighbours": {"low": 10, "high": 1000, "log": True}, "depth": [10, 100, 1000]}

    def group(self, similarity: Array) -> Array:
        to_users = similarity[self.profiles.of_user]
        nearest = np.argsort(-to_users, kind="stable")[: self.params.neighbours]
        return self.trained_users[np.sort(nearest)]  # sorted, so that the cache finds equal groups


class KClique(GroupModel):
    """The group is the user's k-clique communities, and association rules refine its NDCG.

    From "Movie Recommendation System Based on Users' Personal Information and Movies Rated Using
    the Method of k-Clique and Normalized Discounted Cumulative Gain".
    """

    class Params(GroupModel.Params):
        k: Annotated[int, Field(ge=2)] = 11
        threshold: Share = 1.0
        scoring: Literal["ndcg_rules", "ndcg", "rules", "popularity"] = "ndcg_rules"
        support: Share = 0.05
        confidence: Share = 0.5
        rule_items: Annotated[int, Field(ge=1, le=5000)] = 400
        rule_weight: NonNegativeFloat = 1.0

    search = {
        "threshold": [1.0, 0.66],
        "k": {"low": 3, "high": 300, "log": True},
        "depth": [1000, 10_000],
        "confidence": [0.1, 0.2, 0.3],
        "rule_weight": {"low": 3.0, "high": 100.0, "log": True},
    }

    def fit(self, train: Train, context: Context) -> None:
        super().fit(train, context)
        profiles = self.profiles
        self.communities = k_clique_communities(self._links(context), profiles.sizes, self.params.k)
        n_rule_items = min(self.params.rule_items, train.n_items)
        self._rules = GroupCache[AssociationRules](value_bytes=2 * n_rule_items**2)
        # Mining rules is training, so do it now for as many common profiles as can be kept.
        commonest = np.argsort(-profiles.sizes, kind="stable")[: self._rules.capacity]
        for similarity in profiles.cosines(profiles.vectors[commonest]):
            self.rules(self.group(similarity))

    def _links(self, context: Context) -> csr_array:
        """Which profiles are close enough to be linked, [profiles, profiles]."""
        purpose = f"The graph of {len(self.profiles):,} profiles at this `threshold`"
        blocks = []
        n_links = 0
        for similarity in self.profiles.cosine_blocks(self.profiles.vectors):
            links = csr_array(self._is_close(similarity))
            n_links += links.nnz
            context.reserve(_LINK_BYTES * n_links, purpose)
            blocks.append(links)
        return csr_array(vstack(blocks, format="csr"))

    def _to_communities(self, similarity: Array) -> Array:
        """Cosines [profiles] -> the highest among each community's profiles, [communities]."""
        of_members = similarity[self.communities.indices]
        return np.maximum.reduceat(of_members, self.communities.indptr[:-1])

    def _is_close(self, similarity: Array) -> Array:
        return np.asarray(similarity >= self.params.threshold - 1e-5)

    def group(self, similarity: Array) -> Array:
        """Every community with a member that is close enough; else the nearest; else all users."""
        if not self.communities.nnz:
            return self.trained_users
        to_communities = self._to_communities(similarity)
        is_joined = self._is_close(to_communities)
        if not is_joined.any():
            is_joined = to_communities == to_communities.max()
        is_in_group = np.zeros(len(self.profiles), bool)
        is_in_group[self.communities[is_joined].indices] = True
        return np.asarray(self.trained_users[is_in_group[self.profiles.of_user]])

    def rules(self, group: Array) -> AssociationRules:
        """The group's association rules, from the cache if they are there."""

        def mine() -> AssociationRules:
            return mine_rules(
                self.train,
                group,
                self.statistics(group).support,
                max_items=self.params.rule_items,
                min_support=self.params.support,
                min_confidence=self.params.confidence,
            )

        return self._rules.get(group, mine)

    def group_scores(self, group: Array, queries: Queries) -> Array:
        statistics = self.statistics(group)
        scoring = self.params.scoring
        if scoring == "ndcg":
            return statistics.ndcg[None]
        if scoring == "popularity":
            return statistics.support[None]
        if scoring == "rules":
            confidence = self._mean_confidence(group, queries, statistics.support)
            return confidence + 1e-3 * statistics.support  # popularity breaks ties
        confidence = self._mean_confidence(group, queries, statistics.ndcg)
        return np.asarray(statistics.ndcg * (1 + self.params.rule_weight * confidence))

    def _mean_confidence(self, group: Array, queries: Queries, merit: Array) -> Array:
        """The mean confidence of `a -> item` over each user's frequent items a, [B, n_items].

        A user who has none of the frequent items starts from the best of them by `merit`.
        """
        rules = self.rules(group)
        antecedents = self.train.profiles(queries)[:, rules.items].toarray()  # [B, F]
        has_none = ~antecedents.any(axis=1)
        best = np.argsort(-merit[rules.items], kind="stable")[:_STARTING_ITEMS]
        antecedents[np.ix_(has_none, best)] = 1
        totals = antecedents @ rules.confidence.astype(float)  # [B, F]
        confidence = np.zeros((len(queries), self.train.n_items))
        confidence[:, rules.items] = totals / antecedents.sum(axis=1, keepdims=True).clip(1)
        return confidence

    def remarks(self, queries: Queries) -> list[str]:
        if not self.communities.nnz:
            k = self.params.k
            return [f"There is no community at k = {k}; all training users served as one."]
        n_joined = 0
        for rows, similarity in self.profiles.compare(queries.user_features):
            if self._is_close(self._to_communities(similarity)).any():
                n_joined += len(rows)
        return [
            f"{n_joined / len(queries):.0%} of the test users have a community of their own; "
            "the rest take the nearest."
        ]
