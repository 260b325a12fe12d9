"""The paper's second stage, for any model: the top of the list is drawn across clusters of movies."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from recarena import Array, Context, Model, Queries, Reranker, Train
from recarena_plugins.inputs import dense_attributes

_ELBOW_SAMPLE = 5000  # items; the search fits KMeans once for each k


class KMeansReranker(Reranker):
    class Params(Reranker.Params):
        clusters: PositiveInt | Literal["elbow"] = "elbow"
        most_clusters: Annotated[int, Field(ge=1, le=200)] = 50
        shortlist: Annotated[int, Field(ge=1, le=1000)] = 20
        genre_weight: NonNegativeFloat = 1.0

    @property
    def depth(self) -> int:
        return int(self.params.shortlist)

    def fit(self, train: Train, model: Model, context: Context) -> None:
        vectors = model.item_vectors()
        if vectors is None:  # a model without embeddings borrows those of a truncated SVD
            _, scales, basis = randomized_svd(train.matrix(), 32, random_state=context.seed)
            vectors = basis.T * scales
        points = normalize(vectors)
        if "genres" in train.item_features:
            # Counting distinct points and KMeans each make copies.
            genres = dense_attributes(train.item_features.named("genres"), context, copies=8)
            genres = normalize(genres)
            points = np.hstack([points, self.params.genre_weight * genres])
        n_distinct = len(np.unique(points, axis=0))
        clusters = self.params.clusters
        if clusters == "elbow":
            sample = np.random.default_rng(context.seed).permutation(points)[:_ELBOW_SAMPLE]
            sizes = range(1, min(self.params.most_clusters, n_distinct) + 1)
            clusters = elbow(
                np.array([KMeans(k, random_state=context.seed).fit(sample).inertia_ for k in sizes])
            )
        self.cluster_of: Array = KMeans(
            min(clusters, n_distinct), n_init=4, random_state=context.seed
        ).fit_predict(points)

    def rerank(self, queries: Queries, items: Array, scores: Array) -> Array:
        """Each cluster's best item first, then each one's second best, and so on."""
        clusters = self.cluster_of[items]
        rounds = np.tril(clusters[:, :, None] == clusters[:, None, :], -1).sum(axis=2)
        return np.take_along_axis(items, np.argsort(rounds, axis=1, kind="stable"), axis=1)


def elbow(inertias: Array) -> int:
    """The k, from 1, whose inertia lies farthest below the line between the first and the last."""
    return int(np.argmax(np.linspace(inertias[0], inertias[-1], len(inertias)) - inertias)) + 1
