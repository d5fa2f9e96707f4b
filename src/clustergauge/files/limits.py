"""Sizes past which a file is refused before it can exhaust the machine."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from .._base.errors import InputError

MAX_MEMORY_SHARE = 0.8  # of the machine's memory, for the contents of one file
MAX_UNPACKED_BYTES = 32 * 2**30  # of a compressed file or standard input, in the temporary folder
MAX_COMPRESSION_RATIO = 250  # Real tables shrink by a factor of 2 to 50.
RATIO_EXEMPT_BYTES = 256 * 2**20  # Below this size, any ratio is harmless.
MAX_COLUMNS = 100_000  # in a text file or a sheet
MAX_LINE_BYTES = 4 * 2**20
MAX_HEADER_BYTES = 2**20  # of a NumPy array: some 40,000 named fields
BYTES_PER_TEXT_CELL = 64


def memory_bytes() -> int:
    """Return the least of the machine's memory, its container's limit and the process's own cap."""
    import psutil

    physical = int(psutil.virtual_memory().total)
    if sys.platform == "win32":
        return physical
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min([physical, *[cap] * (cap > 0), *_container_limits()])


def _container_limits(root: Path = Path("/")) -> Iterator[int]:
    """Yield the memory limits of this process's Linux control group (v1 or v2) and of those above it."""
    try:
        lines = (root / "proc/self/cgroup").read_text("utf-8", "replace").splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        folder, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        for each in (own := Path(group.lstrip("/")), *own.parents):
            with contextlib.suppress(OSError, ValueError):  # A group with no limit has the word "max".
                yield int((root / "sys/fs/cgroup" / folder / each / name).read_text("ascii"))


def check_fits(n_bytes: int) -> None:
    if n_bytes > MAX_MEMORY_SHARE * memory_bytes():
        raise InputError(
            f"it would need {n_bytes / 2**30:,.1f} GiB of memory, and there are "
            f"{memory_bytes() / 2**30:,.1f}. Use a sample, or stream it from .npy or Parquet."
        )


def check_columns(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Save it as .npy.")


def check_cells(n_rows: int, n_columns: int) -> None:
    check_columns(n_columns)
    check_fits(n_rows * n_columns * BYTES_PER_TEXT_CELL)


def check_unpacked(unpacked: int, packed: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * packed))
    if unpacked > limit:
        raise InputError(
            f"it unpacks to more than {limit / 2**20:,.0f} MiB, the limit for a file of its size. "
            "If you trust it, unpack it yourself or save it as a plain file."
        )
