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
_LOAD_SECONDS = 0.1
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    return int(joblib.cpu_count())


def free_cores() -> float:
    """How many cores other processes leave to this one, from a short look at their load."""
    own = psutil.Process()
    own.cpu_percent()
    loads = psutil.cpu_percent(_LOAD_SECONDS, percpu=True)
    return (sum(100 - load for load in loads) + own.cpu_percent()) / 100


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
        text = os.environ.get(name, "")
        return int(text) if text.isdigit() else 0

    of_all_cpus = setting("SLURM_MEM_PER_CPU") * setting("SLURM_CPUS_ON_NODE")
    megabytes = setting("SLURM_MEM_PER_NODE") or of_all_cpus
    if megabytes:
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
    """The hardware of a fit, as the board states it."""
    parts = [_processor(), counted(cores(), "core"), f"{memory() / 2**30:.0f} GB"]
    torch = sys.modules.get("torch")  # only if the model has imported it
    if torch and context.device.startswith("cuda"):
        parts.append(torch.cuda.get_device_name(context.device))
    threads = counted(context.threads, "thread")
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"{', '.join(parts)}; {threads} for each fit; {software}"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (found := re.search(r"model name\s*:\s*(.*)", cpuinfo.read_text())):
        return found[1]
    return platform.processor() or platform.machine()


class PeakMemory:
    """The most resident memory that this process holds during a block."""

    def __enter__(self) -> Self:
        self.megabytes = 0.0
        self._process = psutil.Process()
        self._done = threading.Event()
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
