"""The one training loop."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from recarena.api.arrays import Array
from recarena.api.inputs import NEW_USER, Context, Queries, Train
from recarena.api.model import Model
from recarena.errors import CannotRun
from recarena.nn.kernels import Precision, training_type
from recarena.nn.layers import speed_up
from recarena.nn.limits import build_within_memory
from recarena.nn.optimizers import Muon, matrices_of
from recarena.nn.samplers import row_batches

Rate = Annotated[float, Field(ge=0, lt=1)]
OptimizerName = Literal["adam", "muon", "sgd"]
_LEAST_STEPS = 40  # in an epoch; small data gets smaller batches


class NeuralModel(Model):
    """Write `build`, `loss` and `predict`. The loop brings optimizers, a schedule, devices and bfloat16."""

    class Params(Model.Params):
        epochs: PositiveInt | None = None
        optimizer: OptimizerName = "adam"
        learning_rate: PositiveFloat = 3e-3
        layer_rate: PositiveFloat = 1.0  # the share of the learning rate for all but embeddings
        batch_size: PositiveInt = 2048
        weight_decay: NonNegativeFloat = 0.0
        warmup: Rate = 0.05
        precision: Precision = "auto"

        # Other defaults, for each value of a model's `preset` field and for `optimizer: adam`.
        presets: ClassVar[dict[str, dict[str, Any]]] = {}
        adam_defaults: ClassVar[dict[str, Any]] = {}

        @model_validator(mode="before")
        @classmethod
        def _fill_in(cls, given: dict[str, Any]) -> dict[str, Any]:
            """Given values win over the preset, and the preset over `adam_defaults`."""
            preset = cls.presets.get(str(given.get("preset")), {})
            values = preset | given
            if values.get("optimizer") == "adam":
                return cls.adam_defaults | values
            return values

    epochs_per_million = 6.0  # the default length of training on a million rows
    cells_per_call = 2**16  # users times items in one call to `predict`
    network: Any

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._is_batch_size_given = "batch_size" in self.params.model_fields_set
        self._unsettled: dict[str, Any] = {}  # what `prepare` has replaced in `params`
        torch.optim.SGD(
            [torch.zeros(1)]
        )  # a process's first optimizer imports for seconds; keep that off the clock

    @abstractmethod
    def build(self, train: Train) -> nn.Module:
        """The untrained network. The loop keeps it as `self.network`."""

    @abstractmethod
    def loss(self, batch: Array) -> Tensor:
        """The mean loss of a batch of row numbers of `self.train`."""

    @abstractmethod
    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        """Item indices [B, C] -> scores [B, C]."""

    def predict_all(self, queries: Queries) -> Tensor | None:
        """Scores of every item [B, n_items], where there is a faster way than `predict`."""
        return None

    def batches(self) -> Sequence[Array]:
        """One epoch's batches."""
        return row_batches(len(self.train), self.batch_size, self.rng)

    def optimizer(self) -> torch.optim.Optimizer:
        rate, decay = self.params.learning_rate, self.params.weight_decay
        weights = list(self.network.parameters())
        if self.params.optimizer == "sgd":
            return torch.optim.SGD(weights, rate, 0.9, weight_decay=decay, fused=True)
        tables = {
            module.weight for module in self.network.modules() if isinstance(module, nn.Embedding)
        }
        matrices = matrices_of(self.network) if self.params.optimizer == "muon" else set()
        layers = [w for w in weights if w not in tables]
        groups: list[dict[str, Any]] = [
            {"params": [w for w in weights if w in tables], "lr": rate},
            {"params": [w for w in layers if w in matrices], "muon": self._dtype},
            {"params": [w for w in layers if w.ndim > 1 and w not in matrices]},
            {"params": [w for w in layers if w.ndim <= 1], "weight_decay": 0.0},
        ]
        return Muon(
            groups, rate * self.params.layer_rate, (0.9, 0.98), weight_decay=decay, fused=True
        )

    @property
    def batch_size(self) -> int:
        """Training rows in a step, as `prepare` settled it."""
        return int(self.params.batch_size)

    @property
    def epochs(self) -> int:
        """The length of training, as `prepare` settled it."""
        return int(self.params.epochs)

    def default_batch_size(self) -> int:
        """The batch size where none was given. It may read `self.train`, but there is no network.

        Returns:
            The default of `batch_size`, or less where an epoch would have under 40 steps.
        """
        size_for_enough_steps = max(32, len(self.train) // _LEAST_STEPS)
        return min(int(self.params.batch_size), size_for_enough_steps)

    def settled_params(self) -> dict[str, Any]:
        """Choose the parameters that were left to `self.train` and `self.context`.

        Returns:
            Values by name. `prepare` writes them to `self.params`, which the record then holds.
        """
        settled: dict[str, Any] = {}
        if not self._is_batch_size_given:
            settled["batch_size"] = self.default_batch_size()
        if self.params.epochs is None:
            # A quarter of a million rows get twice the epochs of a million.
            scale = min(math.sqrt(1e6 / len(self.train)), 4)
            settled["epochs"] = max(2, round(self.epochs_per_million * scale))
        if self.params.precision == "auto":
            is_half = training_type("auto", self.device) == torch.bfloat16
            settled["precision"] = "bfloat16" if is_half else "float32"
        return settled

    def _settle_params(self) -> None:
        # An earlier fit's choices were for its own data, so they are undone first.
        self.params = self.params.model_copy(update=self._unsettled)
        settled = self.settled_params()
        self._unsettled = {name: getattr(self.params, name) for name in settled}
        self.params = self.params.model_copy(update=settled)

    def tensor(self, array: Array) -> Tensor:
        """A copy of the array on the device. Float64 becomes float32, as `mps` has none."""
        array = np.ascontiguousarray(array)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        return torch.tensor(array, device=self.device)

    def known(self, users: Array) -> Tensor:
        """User indices plus 1, with 0 for a user who has no training row."""
        return self.tensor(np.where(self._is_trained(users), users + 1, 0))

    def _is_trained(self, users: Array) -> Array:
        has_rows = self.train.by_user.histories.lengths[users] > 0
        return np.asarray(has_rows & (users != NEW_USER))

    def can_personalise(self, queries: Queries) -> Array:
        """Whether the network has anything to go on. In ranking, other queries get popularity.

        Returns:
            Booleans [B]: the user has a training row, or a history that the model reads.
        """
        is_trained = self._is_trained(queries.users)
        if not self.reads_history:
            return is_trained
        return np.asarray(is_trained | (queries.histories.lengths > 0))

    def prepare(self, train: Train, context: Context) -> None:
        """Seed the random draws, settle the parameters, and build the network on the device."""
        torch.manual_seed(context.seed)
        torch.set_num_threads(context.threads)
        torch.set_flush_denormal(
            True
        )  # the moments of rarely used rows decay into slow denormal numbers
        self.train, self.context = train, context
        self.rng, self.device = np.random.default_rng(context.seed), _device(context.device)
        self._settle_params()
        self._dtype = training_type(self.params.precision, self.device)
        self.network = build_within_memory(lambda: self.build(train), context, self.device)
        speed_up(self.network)

    def fit(self, train: Train, context: Context) -> Iterator[float]:
        self.prepare(train, context)
        optimizer = self.optimizer()
        peaks = [group["lr"] for group in optimizer.param_groups]
        for epoch in range(self.epochs):
            self.network.train()
            batches, total = self.batches(), torch.zeros((), device=self.device)
            for step, batch in enumerate(batches):
                progress = (epoch + (step + 0.5) / len(batches)) / self.epochs
                for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                    group["lr"] = peak * _schedule(progress, self.params.warmup)
                with torch.autocast(
                    self.device.type, torch.bfloat16, self._dtype == torch.bfloat16
                ):
                    loss = self.loss(batch)
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                total += loss.detach()
            self.network.eval()
            yield total.item() / max(len(batches), 1)

    @torch.no_grad()
    def score(self, queries: Queries, items: Array) -> Array:
        rows = self._rows_to_predict(queries)
        if len(rows) == len(queries):
            return self._predict_in_chunks(queries, items)
        scores = self.train.item_counts[items].astype(np.float32)
        if len(rows):
            scores[rows] = self._predict_in_chunks(queries.take(rows), items[rows])
        return scores

    @torch.no_grad()
    def score_all(self, queries: Queries) -> Array | None:
        rows = self._rows_to_predict(queries)
        predicted = self.predict_all(queries.take(rows)) if len(rows) else None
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
        for start in range(0, len(items), step):
            rows = np.arange(start, min(start + step, len(items)))
            scores.append(self.predict(queries.take(rows), self.tensor(items[rows])))
        return torch.cat(scores).numpy(force=True)


def _schedule(progress: float, warmup: float) -> float:
    return progress / warmup if progress < warmup else (1 - progress) / (1 - warmup)


def _device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type not in ("cuda", "mps"):
        return device
    backend = torch.cuda if device.type == "cuda" else torch.mps
    if (device.index or 0) >= backend.device_count():
        raise CannotRun(f"torch finds no device {name}; run with --device cpu")
    return device
