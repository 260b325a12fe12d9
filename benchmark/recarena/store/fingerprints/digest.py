"""The one hash behind every fingerprint."""

import hashlib
import json

import cloudpickle
import numpy as np


def digest(*parts: object) -> str:
    """20 hexadecimal digits from arrays, bytes and JSON values. Others go by their pickle."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind != "O":
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, bytes):
            state.update(hashlib.sha256(part).digest())
        else:
            value = part.tolist() if isinstance(part, np.ndarray) else part
            state.update(json.dumps([value], sort_keys=True, default=_by_pickle).encode())
    return state.hexdigest()[:20]


def _by_pickle(value: object) -> str:
    return digest(cloudpickle.dumps(value))
