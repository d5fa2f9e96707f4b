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
_Held = list[tuple[Any, int]]  # libraries, and the counts that they had


def _hold(controller: Any, kind: str) -> _Held:
    """The controller's own ``limit`` describes each library first, which takes longer than a small score."""
    held = [
        (library, library.num_threads) for library in controller.lib_controllers if library.user_api == kind
    ]
    _restore([(library, 1) for library, _ in held])
    return held


def _restore(held: _Held) -> None:
    for library, count in held:
        # A recent threadpoolctl ignores every thread but the first to set a limit. Ours take turns.
        disown = getattr(library, "clear_controlling_thread", lambda force: None)
        if count is not None:
            disown(force=True)
            library.set_num_threads(count)
            disown(force=True)


class _Limit:
    """The setting is process-wide, and overlapping limits would leave it stuck, so count the holders."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiters: list[_Held] = []
        self.controller: Any = None
        self.before: list[int] = []  # the limits that the first holder found

    def acquire(self, controller: Any) -> None:
        with self.lock:
            if not self.holders:
                self.before = _limits_of(controller)
            if not self.holders or controller is not self.controller:  # another BLAS may have loaded since
                self.limiters.append(_hold(controller, "blas"))
                self.controller = controller
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders = max(0, self.holders - 1)
            while self.limiters and not self.holders:
                _restore(self.limiters.pop())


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
    held = _hold(controller, "openmp")
    try:
        yield
    finally:
        _restore(held)
        _limit.release()
