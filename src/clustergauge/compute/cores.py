"""How many threads this process may use."""

import functools
import os

from . import blas

# joblib and Dask limit each worker's threads with these. OMP_NUM_THREADS may be a list, such as 4,2.
_VARIABLES = ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "NUMBA_NUM_THREADS")


def allowed() -> int:
    """Return the lowest limit set by the cores, a container's quota, the environment or threadpoolctl."""
    settings = (os.environ.get(name, "").partition(",")[0].strip() for name in _VARIABLES)
    limits = [int(text) for text in settings if text.isdecimal() and int(text) > 0]
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return min([_quota(affinity), *limits, *blas.users_limits()])


@functools.lru_cache(maxsize=1)
def _quota(affinity: int | None) -> int:
    """Count the usable cores. That reads several files, so it is cached until ``affinity`` changes."""
    import joblib

    return int(joblib.cpu_count())
