"""Let freed scratch arrays be used again inside a Dask worker.

Dask starts its workers with MALLOC_TRIM_THRESHOLD_, under which glibc maps every array over 128 KB afresh
and hands it back at once. Faulting those pages in takes longer than our kernels do.
"""

import contextlib
import ctypes
import os
import platform
import threading
from collections.abc import Iterator

_TRIM, _MAP = -1, -3  # mallopt's names for the two thresholds
_WHILE_WORKING = {_TRIM: 2**26, _MAP: 2**25}  # the most that glibc would choose by itself
_lock, _holders = threading.Lock(), set[int]()


@contextlib.contextmanager
def reused() -> Iterator[None]:
    """The worker's own thresholds are put back when the last thread leaves."""
    trim, mapping = (os.environ.get(f"MALLOC_{name}_THRESHOLD_", "") for name in ("TRIM", "MMAP"))
    if not trim.isdecimal() or mapping or platform.libc_ver()[0] != "glibc":
        yield
        return
    with _lock:
        _holders.add(threading.get_ident())
        _set(_WHILE_WORKING)
    try:
        yield
    finally:
        with _lock:
            _holders.discard(threading.get_ident())
            if not _holders:
                _set({_TRIM: int(trim), _MAP: 2**17})


def _set(thresholds: dict[int, int]) -> None:
    for name, size in thresholds.items():
        ctypes.CDLL(None).mallopt(name, size)
