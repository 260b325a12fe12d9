"""The k-clique recommender, and the nearest-profiles baseline that it is compared with."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, hstack, vstack

from recarena import Array, Context, Features, Model, Queries, Train
from recarena_plugins.inputs import demographics
from recarena_plugins.kclique.cache import GroupCache
from recarena_plugins.kclique.communities import k_clique_communities
from recarena_plugins.kclique.verdicts import Jury, Rules, Verdict

Share = Annotated[float, Field(gt=0, le=1)]
_AGE_BANDS = (18, 25, 35, 45, 50, 56)  # those of MovieLens-1M
_SEEDS = 10  # for a user with no history, rules start from so many of the group's best movies
_CELLS = 2**21  # similarities held at once
_LINK_BYTES = 300  # in networkx, for each direction of a link


def _distinct_rows(vectors: csr_array) -> tuple[csr_array, Array]:
    """The distinct ones of one-hot rows, and for each row its number among them."""
    vectors = vectors.sorted_indices()
    numbers: dict[bytes, int] = {}
    number_of_row = np.empty(vectors.shape[0], np.int64)
    for row, (start, end) in enumerate(pairwise(vectors.indptr)):
        columns = vectors.indices[start:end].tobytes()
        number_of_row[row] = numbers.setdefault(columns, len(numbers))
    _, first_rows = np.unique(number_of_row, return_index=True)
    return vectors[first_rows], number_of_row


def _number_matrix(numbers: Array, levels: Array) -> csr_array:
    """One-hot rows [N, levels + 1]. The last column is for a number outside the sorted `levels`."""
    rows = np.flatnonzero(~np.isnan(numbers))
    given = numbers[rows]
    columns = np.searchsorted(levels, given)
    is_level = levels.take(columns, mode="clip") == given
    columns[~is_level] = len(levels)
    ones = np.ones(len(rows), np.float32)
    return csr_array((ones, (rows, columns)), shape=(len(numbers), len(levels) + 1))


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
        self.profiles, self.profile_of = _distinct_rows(self._one_hot(known))
        self.sizes = np.bincount(self.profile_of)
        self.verdicts = GroupCache[Verdict](value_bytes=24 * train.n_items)

    def _banded(self, name: str, values: Array) -> Array:
        is_banded = name == "age" and self.params.age_bands
        return (
            np.where(np.isnan(values), np.nan, np.digitize(values, _AGE_BANDS))
            if is_banded
            else values
        )

    def _one_hot(self, features: Features) -> csr_array:
        """Unit vectors. A number is a category too; one that no training user has still counts in the length."""
        features = demographics(features)
        blocks = [features.of_kind("categorical", "multi").matrix()]
        for name, levels in self.values.items():
            numbers = self._banded(name, features[name].values)
            blocks.append(_number_matrix(numbers, levels))
        vectors = csr_array(hstack(blocks, format="csr"))
        norms = np.sqrt(vectors.power(2).sum(axis=1))
        vectors.data /= np.repeat(norms, np.diff(vectors.indptr))
        return vectors

    def _cosines(self, profiles: csr_array) -> Iterator[Array]:
        """Each profile's similarity to the known ones, in blocks [some profiles, known]."""
        step = max(1, _CELLS // max(self.profiles.shape))
        for start in range(0, profiles.shape[0], step):
            block = profiles[start : start + step].toarray()
            yield (self.profiles @ block.T).T.round(5)

    def similarities(self, queries: Queries) -> Iterator[tuple[Array, Array]]:
        """For each distinct profile: its queries, and its cosines with the known profiles."""
        profiles, owners = _distinct_rows(self._one_hot(queries.user_features))
        for number, similarity in enumerate(chain.from_iterable(self._cosines(profiles))):
            yield np.flatnonzero(owners == number), similarity

    def verdict(self, users: Array) -> Verdict:
        return self.verdicts.get(users, lambda: self.jury.verdict(users, self.params.depth))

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
        self.communities = k_clique_communities(self._links(context), self.sizes, self.params.k)
        n_rule_items = min(self.params.rule_items, train.n_items)
        self.rules = GroupCache[Rules](value_bytes=2 * n_rule_items**2)
        # Mining rules is training, so do it now for as many common profiles as can be kept.
        commonest = np.argsort(-self.sizes, kind="stable")[: self.rules.capacity]
        for similarity in chain.from_iterable(self._cosines(self.profiles[commonest])):
            self._rules(self.group(similarity))

    def _links(self, context: Context) -> csr_array:
        """Which known profiles are close enough to be linked, [profiles, profiles]."""
        purpose = f"The graph of {len(self.sizes):,} profiles at this `threshold`"
        blocks = []
        n_links = 0
        for similarity in self._cosines(self.profiles):
            links = csr_array(self._is_close(similarity))
            n_links += links.nnz
            context.reserve(_LINK_BYTES * n_links, purpose)
            blocks.append(links)
        return csr_array(vstack(blocks, format="csr"))

    def _nearest_members(self, similarity: Array) -> Array:
        """For each community, the similarity of its profile that is most like the given one."""
        of_members = similarity[self.communities.indices]
        return np.maximum.reduceat(of_members, self.communities.indptr[:-1])

    def _is_close(self, similarity: Array) -> Array:
        return np.asarray(similarity >= self.params.threshold - 1e-5)

    def group(self, similarity: Array) -> Array:
        """Every community with a member that is similar enough; else the nearest; else all users."""
        if not self.communities.nnz:
            return self.members
        nearest = self._nearest_members(similarity)
        joined = (
            self._is_close(nearest) if self._is_close(nearest).any() else nearest == nearest.max()
        )
        is_held = np.zeros(len(self.sizes), bool)
        is_held[self.communities[joined].indices] = True
        return np.asarray(self.members[is_held[self.profile_of]])

    def _rules(self, users: Array) -> Rules:
        def mine() -> Rules:
            return self.jury.rules(users, self.verdict(users), self.params)

        return self.rules.get(users, mine)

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
        if not self.communities.nnz:
            return [
                f"There is no community at k = {self.params.k}; all training users served as one."
            ]
        joined = sum(
            len(rows)
            for rows, near in self.similarities(queries)
            if self._is_close(self._nearest_members(near)).any()
        )
        return [
            f"{joined / len(queries):.0%} of the test users have a community of their own; the rest take the nearest."
        ]
