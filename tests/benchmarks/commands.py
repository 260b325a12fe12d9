"""Running a command, and measuring it."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

BENCH = Path(sys.executable).with_name("bench")
_THREAD_COUNTS = (
    "LOKY_MAX_CPU_COUNT",  # RecArena's count of cores
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "IRSPACK_NUM_THREADS_DEFAULT",
)
ONE_CORE = dict.fromkeys(_THREAD_COUNTS, "1")  # environment variables


@dataclass(frozen=True)
class Cost:
    seconds: float
    core_seconds: float
    megabytes: float  # the peak of the resident memory of all its processes, added up
    output: str


def measured(*command, cwd=None):
    started = time.perf_counter()
    core_seconds_before = _core_seconds_of_children()
    peak = 0
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=output, stderr=errors, cwd=cwd)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                process.wait(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        assert process.returncode == 0, errors.read()
        core_seconds = _core_seconds_of_children() - core_seconds_before
        return Cost(seconds, core_seconds, peak / 2**20, output.read())


def _core_seconds_of_children():
    times = os.times()
    return times.children_user + times.children_system


def bench(*arguments):
    subprocess.run([BENCH, *arguments], check=True, capture_output=True)


def write_suite(folder, **settings):
    path = folder / "suite.yaml"
    path.write_text(json.dumps(settings))
    return path
