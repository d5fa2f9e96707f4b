"""Writing files so that each is either complete or untouched."""

import functools
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .interrupts import with_cleanup


class _Batch(NamedTuple):
    written: list[tuple[Path, Path]]  # each temporary file, with its target
    cleanup: ExitStack


_batch = ContextVar[_Batch | None]("clustergauge_writes", default=None)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise InputError if `path` cannot be written, so that no work is wasted."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(target):
        problem = "it is a folder. Give a file name"
    elif not os.path.isdir(target.parent):
        problem = f"the folder {target.parent} does not exist. Create it, or choose another path"
    elif os.path.exists(target) and not os.path.isfile(target):
        problem = "it is a device or a pipe. Give the name of an ordinary file"
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        problem = f"there is no permission to write in {target.parent}. Choose another folder"
    elif os.path.exists(target) and not os.access(target, os.W_OK):
        problem = "the file is read-only. Choose another path"
    else:
        return
    raise InputError(f"Cannot write {path}: {problem}.")


@contextmanager
def all_or_none() -> Iterator[None]:
    """Hold back the files that the block writes, and put them all in place only if the block succeeds."""
    batch = _Batch([], ExitStack())
    token = _batch.set(batch)
    try:
        with batch.cleanup:
            yield
            _replace_all(batch)
    finally:
        _batch.reset(token)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it only if the block succeeds.

    A failure of the system, such as a full disk, becomes an InputError.
    """
    if (batch := _batch.get()) is None:
        with all_or_none(), atomic_path(path) as temporary:
            yield temporary
        return
    check_writable(path)
    target = Path(os.path.realpath(path))  # write through a link instead of replacing it
    temporary = _temporary_name(target, Path(path).suffix, batch)
    with _as_input_error(path):
        # A replacement stays private to its owner until it has the old file's group and mode.
        temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            _copy_access(target, temporary)
    batch.written.append((temporary, target))


def _temporary_name(target: Path, suffix: str, batch: _Batch) -> Path:
    """Return an unused path in the target's folder. A file at that path is deleted when the batch ends."""
    name = target.with_name(f".partial-{secrets.token_hex(6)}{suffix}")
    batch.cleanup.enter_context(with_cleanup(lambda: name.unlink(missing_ok=True)))
    return name


def _copy_access(old: Path, new: Path) -> None:
    """Give the new file the old file's owner, group and mode, as far as the system allows."""
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):  # only an administrator may give a file away
            os.chown(new, status.st_uid, -1)
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
        # If the group could not be kept, the new group must not inherit its permissions.
        mode &= ~stat.S_IRWXG if new.stat().st_gid != status.st_gid else mode
    new.chmod(mode)


def _replace_all(batch: _Batch) -> None:
    """Move every file into place. If one move fails, as when Excel has the file open, undo the others."""
    with ExitStack() as undo:
        for temporary, target in batch.written:
            restore: Callable[[], object] = target.unlink
            if target.exists():
                backup = _temporary_name(target, "", batch)
                restore = functools.partial(backup.replace, target)
                with suppress(OSError):  # Without hard links there is no backup to restore.
                    os.link(target, backup)
            with _as_input_error(target):
                temporary.replace(target)
            undo.callback(_attempt, restore)
        undo.pop_all()


def _attempt(action: Callable[[], object]) -> None:
    with suppress(OSError):
        action()


@contextmanager
def _as_input_error(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = (
            "Close the program that has it open"  # Windows locks a file that Excel shows
            if isinstance(error, PermissionError)
            else "Free some space"
        )
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. {remedy}, or choose another path."
        ) from error
