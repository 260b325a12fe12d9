"""Where a network trains, and in which floating-point type."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from torch import Tensor

from recarena.errors import CannotRun

Precision = Literal["auto", "float32", "bfloat16"]
"""The type of matrix products in training. `auto` is bfloat16 where the hardware has it."""


def find_device(name: str) -> torch.device:
    """The device of a name such as `cuda:1`. If there is no such GPU, the model is skipped."""
    device = torch.device(name)
    if device.type not in ("cuda", "mps"):
        return device
    backend = torch.cuda if device.type == "cuda" else torch.mps
    if (device.index or 0) >= backend.device_count():
        raise CannotRun(f"torch finds no device {name}; run with --device cpu")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself computes in bfloat16. Emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return False


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Make CUDA compute as a CPU does: alike in every run, and with all the digits of float32.

    By default its threads add up gradients in any order, so two fits with one seed drift apart,
    and its convolutions and GRUs use the coarser TF32. The caller's settings return on exit.
    """
    if device.type != "cuda":
        yield
        return
    former_mode = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("warn")  # an operation with no repeatable form still runs
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_deterministic_debug_mode(former_mode)


def working_type(like: Tensor) -> torch.dtype:
    """The type in which matrix products run now. Casting to it once saves a cast in each layer.

    Args:
        like: Any tensor on the device in question.

    Returns:
        The type of autocast if that is on, as in training in bfloat16, or else the tensor's own.
    """
    device = like.device.type
    if torch.is_autocast_enabled(device):
        return torch.get_autocast_dtype(device)
    return like.dtype
