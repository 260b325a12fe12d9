"""SLIST (Choi et al., 2021): a ridge regression from the latest items to the next."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, vstack

from recarena import Context
from recarena_plugins.baselines import ridge
from recarena_plugins.baselines.next_item import NextItemWeights
from recarena_plugins.baselines.scaling import damped_users, scaled
from recarena_plugins.bounds import Exponent, Share

_MOST_EXACT_ITEMS = 6000  # whose matrix takes a few seconds to invert


class SLIST(NextItemWeights):
    """One matrix of weights predicts each next item, and each of a user's items from the others."""

    class Params(NextItemWeights.Params):
        steps: PositiveInt = 10
        fading: Exponent = 0.9
        discount: Share = 0.0
        similarity: NonNegativeFloat = 0.1  # the weight of the second task
        l2: PositiveFloat = 40.0
        l2_per_row: NonNegativeFloat = 1.0  # is added to an item's penalty for each of its rows
        trust: Share = 0.2  # a user's item with n rows counts n ^ trust
        neighbours: PositiveInt = 300

    search = {
        "fading": {"low": 0.2, "high": 1.6},
        "pair_fading": {"low": 0.0, "high": 1.3},
        "similarity": {"low": 0.01, "high": 3.0, "log": True},
        "l2": {"low": 5.0, "high": 1000.0, "log": True},
        "discount": {"low": 0.0, "high": 0.3},
    }
    portfolio = [
        {"fading": 1.1, "pair_fading": 0.7, "similarity": 0.03, "l2": 20.0, "discount": 0.0},
        {"fading": 0.7, "pair_fading": 0.7, "similarity": 1.0, "l2": 20.0, "discount": 0.15},
        {"fading": 0.4, "pair_fading": 0.2, "similarity": 1.0, "l2": 100.0, "discount": 0.0},
    ]

    def learn(self, sources: csr_array, targets: csr_array, context: Context) -> csr_array:
        train, params = self.train, self.params
        roots = np.sqrt(damped_users(train, params.damping))  # since errors are squared
        whole = scaled(train.matrix(), rows=roots * params.similarity**0.5)
        design = csr_array(vstack([scaled(sources, rows=roots[train.users]), whole]))
        targets = csr_array(vstack([scaled(targets, rows=roots[train.users]), whole]))
        sizes = train.item_counts.clip(1)
        penalties = params.l2 + params.l2_per_row * sizes
        regress = ridge.on_all_others if train.n_items <= _MOST_EXACT_ITEMS else ridge.on_neighbours
        weights = regress(design, targets, penalties, params.neighbours, context)
        return scaled(weights, rows=sizes**params.trust)
