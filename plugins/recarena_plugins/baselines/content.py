"""Items whose text is like that of a user's own. It can rank items that no one has had."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from recarena import TEXT_VECTOR, Array, Context, Model, Queries, Train
from recarena_plugins.baselines.profiles import ProfileModel
from recarena_plugins.inputs import unit_text_vectors


class ContentKNN(ProfileModel):
    """Scores an item by the sum of its text's cosine similarities to the user's items."""

    class Params(Model.Params):
        # The share of the mean vector that is taken off each. What all texts share tells nothing.
        centring: Annotated[float, Field(ge=0, le=1)] = 1.0

    search = {"centring": {"low": 0.0, "high": 1.0, "step": 0.25}}

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        self.has_text = train.item_features[TEXT_VECTOR].is_given()
        self.vectors = unit_text_vectors(train, self.params.centring)

    def known_items(self) -> Array:
        return self.has_text

    def predict(self, queries: Queries, profiles: csr_array, items: Array) -> Array:
        return np.asarray(np.einsum("bd,bcd->bc", profiles @ self.vectors, self.vectors[items]))

    def predict_all(self, profiles: csr_array) -> Array:
        return np.asarray(profiles @ self.vectors @ self.vectors.T)

    def item_vectors(self) -> Array:
        return self.vectors
