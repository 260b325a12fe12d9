"""The computer that a job runs on."""

import os
import platform
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import joblib
import psutil

from recarena.api.inputs import Context
from recarena.text import counted

_SAMPLE_SECONDS = 0.02
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    return int(joblib.cpu_count())


def memory() -> int:
    """The bytes that this process may use: a container or SLURM may allow less than there is."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(), *_slurm_limits()])


def _cgroup_limits() -> Iterator[int]:
    """The limits of Linux control groups, versions 1 and 2. A parent's limit binds too."""
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        relative = Path(group.lstrip("/"))
        for folder in (relative, *relative.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((_CGROUPS / controllers / folder / name).read_text())


def _slurm_limits() -> Iterator[int]:
    def setting(name: str) -> int:
        return int(text) if (text := os.environ.get(name, "")).isdigit() else 0

    per_cpu = setting("SLURM_MEM_PER_CPU") * setting("SLURM_CPUS_ON_NODE")
    if megabytes := setting("SLURM_MEM_PER_NODE") or per_cpu:
        yield megabytes * 2**20


def gpus() -> int:
    """How many CUDA devices a worker will see, found without importing torch."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return len([name for name in visible.split(",") if name.strip()])
    if not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return sum(line.startswith("GPU ") for line in listing.splitlines())


def describe(context: Context) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*:\s*(.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    torch = sys.modules.get("torch")  # only if the model has imported it
    gpu = (
        f", {torch.cuda.get_device_name(context.device)}"
        if torch and context.device.startswith("cuda")
        else ""
    )
    return (
        f"{processor}, {counted(cores(), 'core')}, {memory() / 2**30:.0f} GB{gpu}; "
        f"{counted(context.threads, 'thread')} for each fit; {platform.system()}, Python {platform.python_version()}"
    )


class PeakMemory:
    """The most resident memory that this process holds during a block."""

    def __enter__(self) -> Self:
        self.megabytes, self._process, self._done = 0.0, psutil.Process(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._sample()

    def _watch(self) -> None:
        while not self._done.wait(_SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        self.megabytes = max(self.megabytes, self._process.memory_info().rss / 2**20)
