"""The entry point, which turns errors into one message and an exit status."""

import atexit
import gc
import io
import sys
import traceback

from .._base import interrupts
from .._base.errors import InputError

OUR_FAULT, BAD_INPUT = 1, 2
# With Python's default thresholds, garbage collection takes a tenth of the time of imports and compiling.
_OBJECTS_BETWEEN_COLLECTIONS, _COLLECTIONS_BETWEEN_DEEPER_ONES = 50_000, 50
# glibc reuses freed memory up to the size of the largest block yet freed. Freeing a large block first stops
# scratch arrays from being paged in again and again, which takes an eighth of the time on a large file.
_FREED_FIRST = 31 * 2**20


def main() -> None:
    interrupts.exit_on_interrupt()  # before the imports, which take a moment
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, _COLLECTIONS_BETWEEN_DEEPER_ONES)
    bytes(_FREED_FIRST)
    atexit.register(gc.freeze)  # otherwise Python spends half a second freeing memory at exit
    from ..views.text import harmless
    from .commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal may not know every letter of a label
            stream.reconfigure(errors="backslashreplace")
    try:
        # On Windows, Typer would otherwise take data[1].csv as a pattern that matches data1.csv.
        app(prog_name="clustergauge", windows_expand_args=False)
    except (InputError, OSError, MemoryError) as error:
        message = str(error)
        if isinstance(error, MemoryError):
            message = (
                "There is not enough memory. Use fewer rows or columns, or a .npy or Parquet file with score."
            )
        print(f"Error: {harmless(message)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        for line in traceback.format_exc().splitlines():
            print(harmless(line), file=sys.stderr)
        print(
            "This is a bug in clustergauge, not a mistake of yours. Please report the lines above.",
            file=sys.stderr,
        )
        sys.exit(OUR_FAULT)
