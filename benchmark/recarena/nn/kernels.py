"""Choosing the fastest matrix arithmetic that this machine has."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Precision = Literal["auto", "float32", "bfloat16"]
_LARGE = 2**22  # multiplications
_CPU = torch.cpu.get_capabilities()
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and bool(_CPU.get("avx2"))


def training_type(precision: Precision, device: torch.device) -> torch.dtype:
    """`auto` takes bfloat16 only where the hardware has it, since emulation is slower than float32."""
    is_half = _has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.bfloat16 if is_half else torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(_CPU.get("avx512_bf16") or _CPU.get("amx_bf16"))


def working_type(like: Tensor) -> torch.dtype:
    """The type in which matrix products run now."""
    device = like.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else like.dtype


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. On x86 a large float32 product runs as a 1 x 1 convolution, which reaches oneDNN's faster kernels."""
    is_large = inputs.numel() * len(weight) >= _LARGE
    if not (is_large and _HAS_ONEDNN and inputs.is_cpu and working_type(inputs) == torch.float32):
        return F.linear(inputs, weight, bias)
    image = (
        inputs.contiguous().view(1, 1, -1, inputs.shape[-1]).permute(0, 3, 1, 2)
    )  # channels last: no copy
    # Dilating a 1 x 1 kernel changes nothing, but without it torch keeps a single thread away from oneDNN.
    outputs = F.conv2d(image, weight[:, :, None, None], bias, dilation=2)
    return outputs.permute(0, 2, 3, 1).contiguous().view(*inputs.shape[:-1], -1)
