"""Catch what a borrowed model warns about, on its own thread alone.

``warnings.catch_warnings`` acts on the whole process, and a search fits several models at once.
"""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_ABOUT_RESULTS = (UserWarning, RuntimeWarning)  # the other kinds are about the code that calls


class Heard(NamedTuple):
    message: str
    category: type[Warning]


class _Ear(threading.local):
    heard: list[Heard] | None = None


class _WhileListening(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _ear.heard is not None and issubclass(category, _ABOUT_RESULTS)


class _Overheard(Warning, metaclass=_WhileListening):
    """A filter on this category matches only on a thread that listens."""


_ear, _lock, _hook = _Ear(), threading.Lock(), contextlib.ExitStack()
_listeners: list[object] = []


@contextlib.contextmanager
def overhearing() -> Iterator[list[Heard]]:
    """A list that receives this thread's distinct warnings, which are not shown."""
    with _lock:
        if not _listeners:
            _hook.enter_context(warnings.catch_warnings())
            warnings.showwarning = functools.partial(_hear, warnings.showwarning)
            warnings.simplefilter("always", _Overheard)
        _listeners.append(object())
    outer, _ear.heard = _ear.heard, []
    try:
        yield _ear.heard
    finally:
        _ear.heard = outer
        with _lock:
            _listeners.pop()
            if not _listeners:
                _hook.close()


def _hear(show: Callable[..., None], message: Warning | str, category: type[Warning], *where: Any) -> None:
    if _ear.heard is None or not issubclass(category, _ABOUT_RESULTS):
        show(message, category, *where)
    elif (heard := Heard(" ".join(str(message).split()), category)) not in _ear.heard:
        _ear.heard.append(heard)
