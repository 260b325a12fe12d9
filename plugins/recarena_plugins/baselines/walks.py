"""Random walks on the graph of who has which item."""

from pydantic import PositiveInt
from scipy.sparse import csr_array

from recarena import Context, Model, Train
from recarena_plugins.baselines.defaults import is_dense, settled
from recarena_plugins.baselines.profiles import WeightsModel
from recarena_plugins.baselines.scaling import scaled
from recarena_plugins.bounds import Exponent
from recarena_plugins.kernels.nearest import nearest_others


class RP3beta(WeightsModel):
    """RP3beta (Paudel et al., 2016): the chance of a walk from a user, by an item and a user.

    Each step's chance is raised to `alpha`, and the sum is divided by the last item's number of
    users to the power `beta`.
    """

    class Params(Model.Params):
        neighbours: PositiveInt = 200
        alpha: Exponent = 0.6
        beta: Exponent | None = None  # 0.6 on dense data, and 0.3 on sparse data

    search = {
        "neighbours": {"low": 20, "high": 1000, "log": True},
        "alpha": {"low": 0.1, "high": 1.2},
        "beta": {"low": 0.0, "high": 0.8},
    }
    portfolio = [
        {"neighbours": 50, "alpha": 0.8, "beta": 0.6},
        {"neighbours": 500, "alpha": 0.6, "beta": 0.3},
        {"neighbours": 500, "alpha": 0.4, "beta": 0.1},
    ]

    def fit(self, train: Train, context: Context) -> None:
        self.train = train
        self.params = settled(self.params, beta=0.6 if is_dense(train) else 0.3)
        params = self.params
        n_weights = train.n_items * min(params.neighbours, train.n_items)
        context.reserve(40 * n_weights, "The table of item neighbours")
        by_user = train.matrix()
        user_sizes, item_sizes = by_user.sum(axis=1).clip(1), by_user.sum(axis=0).clip(1)
        to_users = scaled(csr_array(by_user.T), rows=item_sizes**-params.alpha)
        to_items = scaled(by_user, rows=user_sizes**-params.alpha, columns=item_sizes**-params.beta)
        self.weights = nearest_others(to_users, to_items, params.neighbours, context.threads)
