"""The base class of models that are a torch network."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from recarena.api.arrays import Array
from recarena.api.inputs import NEW_USER, Context, Queries, Train
from recarena.api.model import Model
from recarena.nn.devices import find_device, has_bfloat16, repeatable
from recarena.nn.layers import use_fast_dropout
from recarena.nn.limits import build_within_memory
from recarena.nn.loop import train_epochs
from recarena.nn.optimizers import make_optimizer
from recarena.nn.params import TrainingParams
from recarena.nn.samplers import row_batches
from recarena.nn.schedules import OpenEnded, Schedule, SetLength

_MIN_STEPS = 40  # in an epoch; small data gets smaller batches


class NeuralModel(Model):
    """A model that is a torch network. Write `build`, `loss` and `predict`.

    This class brings the training loop, with its optimizers, schedule, devices and bfloat16.
    In shapes, B counts queries and C the candidates of each.

    Attributes:
        epochs_per_million: The least number of epochs on a million training rows, where `epochs`
            is not given.
        cells_per_call: The most queries times candidates in one call to `predict`.
        network: What `build` returned, on the device.
        train: The training rows.
        context: The job's seed, task and resources.
        device: Where the network is.
        rng: The seeded source of all NumPy draws.
    """

    class Params(TrainingParams):
        """The `TrainingParams`. A model adds its own, and may change the defaults."""

    epochs_per_million = 6.0
    cells_per_call = 2**16
    network: Any

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._given = set(self.params.model_fields_set)
        self._unsettled: dict[str, Any] = {}  # what `prepare` has replaced in `params`
        # A process's first optimizer spends seconds on imports. Keep them out of the fit's time.
        torch.optim.SGD([torch.zeros(1)])

    @abstractmethod
    def build(self, train: Train) -> nn.Module:
        """Make the untrained network, which is then kept as `self.network`.

        Args:
            train: The training rows. `self.params` is settled by now.

        Returns:
            The network, on the CPU.
        """

    @abstractmethod
    def loss(self, batch: Array) -> Tensor:
        """Compute the loss of one training step.

        Args:
            batch: One of `batches()`: by default, row numbers of `self.train`, [rows].

        Returns:
            The mean loss, a scalar.
        """

    @abstractmethod
    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        """Score candidates.

        Args:
            queries: B queries.
            items: Each query's candidates as item indices, [B, C].

        Returns:
            Scores, or ratings in the rating task, [B, C].
        """

    def predict_all(self, queries: Queries) -> Tensor | None:
        """Score every item, where there is a faster way than `predict`.

        Args:
            queries: B queries.

        Returns:
            Scores [B, n_items], or None to use `predict`.
        """
        return None

    def batches(self) -> Sequence[Array]:
        """Draw one epoch's batches.

        Returns:
            Arrays of row numbers of `self.train`, each of which is passed to `loss`.
        """
        return row_batches(len(self.train), self.batch_size, self.rng)

    def optimizer(self) -> torch.optim.Optimizer:
        """Make the optimizer of `self.network`.

        Returns:
            The one that `self.params` names. Each group's rate is the peak of its schedule.
        """
        return make_optimizer(self.network, self.params)

    @property
    def batch_size(self) -> int:
        """Training rows in a step, as `prepare` settled it."""
        return int(self.params.batch_size)

    @property
    def epochs(self) -> int:
        """The length of training, as `prepare` settled it, or its least if it has no set end."""
        return int(self.params.epochs or self.least_epochs or 0)

    def default_batch_size(self) -> int:
        """The batch size where none was given. It may read `self.train`, but there is no network.

        Returns:
            The default of `batch_size`, or less where an epoch would have under 40 steps.
        """
        size_for_enough_steps = max(32, len(self.train) // _MIN_STEPS)
        return min(int(self.params.batch_size), size_for_enough_steps)

    def settled_params(self) -> dict[str, Any]:
        """Choose the parameters that were left to `self.train` and `self.context`.

        Returns:
            Values by name. `prepare` writes them to `self.params`, which the record then holds.
        """
        defaults = self.Params.defaults_for(self.train)
        settled: dict[str, Any] = {name: defaults[name] for name in defaults.keys() - self._given}
        if "batch_size" not in self._given:
            settled["batch_size"] = self.default_batch_size()
        if self.params.epochs is None and not self.context.stops_fit:
            settled["epochs"] = self._usual_epochs()
        if self.params.precision == "auto":
            settled["precision"] = "bfloat16" if has_bfloat16(self.device) else "float32"
        return settled

    def _usual_epochs(self) -> int:
        # scale = sqrt(1,000,000 / rows), at most 4. So 250,000 rows get twice the epochs.
        scale = min(math.sqrt(1e6 / len(self.train)), 4)
        return max(2, round(self.epochs_per_million * scale))

    def _settle_params(self) -> None:
        # An earlier fit's choices were for its own data, so they are undone first.
        self.params = self.params.model_copy(update=self._unsettled)
        settled = self.settled_params()
        self._unsettled = {name: getattr(self.params, name) for name in settled}
        self.params = self.params.model_copy(update=settled)
        self.least_epochs = None if self.params.epochs else self._usual_epochs()

    def tensor(self, array: Array) -> Tensor:
        """Copy an array to the device.

        Args:
            array: Numbers or booleans, of any shape.

        Returns:
            A tensor of the same shape. Float64 becomes float32, as `mps` has none.
        """
        array = np.ascontiguousarray(array)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        return torch.tensor(array, device=self.device)

    def known(self, users: Array) -> Tensor:
        """Number users for an embedding table whose row 0 stands for every unknown user.

        Args:
            users: User indices [B], which may hold `NEW_USER`.

        Returns:
            Each index plus 1, or 0 for a user who has no training row, [B].
        """
        return self.tensor(np.where(self._is_trained(users), users + 1, 0))

    def _is_trained(self, users: Array) -> Array:
        has_rows = self.train.by_user.histories.lengths[users] > 0
        return np.asarray(has_rows & (users != NEW_USER))

    def can_personalise(self, queries: Queries) -> Array:
        """Whether the network has anything to go on. In ranking, other queries get popularity.

        Args:
            queries: B queries.

        Returns:
            Booleans [B]: the user has a training row, or a history that the model reads.
        """
        is_trained = self._is_trained(queries.users)
        if not self.reads_history:
            return is_trained
        return np.asarray(is_trained | (queries.histories.lengths > 0))

    def prepare(self, train: Train, context: Context) -> None:
        """Seed the random draws, settle the parameters, and build the network on the device.

        Args:
            train: The training rows.
            context: The job's seed, task and resources.

        Raises:
            CannotRun: The device is missing, or the network would not fit in memory.
        """
        torch.manual_seed(context.seed)
        torch.set_num_threads(context.threads)
        self.train = train
        self.context = context
        self.rng = np.random.default_rng(context.seed)
        self.device = find_device(context.device)
        self._settle_params()
        self.network = build_within_memory(lambda: self.build(train), context, self.device)
        use_fast_dropout(self.network)

    def fit(self, train: Train, context: Context) -> Iterator[float]:
        """Call `prepare`, then train, and yield each epoch's mean loss."""
        # The optimizer's moments of rarely used rows decay into denormal numbers, which are slow.
        torch.set_flush_denormal(True)
        try:
            self.prepare(train, context)
            with repeatable(self.device):
                yield from train_epochs(
                    self.network,
                    self.optimizer(),
                    self.batches,
                    self.loss,
                    self._schedule(),
                    self.params.precision == "bfloat16",
                    self.device,
                )
        finally:
            torch.set_flush_denormal(False)  # the switch also changes the caller's own arithmetic

    def _schedule(self) -> Schedule:
        if self.least_epochs is None:
            return SetLength(self.epochs, self.params.warmup)
        return OpenEnded(self.network, self.least_epochs, self.params.warmup)

    def snapshot(self) -> Self:
        """A copy that further training leaves alone."""
        copy = super().snapshot()
        # Copying scatters a recurrent layer's weights in memory, and cuDNN wants them in one block.
        for layer in copy.network.modules():
            if isinstance(layer, nn.RNNBase):
                layer.flatten_parameters()
        return copy

    @torch.no_grad()
    def score(self, queries: Queries, items: Array) -> Array:
        """Scores [B, C]: from `predict`, or popularity where `can_personalise` is false."""
        rows = self._rows_to_predict(queries)
        if len(rows) == len(queries):
            return self._predict_in_chunks(queries, items)
        scores = self.train.item_counts[items].astype(np.float32)
        if len(rows):
            scores[rows] = self._predict_in_chunks(queries.take(rows), items[rows])
        return scores

    @torch.no_grad()
    def score_all(self, queries: Queries) -> Array | None:
        """Scores [B, n_items], as `score` gives them, or None if `predict_all` gives none."""
        rows = self._rows_to_predict(queries)
        if not len(rows):
            return None
        with repeatable(self.device):
            predicted = self.predict_all(queries.take(rows))
        if predicted is None:
            return None
        if len(rows) == len(queries):
            return predicted.numpy(force=True)
        scores = np.tile(self.train.item_counts.astype(np.float32), (len(queries), 1))
        scores[rows] = predicted.numpy(force=True)
        return scores

    def _rows_to_predict(self, queries: Queries) -> Array:
        """The queries that go through the network. The others are scored by popularity."""
        if self.context.task != "ranking":  # counts are no ratings, and cold users have profiles
            return np.arange(len(queries))
        return np.flatnonzero(self.can_personalise(queries))

    def _predict_in_chunks(self, queries: Queries, items: Array) -> Array:
        step = max(1, self.cells_per_call // items.shape[1])
        scores = []
        with repeatable(self.device):
            for start in range(0, len(items), step):
                rows = np.arange(start, min(start + step, len(items)))
                scores.append(self.predict(queries.take(rows), self.tensor(items[rows])))
        return torch.cat(scores).numpy(force=True)
