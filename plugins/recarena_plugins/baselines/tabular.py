"""Regressors of ratings on a table of features, all of which come from training rows."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from recarena import Array, CannotRun, Context, Model, Queries, Train
from recarena_plugins.inputs import RatingStatistics

Trees = Annotated[int, Field(ge=1, le=10_000)]
_CELLS = 2**23  # of the table that is scored at once


class Tabular(Model):
    """A regressor on the user's and the item's `RatingStatistics`, and its genres and year."""

    @abstractmethod
    def regressor(self, context: Context, n_rows: int) -> Any:
        """An unfitted estimator with scikit-learn's interface, for a table of `n_rows`."""

    def fit(self, train: Train, context: Context) -> None:
        rng = np.random.default_rng(context.seed)
        self.users = RatingStatistics.of(train.users, train.ratings, train.n_users, rng)
        self.items = RatingStatistics.of(train.items, train.ratings, train.n_items, rng)
        self.attributes = train.item_features.named("genres", "year").matrix()
        self.width = 4 + self.attributes.shape[1]
        # The table in float32, the parts that it is made of, and the regressor's own copy.
        purpose = f"A table of {len(train):,} ratings by {self.width:,} features"
        context.reserve(12 * len(train) * self.width, purpose)
        table = self._table(self.users.of_rows, self.items.of_rows, train.items)
        self.model = self.regressor(context, len(table)).fit(table, train.ratings)

    def _table(self, user_statistics: Array, item_statistics: Array, items: Array) -> Array:
        """The features [N, width] of N pairs."""
        # Distances should rest on the mean ratings most; trees do not mind the scales.
        scales = (0.1, 1)  # of the log count and the mean
        attributes = (0.1 * self.attributes[items]).toarray()
        columns = [user_statistics * scales, item_statistics * scales, attributes]
        return np.hstack(columns, dtype=np.float32)

    def score(self, queries: Queries, items: Array) -> Array:
        pair_users = np.repeat(queries.users, items.shape[1])
        pair_items = items.ravel()
        step = max(1, _CELLS // self.width)
        ratings = []
        for start in range(0, items.size, step):
            users = pair_users[start : start + step]
            candidates = pair_items[start : start + step]
            table = self._table(
                self.users.of_keys[users], self.items.of_keys[candidates], candidates
            )
            ratings.append(self.model.predict(table))
        return np.concatenate(ratings).reshape(items.shape)


class KNN(Tabular):
    """The mean rating of the nearest training rows, by scikit-learn."""

    class Params(Model.Params):
        neighbours: PositiveInt = 100

    search = {"neighbours": {"low": 5, "high": 500, "log": True}}

    def regressor(self, context: Context, n_rows: int) -> Any:
        return KNeighborsRegressor(min(self.params.neighbours, n_rows), algorithm="brute")


class DecisionTree(Tabular):
    """A regression tree (Breiman et al., 1984), by scikit-learn."""

    class Params(Model.Params):
        leaf_size: PositiveInt = 300

    search = {"leaf_size": {"low": 10, "high": 2000, "log": True}}

    def regressor(self, context: Context, n_rows: int) -> Any:
        return DecisionTreeRegressor(
            min_samples_leaf=self.params.leaf_size, random_state=context.seed
        )


class RandomForest(Tabular):
    """A random forest (Breiman, 2001), by scikit-learn."""

    class Params(Model.Params):
        trees: Trees = 50
        leaf_size: PositiveInt = 30
        feature_share: Annotated[float, Field(gt=0, le=1)] = 0.3

    search = {
        "leaf_size": {"low": 5, "high": 200, "log": True},
        "feature_share": {"low": 0.15, "high": 0.7},
    }

    def regressor(self, context: Context, n_rows: int) -> Any:
        params = self.params
        return RandomForestRegressor(
            params.trees,
            min_samples_leaf=params.leaf_size,
            max_features=params.feature_share,
            n_jobs=context.threads,
            random_state=context.seed,
        )


class XGBoost(Tabular):
    """Gradient-boosted trees (Chen and Guestrin, 2016), by the `xgboost` library."""

    class Params(Model.Params):
        trees: Trees = 200
        depth: PositiveInt = 5
        learning_rate: PositiveFloat = 0.05

    search = {
        "depth": {"low": 2, "high": 8},
        "learning_rate": {"low": 0.01, "high": 0.2, "log": True},
    }

    def regressor(self, context: Context, n_rows: int) -> Any:
        try:
            from xgboost import XGBRegressor
        except ImportError:
            reason = "it needs the extra `xgboost`: pip install 'recarena[xgboost]'"
            raise CannotRun(reason) from None
        params = self.params
        return XGBRegressor(
            n_estimators=params.trees,
            max_depth=params.depth,
            learning_rate=params.learning_rate,
            subsample=0.8,
            n_jobs=context.threads,
            random_state=context.seed,
        )
