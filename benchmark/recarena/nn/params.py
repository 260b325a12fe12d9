"""The hyperparameters that every neural model has."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from recarena.api.inputs import Train
from recarena.api.model import Model
from recarena.nn.devices import Precision
from recarena.nn.limits import Rate

_SPARSE_ROWS_PER_ITEM = 12
_DENSE_ROWS_PER_ITEM = 256

OptimizerName = Literal["adam", "muon", "sgd"]
"""AdamW; Muon for matrices with AdamW for the rest; or SGD with momentum."""


class TrainingParams(Model.Params):
    """How a network is trained. A model extends these as `NeuralModel.Params`.

    Attributes:
        epochs: The length of training. If None, it goes on until validation has converged.
        optimizer: Which optimizer moves the weights.
        learning_rate: The peak rate of embeddings.
        layer_rate: The share of `learning_rate` that all other weights get.
        batch_size: Training rows in a step. If it is not given, small data lowers it.
        weight_decay: Decoupled decay, or an L2 penalty under `sgd`.
        warmup: The share of training in which the rate rises to its peak.
        precision: The type of matrix products in training. Scores are always float32.
        presets: Other defaults for each value of a model's own `preset` field.
        adam_defaults: Other defaults under `optimizer: adam`.
        sparse_defaults: Other defaults for data with 12 rows for each item, or fewer. From there to
            256 rows, they blend into the usual ones.
    """

    epochs: PositiveInt | None = None
    optimizer: OptimizerName = "adam"
    learning_rate: PositiveFloat = 3e-3
    layer_rate: PositiveFloat = 1.0
    batch_size: PositiveInt = 2048
    weight_decay: NonNegativeFloat = 0.0
    warmup: Rate = 0.05
    precision: Precision = "auto"

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    adam_defaults: ClassVar[dict[str, Any]] = {}
    sparse_defaults: ClassVar[dict[str, float]] = {}

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Given values win over the preset, and the preset over `adam_defaults`."""
        preset = cls.presets.get(str(given.get("preset")), {})
        values = preset | given
        if values.get("optimizer") == "adam":
            return cls.adam_defaults | values
        return values

    @classmethod
    def defaults_for(cls, train: Train) -> dict[str, float]:
        """The default of each parameter in `sparse_defaults`, for these training rows."""
        rows_per_item = len(train) / np.count_nonzero(train.item_counts)
        ends = np.log([_SPARSE_ROWS_PER_ITEM, _DENSE_ROWS_PER_ITEM])
        blended = {}
        for name, sparse in cls.sparse_defaults.items():
            dense = cls.model_fields[name].default
            blended[name] = round(float(np.interp(np.log(rows_per_item), ends, [sparse, dense])), 3)
        return blended
