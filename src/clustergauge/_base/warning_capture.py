"""Capture the warnings of another library's model, on the calling thread only.

``warnings.catch_warnings`` acts on the whole process, and a search fits several models at once.
"""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_ABOUT_RESULTS = (UserWarning, RuntimeWarning)  # Other categories, such as deprecations, are about the code.


class CapturedWarning(NamedTuple):
    message: str
    category: type[Warning]


class _ThreadState(threading.local):
    captured: list[CapturedWarning] | None = None


class _MatchesWhileCapturing(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _thread.captured is not None and issubclass(category, _ABOUT_RESULTS)


class _Capturable(Warning, metaclass=_MatchesWhileCapturing):
    """A warnings filter on this category matches only on a thread that is capturing."""


_thread, _lock, _hook = _ThreadState(), threading.Lock(), contextlib.ExitStack()
_captures: list[object] = []


@contextlib.contextmanager
def capturing_warnings() -> Iterator[list[CapturedWarning]]:
    """Yield a list that receives this thread's distinct warnings, which are then not shown."""
    with _lock:
        if not _captures:
            _hook.enter_context(warnings.catch_warnings())
            warnings.showwarning = functools.partial(_capture_or_show, warnings.showwarning)
            warnings.simplefilter("always", _Capturable)
        _captures.append(object())
    outer, _thread.captured = _thread.captured, []
    try:
        yield _thread.captured
    finally:
        _thread.captured = outer
        with _lock:
            _captures.pop()
            if not _captures:
                _hook.close()


def _capture_or_show(
    show: Callable[..., None], message: Warning | str, category: type[Warning], *where: Any
) -> None:
    if _thread.captured is None or not issubclass(category, _ABOUT_RESULTS):
        show(message, category, *where)
    elif (warning := CapturedWarning(" ".join(str(message).split()), category)) not in _thread.captured:
        _thread.captured.append(warning)
