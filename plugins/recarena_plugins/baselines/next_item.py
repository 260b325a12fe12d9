"""The base of models that map a faded history to the next item by sparse weights."""

from abc import abstractmethod

from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, eye_array

from recarena import Context, Model, Queries, Train
from recarena_plugins.baselines.defaults import is_dense, settled
from recarena_plugins.baselines.histories import faded, next_item_examples
from recarena_plugins.baselines.neighbours import item_neighbours
from recarena_plugins.baselines.profiles import WeightsModel
from recarena_plugins.baselines.scaling import scaled
from recarena_plugins.bounds import Exponent, Share
from recarena_plugins.kernels.nearest import nearest_others

_BRANCHES = 30  # of one step from an item
_ADDED_WEIGHTS = 200  # that each item gains from each kind of path


class NextItemWeights(WeightsModel):
    """Each item of a faded history adds its row of weights to the scores.

    The parameters that are None follow from the training rows.
    """

    class Params(Model.Params):
        steps: PositiveInt = 20  # how many earlier rows a training row is paired with
        pair_fading: Exponent = 0.7  # among those rows
        fading: Exponent | None = None  # in a query's history
        time_fading: Exponent = 0.25  # in both
        damping: Share = 0.3  # a user with n rows counts n ^ -damping
        discount: Share | None = None  # an item with n rows has its score divided by n ^ discount
        onward: NonNegativeFloat | None = None  # the weight of the successors' own successors
        borrowing: NonNegativeFloat | None = None  # the weight of the successors of similar items
        repeat: NonNegativeFloat | None = None  # each item's bonus to itself

    @abstractmethod
    def learn(self, sources: csr_array, targets: csr_array, context: Context) -> csr_array:
        """Faded histories and next items, each [rows, n_items] -> weights [n_items, n_items]."""

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        self.params = settled(self.params, **_defaults(train))
        params = self.params
        examples = next_item_examples(
            train, params.steps, params.pair_fading, params.time_fading, context
        )
        weights = self._with_longer_paths(self.learn(*examples, context), context)
        weights = scaled(weights, columns=train.item_counts.clip(1) ** -params.discount)
        # The bonus is measured against a typical item's best successor, so it suits any data.
        typical = weights.max(axis=1).toarray()[train.items].mean() or 1
        self.weights = scaled(weights + params.repeat * typical * eye_array(train.n_items))

    def _with_longer_paths(self, weights: csr_array, context: Context) -> csr_array:
        """In sparse data, most pairs that could follow each other have never been seen."""
        n_items, params, threads = self.train.n_items, self.params, context.threads
        context.reserve(64 * n_items * _ADDED_WEIGHTS, "The table of each item's successors")
        positive = weights.maximum(0)
        if params.onward:
            chances = scaled(positive, rows=1 / positive.sum(axis=1).clip(1e-9))
            step = nearest_others(chances, eye_array(n_items, format="csr"), _BRANCHES, threads)
            weights += params.onward * nearest_others(positive, step, _ADDED_WEIGHTS, threads)
        if params.borrowing:
            walk = item_neighbours(self.train, _BRANCHES, asymmetry=0, damping=1, threads=threads)
            weights += params.borrowing * nearest_others(walk, positive, _ADDED_WEIGHTS, threads)
        return weights

    def profiles(self, queries: Queries) -> csr_array:
        return faded(self.train, queries, self.params.fading, self.params.time_fading)


def _defaults(train: Train) -> dict[str, float]:
    share_of_repeats = 1 - train.matrix().nnz / len(train)
    defaults = {"repeat": round(10 * share_of_repeats, 2)}
    if is_dense(train):  # whose histories are long, and whose pairs have mostly been seen
        return defaults | {"fading": 1.5, "discount": 0.3, "onward": 0.0, "borrowing": 0.0}
    return defaults | {"fading": 1.0, "discount": 0.1, "onward": 1.0, "borrowing": 1.0}
