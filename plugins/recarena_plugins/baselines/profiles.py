"""The bases of models that score from the items that a user has."""

from abc import abstractmethod

import numpy as np
from scipy.sparse import csr_array

from recarena import Array, Model, Queries, Train
from recarena_plugins.kernels.products import product

_CELLS = 2**22  # scores of the whole catalogue that are held at once


class ProfileModel(Model):
    """Scores a profile of each query. A profile that tells nothing gets popularity instead."""

    train: Train

    @abstractmethod
    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        """Profiles [B, n_items] and item indices [B, C] -> scores [B, C]."""

    def predict_all(self, profiles: csr_array) -> Array | None:
        """Scores of every item [B, n_items], where there is a faster way than `predict`."""
        return None

    def profiles(self, queries: Queries) -> csr_array:
        """How much each item says of each query, [B, n_items]. By default 1 if the user has it."""
        return self.train.profiles(queries)

    def known_items(self) -> Array:
        """Booleans [n_items]: the items that tell the model something about their user."""
        return self.train.item_counts > 0

    def score(self, queries: Queries, items: Array) -> Array:
        profiles = self.profiles(queries)
        scores = self.predict(queries, profiles, items)
        return self._or_popularity(scores, profiles, items)

    def score_all(self, queries: Queries) -> Array | None:
        profiles = self.profiles(queries)
        scores = self.predict_all(profiles)
        if scores is None:
            return None
        return self._or_popularity(scores, profiles, np.arange(self.train.n_items))

    def _or_popularity(self, scores: Array, profiles: csr_array, items: Array) -> Array:
        is_personal = profiles @ self.known_items() > 0
        if is_personal.all():
            return scores
        counts = self.train.item_counts[items].astype(np.float32)
        return np.where(is_personal[:, None], scores, counts)


class WeightsModel(ProfileModel):
    """Each item of a profile adds a sparse row of weights to the scores."""

    weights: csr_array  # [the user's item, the scored item]

    def predict_all(self, profiles: csr_array) -> Array:
        return product(profiles, self.weights)

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        return of_candidates(profiles @ self.weights, items)


class CatalogueModel(ProfileModel):
    """A model for which a few candidates cost as much as every item."""

    @abstractmethod
    def predict_all(self, profiles: csr_array) -> Array:
        """Profiles [B, n_items] -> scores [B, n_items]."""

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        size = 1 + _CELLS // self.train.n_items
        scores = np.empty(items.shape, np.float32)
        for start in range(0, len(items), size):
            rows = slice(start, start + size)
            scores[rows] = np.take_along_axis(self.predict_all(profiles[rows]), items[rows], axis=1)
        return scores


def of_candidates(scores: csr_array, items: Array) -> Array:
    """Sparse scores [B, n_items] -> those of the candidates [B, C]."""
    # Look-ups in a sparse array are slow, and pay only for a tiny share of the catalogue.
    if scores.shape[1] <= 200 * items.shape[1]:
        return np.take_along_axis(scores.toarray(), items, axis=1)
    rows = np.repeat(np.arange(len(items)), items.shape[1])
    return np.asarray(scores.sorted_indices()[rows, items.ravel()]).reshape(items.shape)
