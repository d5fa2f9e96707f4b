"""Hold BLAS to one thread, so that results do not depend on the count, and read the user's own limits."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

_SERIAL = ("disabled", "sequential")


class _Limit:
    """The setting is process-wide, and overlapping limits would leave it stuck, so count the holders."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiters: list[Any] = []
        self.controller: Any = None
        self.before: list[int] = []  # the limits that the first holder found

    def acquire(self, controller: Any) -> None:
        with self.lock:
            if not self.holders:
                self.before = _limits_of(controller)
            if not self.holders or controller is not self.controller:  # another BLAS may have loaded since
                self.limiters.append(controller.select(user_api="blas").limit(limits=1))
                self.controller = controller
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders = max(0, self.holders - 1)
            while self.limiters and not self.holders:
                self.limiters.pop().restore_original_limits()


_limit = _Limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset)


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, so look again only after an import."""
    return ThreadpoolController()


def _limits_of(controller: Any) -> list[int]:
    """A serial build reports one thread whatever the user wants, and so does BLIS unless it is asked."""
    return [
        count
        for library in controller.lib_controllers
        if library.internal_api != "blis" and getattr(library, "threading_layer", "") not in _SERIAL
        if (count := library.num_threads)
    ]


def users_limits() -> list[int]:
    """The thread counts of the loaded libraries, which threadpoolctl and their variables set."""
    controller = _controller(len(sys.modules))
    with _limit.lock:
        return _limit.before if _limit.holders else _limits_of(controller)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS everywhere, and OpenMP (whose setting is per thread) in the calling thread."""
    controller = _controller(len(sys.modules))
    _limit.acquire(controller)
    try:
        with controller.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        _limit.release()
