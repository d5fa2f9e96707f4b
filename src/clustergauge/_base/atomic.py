"""Writing a file so that it is either complete or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError
from .interrupts import finishing_with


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
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it only if the block succeeds.

    A failure of the system, such as a full disk, becomes an InputError.
    """
    check_writable(path)
    target = Path(os.path.realpath(path))  # write through a link instead of replacing it
    temporary = target.with_name(f".partial-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        with finishing_with(lambda: temporary.unlink(missing_ok=True)):
            temporary.touch(exist_ok=False)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        remedy = (
            "Close the program that has it open"  # Windows locks a file that Excel shows
            if isinstance(error, PermissionError)
            else "Free some space"
        )
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. {remedy}, or choose another path."
        ) from error
