"""Standard error: warnings, notices, and a progress bar once work has gone on for a while."""

import threading
import warnings
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from ..views.text import plain

_QUIET_SECONDS = 1.0


class Messages:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
        self._bar = Progress(
            *columns, console=self._console, transient=True, disable=not self._console.is_terminal
        )
        self._task = self._bar.add_task("Working (a first run also compiles)", total=None)
        self._timer = threading.Timer(_QUIET_SECONDS, self._bar.start)
        self._warnings = warnings.catch_warnings()
        self._warned: set[str] = set()

    def __enter__(self) -> "Messages":
        self._warnings.__enter__()
        warnings.showwarning = self._warn
        self._timer.start()
        return self

    def __exit__(self, *error: Any) -> None:
        self.stop()
        self._warnings.__exit__(*error)

    def progress(self, doing: str, done: int, total: int) -> None:
        if done < total:
            self._bar.update(self._task, description=doing, completed=done, total=total)
        else:  # a full bar would stop the clock while later steps run
            self._bar.update(self._task, description="Working", completed=0, total=1)

    def stop(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._bar.live.is_started:
            self._bar.stop()

    def say(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)

    def _warn(self, message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in self._warned:
            self._warned.add(str(message))
            self.say(f"Warning: {message}")
