"""The k-clique recommender, and the nearest-profiles baseline that it is compared with."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from recarena import Array, Context, Features, Model, Queries, Train
from recarena_plugins.inputs import demographics
from recarena_plugins.kclique.communities import k_clique_communities
from recarena_plugins.kclique.verdicts import Jury, Rules, Verdict

Share = Annotated[float, Field(gt=0, le=1)]
_AGE_BANDS = (18, 25, 35, 45, 50, 56)  # those of MovieLens-1M
_SEEDS = 10  # for a user with no history, rules start from so many of the group's best movies


class GroupModel(Model):
    """Serves each profile with the verdict of a group of training users."""

    class Params(Model.Params):
        depth: Annotated[int, Field(ge=1, le=100_000)] = 100
        age_bands: bool = False

    @abstractmethod
    def group(self, similarity: Array) -> Array:
        """Training users for a profile, given its similarity to each known profile."""

    def fit(self, train: Train, context: Context) -> None:
        self.train, self.jury = train, Jury(train)
        self.members = np.flatnonzero(train.by_user.histories.lengths)
        known = demographics(train.user_features).take(self.members)
        if not len(known):
            raise ValueError("it needs categorical or numeric user attributes")
        numbers = known.of_kind("numeric").columns
        self.values = {
            name: np.unique(self._banded(name, column.values)) for name, column in numbers.items()
        }
        self.profiles, self.profile_of, self.sizes = np.unique(
            self._one_hot(known), axis=0, return_inverse=True, return_counts=True
        )
        self.verdicts: dict[bytes, Verdict] = {}

    def _banded(self, name: str, values: Array) -> Array:
        is_banded = name == "age" and self.params.age_bands
        return (
            np.where(np.isnan(values), np.nan, np.digitize(values, _AGE_BANDS))
            if is_banded
            else values
        )

    def _one_hot(self, features: Features) -> Array:
        """Unit vectors. A number is a category too; one that no training user has still counts in the length."""
        features = demographics(features)
        blocks = [features.of_kind("categorical", "multi").dense()]
        for name, values in self.values.items():
            numbers = self._banded(name, features[name].values)
            blocks += [
                same := numbers[:, None] == values,
                (~same.any(axis=1) & ~np.isnan(numbers))[:, None],
            ]
        vectors = np.hstack(blocks, dtype=np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1))

    def similarities(self, queries: Queries) -> Iterator[tuple[Array, Array]]:
        """For each distinct profile: its queries, and its cosine similarity to the known profiles."""
        profiles, owners = np.unique(
            self._one_hot(queries.user_features), axis=0, return_inverse=True
        )
        for number, profile in enumerate(profiles):
            yield np.flatnonzero(owners == number), (self.profiles @ profile).round(5)

    def verdict(self, users: Array) -> Verdict:
        if (key := users.tobytes()) not in self.verdicts:
            self.verdicts[key] = self.jury.verdict(users, self.params.depth)
        return self.verdicts[key]

    def group_scores(self, users: Array, queries: Queries) -> Array:
        """Scores of every item, for all the queries at once or for each."""
        return self.verdict(users).ndcg[None]

    def score(self, queries: Queries, items: Array) -> Array:
        # Overall popularity only orders the movies that the group cannot tell apart.
        scores = 1e-6 * self.train.item_counts[items] / self.train.item_counts.max()
        for rows, similarity in self.similarities(queries):
            scores[rows] += np.take_along_axis(
                self.group_scores(self.group(similarity), queries.take(rows)), items[rows], 1
            )
        return np.asarray(scores)

    def rate(self, queries: Queries, items: Array) -> Array:
        ratings = np.empty(items.shape)
        for rows, similarity in self.similarities(queries):
            ratings[rows] = self.verdict(self.group(similarity)).mean[items[rows]]
        return ratings


class DemographicKNN(GroupModel):
    class Params(GroupModel.Params):
        neighbours: PositiveInt = 100

    search = {"neighbours": {"low": 10, "high": 1000, "log": True}, "depth": [10, 100, 1000]}

    def group(self, similarity: Array) -> Array:
        return self.members[
            np.sort(
                np.argsort(-similarity[self.profile_of], kind="stable")[: self.params.neighbours]
            )
        ]


class KClique(GroupModel):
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
        context.reserve(
            16 * len(self.profiles) ** 2, f"The graph of {len(self.profiles):,} profiles"
        )
        similarity = (self.profiles @ self.profiles.T).round(5)
        self.communities = k_clique_communities(
            self._is_close(similarity), self.sizes, self.params.k
        )
        self.rules: dict[bytes, Rules] = {}
        for row in similarity:
            self._rules(self.group(row))

    def _is_close(self, similarity: Array) -> Array:
        return np.asarray(similarity >= self.params.threshold - 1e-5)

    def group(self, similarity: Array) -> Array:
        """Every community with a member that is similar enough; else the nearest; else all users."""
        if not len(self.communities):
            return self.members
        nearest = (self.communities * similarity).max(axis=1)
        joined = (
            self._is_close(nearest) if self._is_close(nearest).any() else nearest == nearest.max()
        )
        return np.asarray(self.members[self.communities[joined].sum(axis=0)[self.profile_of] > 0])

    def _rules(self, users: Array) -> Rules:
        if (key := users.tobytes()) not in self.rules:
            self.rules[key] = self.jury.rules(users, self.verdict(users), self.params)
        return self.rules[key]

    def group_scores(self, users: Array, queries: Queries) -> Array:
        verdict, scoring = self.verdict(users), self.params.scoring
        base = verdict.ndcg if scoring.startswith("ndcg") else verdict.share
        if not scoring.endswith("rules"):
            return base[None]
        rules = self._rules(users)
        antecedents = self.train.profiles(queries)[:, rules.items].toarray()
        antecedents[
            np.ix_(~antecedents.any(axis=1), np.argsort(-base[rules.items], kind="stable")[:_SEEDS])
        ] = 1
        strength = np.zeros((len(queries), len(base)))
        strength[:, rules.items] = (
            antecedents
            @ rules.confidence.astype(float)
            / antecedents.sum(axis=1, keepdims=True).clip(1)
        )
        return (
            strength + 1e-3 * base
            if scoring == "rules"
            else base * (1 + self.params.rule_weight * strength)
        )

    def remarks(self, queries: Queries) -> list[str]:
        if not len(self.communities):
            return [
                f"There is no community at k = {self.params.k}; all training users served as one."
            ]
        joined = sum(
            len(rows)
            for rows, near in self.similarities(queries)
            if (self.communities & self._is_close(near)).any()
        )
        return [
            f"{joined / len(queries):.0%} of the test users have a community of their own; the rest take the nearest."
        ]
