"""Ctrl-C for the command line: clean up, then end the process at once.

KeyboardInterrupt is not reliable. DuckDB turns it into an error of its own, Numba's callbacks swallow it, and
during an import or the interpreter's exit it prints a traceback.
"""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator

INTERRUPTED = 128 + signal.SIGINT
_cleanups: list[Callable[[], object]] = []


def exit_on_interrupt() -> None:
    """Make Ctrl-C end the process without a traceback, unless the process was started to ignore it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _end)


@contextlib.contextmanager
def with_cleanup(cleanup: Callable[[], object]) -> Iterator[None]:
    """Call ``cleanup`` when the block ends, even if Ctrl-C ends the process inside it."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        try:
            cleanup()
        finally:
            _cleanups.remove(cleanup)


def _end(*_: object) -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))  # a second press does not wait
    for cleanup in _cleanups[::-1]:
        with contextlib.suppress(Exception):
            cleanup()
    os._exit(INTERRUPTED)
