"""Ctrl-C for the command line: tidy up, then end the process at once.

As an exception it is not reliable. DuckDB turns it into an error of its own, Numba's callbacks swallow it,
and during an import or the interpreter's exit it prints a traceback.
"""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator

INTERRUPTED = 128 + signal.SIGINT
_chores: list[Callable[[], object]] = []


def end_quietly() -> None:
    """From now on. A job that was started with Ctrl-C ignored keeps ignoring it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _end)


@contextlib.contextmanager
def finishing_with(chore: Callable[[], object]) -> Iterator[None]:
    """Do ``chore`` when the block ends, even if Ctrl-C ends the process inside it."""
    _chores.append(chore)
    try:
        yield
    finally:
        try:
            chore()
        finally:
            _chores.remove(chore)


def _end(*_: object) -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))  # a second press does not wait
    for chore in _chores[::-1]:
        with contextlib.suppress(Exception):
            chore()
    os._exit(INTERRUPTED)
