"""Limit BLAS to one thread, so that results are reproducible, and read the user's own thread limits."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

_SERIAL = ("disabled", "sequential")
_Counts = list[tuple[Any, int]]  # each library with a number of threads


def _limit_to_one(controller: Any, kind: str) -> _Counts:
    """Limit these libraries to one thread and return their old counts. threadpoolctl's own way is slow."""
    counts = [
        (library, library.num_threads) for library in controller.lib_controllers if library.user_api == kind
    ]
    _set_counts([(library, 1) for library, _ in counts])
    return counts


def _set_counts(counts: _Counts) -> None:
    for library, count in counts:
        # Recent threadpoolctl obeys only the first thread that set a limit, but any of ours may lift it.
        disown = getattr(library, "clear_controlling_thread", lambda force: None)
        if count is not None:
            disown(force=True)
            library.set_num_threads(count)
            disown(force=True)


class _Limit:
    """The process-wide limit on BLAS. It counts its holders, so that only the last one lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.saved: list[_Counts] = []
        self.controller: Any = None
        self.before: list[int] = []  # the limits that the first holder found

    def acquire(self, controller: Any) -> None:
        with self.lock:
            if not self.holders:
                self.before = _limits_of(controller)
            if not self.holders or controller is not self.controller:  # another BLAS may have loaded since
                self.saved.append(_limit_to_one(controller, "blas"))
                self.controller = controller
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders = max(0, self.holders - 1)
            while self.saved and not self.holders:
                _set_counts(self.saved.pop())


_limit = _Limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset)


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> Any:
    """Find the loaded libraries. That takes milliseconds, so it is cached until a module is imported."""
    return ThreadpoolController()


def _limits_of(controller: Any) -> list[int]:
    """Return the thread counts, except of serial builds and BLIS, which report 1 with no limit set."""
    return [
        count
        for library in controller.lib_controllers
        if library.internal_api != "blis" and getattr(library, "threading_layer", "") not in _SERIAL
        if (count := library.num_threads)
    ]


def users_limits() -> list[int]:
    """Return the thread limits that the user set on BLAS and OpenMP, without our own limit."""
    controller = _controller(len(sys.modules))
    with _limit.lock:
        return _limit.before if _limit.holders else _limits_of(controller)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS everywhere, and OpenMP (whose setting is per thread) in the calling thread."""
    controller = _controller(len(sys.modules))
    _limit.acquire(controller)
    counts = _limit_to_one(controller, "openmp")
    try:
        yield
    finally:
        _set_counts(counts)
        _limit.release()
