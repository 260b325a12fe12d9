"""Inputs that several models derive from the training rows."""

from dataclasses import dataclass

import numpy as np

from recarena import Array, Context, Features, Train

_MOST_LEVELS = 20
_FOLDS = 10


def demographics(features: Features) -> Features:
    """Every user attribute but text and postcodes, which are nearly ids."""
    usable = features.of_kind("categorical", "multi", "numeric")
    return usable.named(*(name for name in usable.columns if name not in ("zip", "zip_code")))


def dense_attributes(features: Features, context: Context, copies: int = 4) -> Array:
    """`features.dense()`, unless it would not fit in memory.

    Args:
        features: The attributes of N users or items.
        context: The job, which is skipped if it lacks the memory.
        copies: How many float32 arrays of this size the caller holds at once, snapshots included.

    Returns:
        A float32 array [N, width].
    """
    matrix = features.matrix()
    n_rows, width = matrix.shape
    purpose = f"A table of {n_rows:,} by {width:,} values of {' and '.join(features.columns)}"
    context.reserve(4 * copies * n_rows * width, purpose)
    return np.asarray(matrix.toarray())


def absent_inputs(train: Train) -> list[str]:
    """Remarks for a model that reads genres and demographics where the data has them."""
    has = {
        "genres": "genres" in train.item_features,
        "user attributes": len(demographics(train.user_features)),
    }
    return [
        f"The data has no {name}, so the model ran without them."
        for name, found in has.items()
        if not found
    ]


def rating_levels(ratings: Array) -> tuple[Array, Array]:
    """The distinct ratings, and each rating's level. A continuous scale is rounded to even steps."""
    levels = np.unique(ratings)
    if len(levels) > _MOST_LEVELS:
        levels = np.linspace(levels[0], levels[-1], _MOST_LEVELS, dtype=np.float32)
    return levels, level_of(ratings, levels)


def level_of(ratings: Array, levels: Array) -> Array:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, ratings)


def mean_ratings(keys: Array, ratings: Array, n_keys: int, prior: float) -> Array:
    """The mean rating of each key, drawn towards the overall mean as if by `prior` more ratings."""
    overall = ratings.mean(dtype=np.float64)
    counts = np.bincount(keys, minlength=n_keys)
    means = overall + np.bincount(keys, ratings - overall, n_keys) / np.maximum(counts + prior, 1)
    return np.asarray(means, np.float32)


@dataclass(frozen=True)
class RatingStatistics:
    """The log count and the mean rating of each user or item."""

    of_keys: Array  # [keys, 2], for prediction
    of_rows: (
        Array  # [training rows, 2], from other folds, so that no row's input holds its own rating
    )

    @classmethod
    def of(
        cls, keys: Array, ratings: Array, n_keys: int, rng: np.random.Generator
    ) -> "RatingStatistics":
        counts = np.log1p(np.bincount(keys, minlength=n_keys)).astype(np.float32)
        folds, means = rng.permutation(len(keys)) % _FOLDS, np.zeros(len(keys), np.float32)
        for fold in range(_FOLDS if len(keys) > 1 else 0):
            others = folds != fold
            means[~others] = mean_ratings(keys[others], ratings[others], n_keys, 5)[keys[~others]]
        return cls(
            np.stack([counts, mean_ratings(keys, ratings, n_keys, 5)], 1),
            np.stack([counts[keys], means], 1),
        )
