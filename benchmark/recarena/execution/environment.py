"""The environment variables of a worker process. Libraries read them once, as they load."""

from recarena.api.inputs import Context
from recarena.execution import machine
from recarena.store.cache import Cache

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# By default glibc returns each large tensor to the system, and pays page faults for the next.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def environment(context: Context, cache: Cache) -> dict[str, str]:
    counts = dict.fromkeys(_THREAD_COUNTS, str(context.threads))
    # Without a folder of its own, torch makes one among the system's temporary files.
    scratch = {"TORCHINDUCTOR_CACHE_DIR": str(cache.folder.resolve())}
    return counts | _waiting(context.threads) | scratch | _KEEP_HEAP


def _waiting(n_threads: int) -> dict[str, str]:
    """Whether a thread that waits for the others spins or sleeps. It changes no result.

    Spinning is a quarter faster on a quiet machine. On a busy one it is three times slower, since
    it takes the core from the very thread that it waits for.
    """
    settings = {"OPENBLAS_THREAD_TIMEOUT": "16"}  # 2^16 cycles, or it would hold up other threads
    if n_threads > 1 and machine.free_cores() < n_threads - 0.5:
        settings["OMP_WAIT_POLICY"] = "PASSIVE"
    return settings
