"""Counts of which item follows which."""

from scipy.sparse import csr_array

from recarena import Context
from recarena_plugins.baselines.next_item import NextItemWeights
from recarena_plugins.baselines.scaling import damped_users, scaled
from recarena_plugins.bounds import Share


class Transitions(NextItemWeights):
    """Sequential rules (Ludewig and Jannach, 2018), applied to a whole faded history."""

    class Params(NextItemWeights.Params):
        backward: Share = 0.3  # how much a pair counts in the opposite direction
        evening: Share = 0.6  # the counts from an item with n rows are divided by n ^ evening

    search = {
        "fading": {"low": 0.2, "high": 2.0},
        "pair_fading": {"low": 0.0, "high": 1.3},
        "backward": {"low": 0.0, "high": 1.0},
        "evening": {"low": 0.2, "high": 0.9},
        "discount": {"low": 0.0, "high": 0.5},
    }
    portfolio = [
        {"fading": 1.5, "pair_fading": 0.7, "backward": 0.1, "evening": 0.8, "discount": 0.3},
        {"fading": 1.0, "pair_fading": 1.0, "backward": 0.6, "evening": 0.7, "discount": 0.2},
        {"fading": 0.4, "pair_fading": 0.1, "backward": 0.8, "evening": 0.3, "discount": 0.05},
    ]

    def learn(self, sources: csr_array, targets: csr_array, context: Context) -> csr_array:
        train, params = self.train, self.params
        row_weights = damped_users(train, params.damping)[train.users]
        counts = sources.T @ scaled(targets, rows=row_weights)
        backward = params.backward if train.has_order else 1
        sizes = train.item_counts.clip(1)
        return scaled(counts + backward * counts.T, rows=sizes**-params.evening)
