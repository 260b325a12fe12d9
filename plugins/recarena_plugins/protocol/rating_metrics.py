"""Metrics of predicted ratings, over all held-out rows."""

import numpy as np

from recarena import Array, RatingMetric, Ratings, Ratio, Train


class _OfRatings(RatingMetric):
    uses_features = False


def _errors(ratings: Ratings) -> Array:
    return np.asarray(ratings.predicted - ratings.actual)


class MSE(_OfRatings):
    lower_is_better = True

    def measure(self, ratings: Ratings, train: Train) -> Array:
        return _errors(ratings) ** 2


class RMSE(MSE):
    is_root = True


class MAE(_OfRatings):
    lower_is_better = True

    def measure(self, ratings: Ratings, train: Train) -> Array:
        return np.abs(_errors(ratings))


class MAPE(_OfRatings):
    """Rows that are rated 0 are left out."""

    lower_is_better = True
    digits = 2

    def measure(self, ratings: Ratings, train: Train) -> Array:
        actual = np.where(ratings.actual == 0, np.nan, ratings.actual)
        return np.asarray(100 * np.abs(_errors(ratings) / actual))


class R2(_OfRatings):
    def measure(self, ratings: Ratings, train: Train) -> Ratio:
        spread = (ratings.actual - ratings.actual.mean()) ** 2
        return Ratio(spread - _errors(ratings) ** 2, spread)


def _liked(ratings: Ratings) -> tuple[Array, Array]:
    """1 where a row is liked: by the model's rating, and by the user's."""
    return 1.0 * (ratings.predicted >= ratings.liked), 1.0 * (ratings.actual >= ratings.liked)


class Precision(_OfRatings):
    def measure(self, ratings: Ratings, train: Train) -> Ratio:
        predicted, actual = _liked(ratings)
        return Ratio(predicted * actual, predicted)


class Recall(_OfRatings):
    def measure(self, ratings: Ratings, train: Train) -> Ratio:
        predicted, actual = _liked(ratings)
        return Ratio(predicted * actual, actual)


class F1(_OfRatings):
    def measure(self, ratings: Ratings, train: Train) -> Ratio:
        predicted, actual = _liked(ratings)
        return Ratio(2 * predicted * actual, predicted + actual)
