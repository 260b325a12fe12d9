"""The computer that a job runs on."""

import os
import platform
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import Self

import joblib
import psutil

from recarena.api.inputs import Context
from recarena.text import counted

_SAMPLE_SECONDS = 0.02


def cores() -> int:
    return int(joblib.cpu_count())


def memory() -> int:
    return psutil.virtual_memory().total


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
