"""The base of models that score from the set of items that a user has."""

from abc import abstractmethod

import numpy as np
from scipy.sparse import csr_array

from recarena import Array, Model, Queries, Train


class ProfileModel(Model):
    """Scores `train.profiles(queries)`. A profile that tells nothing gets popularity instead."""

    train: Train

    @abstractmethod
    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        """Profiles [B, n_items] and item indices [B, C] -> scores [B, C]."""

    def predict_all(self, profiles: csr_array) -> Array | None:
        """Scores of every item [B, n_items], where there is a faster way than `predict`."""
        return None

    def known_items(self) -> Array:
        """Booleans [n_items]: the items that tell the model something about their user."""
        return self.train.item_counts > 0

    def score(self, queries: Queries, items: Array) -> Array:
        profiles = self.train.profiles(queries)
        scores = self.predict(queries, profiles, items)
        return self._or_popularity(scores, profiles, items)

    def score_all(self, queries: Queries) -> Array | None:
        profiles = self.train.profiles(queries)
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
