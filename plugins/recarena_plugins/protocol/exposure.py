"""Metrics of which items are listed, whether or not they are hits."""

from abc import abstractmethod

import numpy as np

from recarena import Array, Lists, Metric, Ratio, Train


def _sum_over_list(value_of_item: Array, lists: Lists) -> Array:
    return np.asarray((value_of_item[lists.items] * (lists.items >= 0)).sum(axis=1))


class Novelty(Metric):
    """The mean of -log2(p) over listed items, where p = (item's rows + 1) / (users + 1)."""

    digits = 2
    uses_features = False

    def measure(self, lists: Lists, train: Train) -> Ratio:
        bits = -np.log2((train.item_counts + 1) / (train.n_users + 1))
        return Ratio(_sum_over_list(bits, lists), (lists.items >= 0).sum(axis=1))


class Diversity(Metric):
    """The mean cosine distance between the genres of two items of a list."""

    needs = ("genres",)

    def measure(self, lists: Lists, train: Train) -> Array:
        from scipy.sparse import csr_array, diags_array  # slow to import

        genres = train.item_features["genres"].matrix().astype(np.float64)
        n_genres = genres.sum(axis=1)
        unit_vectors = diags_array(1 / np.sqrt(np.maximum(n_genres, 1))) @ genres

        is_counted = (lists.items >= 0) & (n_genres[lists.items] > 0)
        places = np.nonzero(is_counted)[0], lists.items[is_counted]
        listed = csr_array((np.ones(is_counted.sum()), places), (len(is_counted), train.n_items))

        # The square of a sum of n unit vectors is n, plus the cosines of all ordered pairs.
        n = is_counted.sum(axis=1)
        cosines = (listed @ unit_vectors).power(2).sum(axis=1) - n
        return np.where(n > 1, 1 - cosines / np.maximum(n * (n - 1), 1), np.nan)


class _OfAllLists(Metric):
    """A figure of all lists together, which each case gets as a jackknife pseudo-value.

    The mean of those is the figure itself, and their spread gives its interval.
    """

    averages_users = False
    uses_features = False

    def measure(self, lists: Lists, train: Train) -> Array:
        exposure = np.bincount(lists.items[lists.items >= 0], minlength=train.n_items)
        figure, effect_of_item = self.figure(exposure)
        effects = _sum_over_list(effect_of_item, lists)
        return np.asarray(figure + len(effects) * (effects - effects.mean()))

    @abstractmethod
    def figure(self, exposure: Array) -> tuple[float, Array]:
        """From each item's number of appearances: the figure, and what one appearance adds."""


class Coverage(_OfAllLists):
    def figure(self, exposure: Array) -> tuple[float, Array]:
        return float((exposure > 0).mean()), (exposure == 1) / len(exposure)


class Gini(_OfAllLists):
    lower_is_better = True

    def figure(self, exposure: Array) -> tuple[float, Array]:
        ordered = np.sort(exposure)
        n_below = np.searchsorted(ordered, exposure)
        n_above = len(ordered) - np.searchsorted(ordered, exposure, side="right")
        slopes = (n_below - n_above) / len(ordered)
        gini = float(slopes @ exposure / exposure.sum())
        return gini, (slopes - gini) / exposure.sum()
