"""Keeping a command's outputs from replacing anything that it reads."""

import contextlib
import contextvars
import filecmp
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._base.atomic import check_writable
from .._base.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")

_outputs = contextvars.ContextVar[Sequence[Path]]("clustergauge_outputs", default=())


@contextlib.contextmanager
def guarding(outputs: Sequence[Path]) -> Iterator[None]:
    """Refuse unwritable or repeated outputs. Inside the block, ``check_input`` compares paths with them."""
    for at, output in enumerate(outputs):
        check_writable(output)
        if any(_same_file(output, other) for other in outputs[:at]):
            raise InputError(f"Two outputs would be written to {output}. Give each its own name.")
    token = _outputs.set(outputs)
    try:
        yield
    finally:
        _outputs.reset(token)


def check_input(path: str | Path) -> None:
    """Refuse to read a file that an output would replace, or a Parquet folder that an output would join."""
    for output in _outputs.get():
        if _same_file(output, path):
            raise _overwrites(output, f"the input {path}")
        # An output may be a link in the folder, or a link to a place in it.
        places = Path(os.path.realpath(output)), Path(os.path.realpath(output.parent), output.name)
        root = os.path.realpath(path)
        if output.suffix.lower() in PARQUET_SUFFIXES and any(each.is_relative_to(root) for each in places):
            raise InputError(f"{output} would join the input {path}. Choose another folder for it.")


def check_piped(copy: Path) -> None:
    """Refuse piped input that has the same contents as an output, since a pipe does not name its source."""
    for output in _outputs.get():
        if output.is_file() and filecmp.cmp(copy, output, shallow=False):
            raise _overwrites(output)


def check_stream(descriptor: int) -> None:
    """Refuse standard input if the shell redirected it from one of the outputs."""
    for output in _outputs.get():
        if output.exists() and os.path.samestat(os.fstat(descriptor), output.stat()):
            raise _overwrites(output)


def _overwrites(output: Path, what: str = "the input") -> InputError:
    return InputError(f"writing {output} would overwrite {what}. Choose another name for it.")


def _same_file(one: str | Path, other: str | Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
