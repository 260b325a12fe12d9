"""Fitted models as pickles. The training rows and the device are stored apart from them."""

import pickle
from importlib import import_module
from io import BytesIO
from typing import Any

import cloudpickle

from recarena.api.inputs import Context, Train
from recarena.api.model import Model


def freeze(model: Model, train: Train, context: Context) -> bytes | None:
    """Pickle a model. Returns None for one that cannot be pickled, whose scores still count."""

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> str | None:
            if value is train:
                return "train"
            return "device" if value is context.device and value != "cpu" else None

    buffer = BytesIO()
    try:
        Pickler(buffer).dump(model)
    except Exception:  # a plugin's own __reduce__ may raise anything
        return None
    return buffer.getvalue()


def thaw(content: bytes, train: Train, device: str = "cpu") -> Model:
    """Unpickle a model. For the CPU, all that was on a GPU moves, so any machine can serve it."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: object) -> Train | str:
            return train if name == "train" else device

        def find_class(self, module: str, name: str) -> Any:
            on_cpu = _ON_CPU.get((module, name)) if device == "cpu" else None
            return on_cpu or super().find_class(module, name)

    model: Model = Unpickler(BytesIO(content)).load()
    return model


def _cpu_device(*_: object) -> Any:
    return import_module("torch").device("cpu")


def _cpu_storage(content: bytes) -> Any:
    return import_module("torch").load(BytesIO(content), map_location="cpu", weights_only=False)


# The two calls by which a pickle rebuilds torch's devices and the data of its tensors.
_ON_CPU = {("torch", "device"): _cpu_device, ("torch.storage", "_load_from_bytes"): _cpu_storage}
