"""Run a pure function over blocks of work on a pool of threads.

Callers fix their blocks without regard to the thread count and get results back in block order,
so every sum has the same bits on any number of threads.
"""

import contextlib
import contextvars
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TypeVar

from .._base.errors import OptionError
from .._base.libraries import loaded
from . import cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # called with the task's name, the blocks done and the total


@dataclass(frozen=True)
class _Settings:
    threads: int | None = None
    progress: Progress | None = None
    abandoned: threading.Event | None = None


_settings = contextvars.ContextVar("clustergauge_blocks", default=_Settings())  # noqa: B039


@contextlib.contextmanager
def _using(settings: _Settings) -> Iterator[None]:
    token = _settings.set(settings)
    try:
        yield
    finally:
        _settings.reset(token)


def thread_count() -> int:
    return _settings.get().threads or cores.allowed()


def threads(n_jobs: int | None) -> contextlib.AbstractContextManager[None]:
    """Use this many threads in this context. -1 means all, -2 all but one, and None changes nothing."""
    if n_jobs is None:
        return contextlib.nullcontext()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise OptionError(f"n_jobs (--jobs) must be a number of threads, or -1 for all; got {n_jobs!r}.")
    count = n_jobs if n_jobs > 0 else max(1, cores.allowed() + 1 + n_jobs)
    return _using(replace(_settings.get(), threads=int(count)))


def reporting(progress: Progress) -> contextlib.AbstractContextManager[None]:
    """Within this context, call ``progress`` after each block of any ``run`` that names its task."""
    return _using(replace(_settings.get(), progress=progress))


def checkpoint() -> None:
    """Raise CancelledError if the enclosing ``run`` was abandoned. Long blocks call this between kernels."""
    abandoned = _settings.get().abandoned
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


def spans(stop: int, size: int, start: int = 0) -> list[tuple[int, int]]:
    """Return consecutive half-open ranges of at most ``size`` that cover [start, stop)."""
    return [(low, min(low + size, stop)) for low in range(start, stop, size)]


def run(function: Callable[[Item], Result], items: Sequence[Item], doing: str = "") -> Iterator[Result]:
    """Yield ``function(item)`` for each item in order. A ``run`` nested in ``function`` is serial."""
    settings = _settings.get()
    count = min(len(items), thread_count()) if len(items) > 1 else 1
    results = _in_pool(function, items, count, 4 * count) if count > 1 else _in_turn(function, items)
    with contextlib.closing(results):  # Otherwise an error's traceback would keep the threads alive.
        for done, result in enumerate(results, 1):
            if doing and settings.progress:
                settings.progress(doing, done, len(items))
            yield result


def each(function: Callable[[Item], object], items: Sequence[Item], doing: str = "") -> None:
    """Run blocks that write their results in place, each to its own part of an array."""
    deque(run(function, items, doing), maxlen=0)


def stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like ``run``, for large items that are made as they are needed. Few of them are held at once."""
    count = thread_count()
    return _in_pool(function, items, count, count) if count > 1 else _in_turn(function, items)


def off_main_thread(function: Callable[[], Result]) -> Result:
    """Call a function that Ctrl-C must not break into. Ctrl-C ends the wait, and the call still finishes."""
    if threading.current_thread() is not threading.main_thread():
        return function()  # Python raises KeyboardInterrupt in the main thread only.
    [result] = _in_pool(lambda call: call(), [function], 1, 1)
    return result


def _in_turn(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    for item in items:
        checkpoint()
        yield function(item)


def _thread_setup(settings: _Settings) -> Callable[[], None]:
    """Return an initialiser that gives a new thread ``settings`` and the caller's scikit-learn config."""
    get_config, set_config = loaded("sklearn", "get_config"), loaded("sklearn", "set_config")
    config = get_config() if get_config and set_config else None

    def set_up() -> None:
        _settings.set(settings)
        if config is not None:
            set_config(**config)

    return set_up


def _in_pool(
    function: Callable[[Item], Result], items: Iterable[Item], count: int, ahead: int
) -> Generator[Result, None, None]:
    # A new pool for each run costs microseconds, and leaves no idle threads, which a fork would break.
    abandoned = threading.Event()
    inner = _Settings(threads=1, abandoned=abandoned)
    pool = ThreadPoolExecutor(count, "clustergauge", initializer=_thread_setup(inner))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:  # bounds the memory that finished blocks hold
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        pool.shutdown()
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
