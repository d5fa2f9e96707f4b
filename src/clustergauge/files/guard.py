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
    """Refuse outputs that cannot be written or share a name, and check the block's inputs against them."""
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
    """Of a file or a folder of Parquet files that is about to be read."""
    for output in _outputs.get():
        if _same_file(output, path):
            raise InputError(
                f"writing {output} would overwrite the input {path}. Choose another name for it."
            )
        # An output may be a link in the folder, or a link to a place in it.
        places = Path(os.path.realpath(output)), Path(os.path.realpath(output.parent), output.name)
        root = os.path.realpath(path)
        if output.suffix.lower() in PARQUET_SUFFIXES and any(each.is_relative_to(root) for each in places):
            raise InputError(f"{output} would join the input {path}. Choose another folder for it.")


def check_piped(copy: Path) -> None:
    """A pipe does not tell which file fed it, so that is known by its contents."""
    for output in _outputs.get():
        if output.is_file() and filecmp.cmp(copy, output, shallow=False):
            raise InputError(f"writing {output} would overwrite the input. Choose another name for it.")


def check_stream(descriptor: int) -> None:
    """Of a file that the shell opened, of which a part may have been read already."""
    for output in _outputs.get():
        if output.exists() and os.path.samestat(os.fstat(descriptor), output.stat()):
            raise InputError(f"writing {output} would overwrite the input. Choose another name for it.")


def _same_file(one: str | Path, other: str | Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
