"""Inputs that several models derive from the training rows."""

from dataclasses import dataclass

import numpy as np

from recarena import TEXT_VECTOR, Array, Context, Features, Train

_MAX_LEVELS = 20
_FOLDS = 10
_PRIOR = 5  # imagined ratings at the overall mean, which steady the mean of few real ones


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
    absent = []
    if "genres" not in train.item_features:
        absent.append("genres")
    if not len(demographics(train.user_features)):
        absent.append("user attributes")
    return [f"The data has no {name}, so the model ran without them." for name in absent]


def rating_levels(ratings: Array) -> Array:
    """The distinct ratings, ascending. A scale with over 20 gets 20 even steps instead."""
    levels = np.unique(ratings)
    if len(levels) > _MAX_LEVELS:
        return np.linspace(levels[0], levels[-1], _MAX_LEVELS, dtype=np.float32)
    return levels


def level_of(ratings: Array, levels: Array) -> Array:
    """For each rating, the index of the nearest of the ascending `levels`."""
    midpoints = (levels[1:] + levels[:-1]) / 2
    return np.searchsorted(midpoints, ratings)


def mean_ratings(keys: Array, ratings: Array, n_keys: int, prior: float) -> Array:
    """The mean rating of each user or item, drawn towards the overall mean.

    mean = overall + sum(rating - overall) / (count + prior)

    Args:
        keys: Each rating's user or item, [N].
        ratings: [N].
        n_keys: How many users or items there are.
        prior: How many imagined ratings at the overall mean each one gets.

    Returns:
        Float32 [n_keys], with the overall mean where there is no rating.
    """
    overall = ratings.mean(dtype=np.float64)
    counts = np.bincount(keys, minlength=n_keys)
    deviations = np.bincount(keys, ratings - overall, n_keys)
    return np.asarray(overall + deviations / np.maximum(counts + prior, 1), np.float32)


@dataclass(frozen=True)
class RatingStatistics:
    """The log count and the mean rating of each user or item.

    Attributes:
        of_keys: [users or items, 2], for prediction.
        of_rows: [training rows, 2], for training. A row's mean comes from the other folds, so
            that its input never holds its own rating.
    """

    of_keys: Array
    of_rows: Array

    @classmethod
    def of(
        cls, keys: Array, ratings: Array, n_keys: int, rng: np.random.Generator
    ) -> "RatingStatistics":
        """Compute them from each training row's user or item [N] and its rating [N]."""
        log_counts = np.log1p(np.bincount(keys, minlength=n_keys)).astype(np.float32)
        means = mean_ratings(keys, ratings, n_keys, _PRIOR)
        folds = rng.permutation(len(keys)) % _FOLDS
        out_of_fold_means = np.zeros(len(keys), np.float32)
        if len(keys) > 1:  # a lone row has no other fold
            for fold in range(_FOLDS):
                inside = folds == fold
                from_outside = mean_ratings(keys[~inside], ratings[~inside], n_keys, _PRIOR)
                out_of_fold_means[inside] = from_outside[keys[inside]]
        return cls(
            of_keys=np.stack([log_counts, means], axis=1),
            of_rows=np.stack([log_counts[keys], out_of_fold_means], axis=1),
        )


def unit_text_vectors(train: Train, centring: float = 1.0) -> Array:
    """Each item's text at a length of 1, or zeros where it has none: [n_items, width].

    A share `centring` of the mean vector is taken off first, as what all texts share tells nothing.
    """
    text = train.item_features[TEXT_VECTOR]
    has_text = text.is_given()
    centred = (text.values - centring * text.values[has_text].mean(axis=0)) * has_text[:, None]
    lengths = np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    return np.asarray(centred / lengths, np.float32)
