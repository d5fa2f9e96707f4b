"""The entry point, which turns errors into one message and an exit status."""

import io
import sys
import traceback

from .._base.errors import InputError
from ..views.text import harmless
from .commands import app

OUR_FAULT, BAD_INPUT = 1, 2


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal may not know every letter of a label
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="clustergauge")  # Typer deals with Ctrl-C and with a closed pipe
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
