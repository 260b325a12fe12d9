"""Pickles whose arrays are mapped into memory when read, so that all workers share one copy."""

import mmap
import pickle
from pathlib import Path
from typing import Any

_ALIGNMENT = 64  # bytes


def dump(value: object, path: Path) -> None:
    """Write the pickle without its arrays' data, and then that data."""
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    with path.open("wb") as file:
        pickle.dump((skeleton, [buffer.raw().nbytes for buffer in buffers]), file)
        for buffer in buffers:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(buffer.raw())


def load(path: Path) -> Any:
    """The arrays of the result are read-only. The file may go on after them."""
    with path.open("rb") as file:
        skeleton, sizes = pickle.load(file)
        position = file.tell()
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    buffers = []
    for size in sizes:
        position += -position % _ALIGNMENT
        buffers.append(content[position : position + size])
        position += size
    return pickle.loads(skeleton, buffers=buffers)
