"""How many threads this process may use."""

import functools
import os

from . import blas

# joblib and Dask give each worker its share of the machine through these. OpenMP's may list nested levels.
_VARIABLES = ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "NUMBA_NUM_THREADS")


def allowed() -> int:
    """The least of the cores, a container's quota, the environment's limits and threadpoolctl's."""
    settings = (os.environ.get(name, "").partition(",")[0].strip() for name in _VARIABLES)
    limits = [int(text) for text in settings if text.isdecimal() and int(text) > 0]
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return min([_quota(affinity), *limits, *blas.users_limits()])


@functools.lru_cache(maxsize=1)
def _quota(affinity: int | None) -> int:
    """It reads several files, so ask again only when the process is given other cores."""
    import joblib

    return int(joblib.cpu_count())
