"""Warnings about input that is legal but probably a mistake."""

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Iterator
from pathlib import Path

from .notes import Note

_PACKAGE = str(Path(__file__).parents[1])
_collected = contextvars.ContextVar[tuple[list[Note] | None, bool]]("alerts", default=(None, False))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, however deep inside the package the mistake was noticed."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def alert(note: Note) -> None:
    """Issue a warning, and add it to the result that is being made, so that a saved result keeps it."""
    notes, is_quiet = _collected.get()
    if notes is not None:
        if note in notes:
            return
        notes.append(note)
    if not is_quiet:
        warn(note.message)


@contextlib.contextmanager
def collecting(quietly: bool = False) -> Iterator[list[Note]]:
    """Yield a list that receives this thread's alerts. With ``quietly``, they are not issued as warnings."""
    notes: list[Note] = []
    token = _collected.set((notes, quietly))
    try:
        yield notes
    finally:
        _collected.reset(token)
