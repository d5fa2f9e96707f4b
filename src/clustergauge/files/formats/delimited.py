"""CSV, TSV and text whose columns are separated by spaces.

Every such file takes one path, whatever its size. It is cut into blocks of whole rows, and Arrow splits each
block into text cells. ``sniff`` then finds the table among the cells and converts them.
"""

import codecs
import functools
import itertools
import os
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._base.errors import InputError
from ..._base.notes import Note
from ...compute import blocks
from .. import limits
from ..local import LocalFile
from ..sniff.cells import Parsed, parse_columns
from ..sniff.grid import Grid, find_table
from ..sniff.separator import find_separator, usual_width
from ..table import ReadOptions
from ..text import as_utf8, cleaned, decoding

HEAD_BYTES = 2**16  # The separator is found from about this much of the file.
_HEADS_PER_BLOCK = 32
_HEAD_LINES = 6  # The head has this many more lines, in case they are very long.
_COLUMNS_PER_HEAD = 4  # A wider table has longer blocks, because Arrow spends time on each column of each.
_QUOTED = rb'"(?:[^"]++|"")*+"'


def read_delimited(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Parsed:
    text = DelimitedText(local, options, notes)
    columns = find_table(text.whole_grid(), options, notes)
    return parse_columns(columns, options, notes, point_is_usual=text.point_is_usual)


class DelimitedText:
    """A text file with its separator, which can be split into cells a block at a time."""

    def __init__(self, local: LocalFile, options: ReadOptions, notes: list[Note]) -> None:
        self._path = as_utf8(local.path, options.encoding, local.scratch, notes)
        with self._path.open("rb") as stream:
            while stream.peek(3).startswith(codecs.BOM_UTF8):
                stream.read(3)
            self._n_skipped = sum(1 for _ in itertools.islice(_lines(stream), options.skip_rows or 0))
            start, declared = stream.tell(), None
            if not self._n_skipped:  # Excel lets the first line name the separator.
                declared = re.fullmatch(rb'"?sep=([^\r\n\x80-\xff])"?[\r\n]*', next(_lines(stream), b""))
            self._start = stream.tell() if declared else stream.seek(start)
            self._n_skipped += bool(declared)
            head = stream.read(HEAD_BYTES) + b"".join(itertools.islice(_lines(stream), _HEAD_LINES))
        sample = cleaned(head).decode(errors="replace")
        separator = options.separator or (
            declared[1].decode() if declared else find_separator(sample, options.decimal, local.scratch)
        )
        self.separator, self.point_is_usual = separator, separator != ";"
        self._width = usual_width(sample, separator)
        limits.check_columns(self._width)
        breaks = rb" \t" if separator == " " else re.escape(separator.encode())
        self._quoted_cell = _QUOTED + rb"(?= *(?:[%s\r\n]|\Z))" % breaks
        # This matches as far as each quote either encloses a whole cell or lies inside an unquoted one.
        self._valid_quotes = rb'(?:[^"]++|(?<![^%s\r\n ])%s|(?<=[^%s\r\n])(?<![%s] )")*+' % (
            (breaks, self._quoted_cell, breaks, breaks)
        )

    def whole_grid(self) -> Grid:
        limits.check_fits(2 * self._path.stat().st_size)
        grids = list(self.grids())
        if (width := max(each.cells.num_columns for each in grids)) > self._width:
            limits.check_cells(sum(len(each.lengths) for each in grids), width)
        return Grid.stacked(grids)

    def grids(self) -> Iterator[Grid]:
        """Yield the cells of each block. Lines that were skipped appear as blank rows."""
        unsplit = self._blocks()
        while batch := list(itertools.islice(unsplit, 4 * blocks.thread_count())):
            yield from blocks.run(self._split, batch)

    def _blocks(self) -> Iterator[bytes]:
        """Yield the text in blocks that end with a row. A line break inside quotes does not end a row."""
        size = HEAD_BYTES * int(np.clip(self._width // _COLUMNS_PER_HEAD, _HEADS_PER_BLOCK, 1024))
        with self._path.open("rb") as stream:
            stream.seek(self._start)
            block = b"\n" * self._n_skipped + self._read_lines(stream, size) or b"\n"
            while block:
                checked = 0
                while block.find(b'"', checked) >= 0:
                    checked += _match_length(self._valid_quotes, block[checked:])
                    if checked == len(block):
                        break
                    # The quote here is malformed, or else it closes in one of the next lines.
                    end, more = stream.tell(), self._read_lines(stream, limits.MAX_LINE_BYTES)
                    if not (length := _match_length(self._quoted_cell, block[checked:] + more)):
                        raise self._unsplittable(end - len(block) + checked)
                    n_needed, checked = checked + length - len(block), checked + length
                    stream.seek(end)
                    block += self._read_lines(stream, n_needed)
                yield block
                block = self._read_lines(stream, size)

    def _read_lines(self, stream: IO[bytes], size: int) -> bytes:
        """Read ``size`` bytes and the rest of their last line."""
        start = stream.tell()
        stream.seek(start + size)
        if len(rest := next(_lines(stream), b"")) >= limits.MAX_LINE_BYTES:
            raise self._unsplittable(start + size)
        stream.seek(start)
        return stream.read(size + len(rest))

    def _unsplittable(self, position: int) -> InputError:
        with self._path.open("rb") as stream:
            line = next((at for at, _ in enumerate(_lines(stream), 1) if stream.tell() > position), 1)
        return InputError(
            f"it cannot be split into values from line {line} on: a quote is left open, or a line is too "
            'long. Close the quote, write a quote inside a value as "", or set --separator.'
        )

    def _split(self, block: bytes) -> Grid:
        block = cleaned(block)
        if not block.isascii():
            with decoding():
                block.decode()
        if self.separator == " ":
            # NumPy starts its header with "# ", and a line with more such signs is a comment.
            lines = (line if line.count("#") < 2 else "" for line in block.decode().split("\n"))
            block = "\n".join(" ".join(line.removeprefix("# ").split()) for line in lines).encode()
        separator = self.separator.encode()
        if b'"' in block and b' "' in block:  # Arrow allows no space before an opening quote.
            block = re.sub(rb"(?<![^%s\n]) *(%s)" % (re.escape(separator), _QUOTED), rb"\1", block)
        return _split_rows(block or b"\n", self.separator, self._width)


def _split_rows(block: bytes, separator: str, width: int) -> Grid:
    """Split whole rows into cells. Arrow takes one width at a time, so rows of another are split again."""
    if not separator.isascii():  # Arrow takes only one byte, so the ASCII unit separator stands in.
        grid = _split_rows(block.replace(separator.encode(), b"\x1f"), "\x1f", width)
        columns = [pc.replace_substring(cells, "\x1f", separator) for cells in grid.cells.columns]
        return Grid(pa.table(columns, grid.cells.column_names), grid.lengths)
    others: dict[int, dict[int, str]] = {}  # the text of each row, by its width and then its position

    def set_aside(row: pa.csv.InvalidRow) -> str:
        others.setdefault(row.actual_columns, {})[row.number - 1] = row.text
        return "skip"

    syntax = pa.csv.ParseOptions(
        delimiter=separator,
        quote_char='"' if b'"' in block else False,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    names, conversion = _as_text(width)
    reading = pa.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names)
    cells = pa.csv.read_csv(pa.py_buffer(block), reading, syntax, conversion)
    grids = [Grid(cells, np.full(len(cells), width, np.int32))]
    if not others:
        return grids[0]
    moved = [position for rows in others.values() for position in rows]
    limits.check_cells(n_rows := len(cells) + len(moved), max(width, *others))
    grids += [
        _split_rows("\n".join([*rows.values(), ""]).encode(), separator, n) for n, rows in others.items()
    ]
    grid, order = Grid.stacked(grids), np.argsort(np.append(np.delete(np.arange(n_rows), moved), moved))
    return Grid(grid.cells.take(order), grid.lengths[order])


@functools.lru_cache(4)
def _as_text(width: int) -> tuple[list[str], pa.csv.ConvertOptions]:
    """Return names for the columns, and the options under which Arrow leaves every cell as text."""
    names = list(map(str, range(width)))
    types = dict.fromkeys(names, pa.string())
    return names, pa.csv.ConvertOptions(
        check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
    )


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield lines with their ends, which may be those of Unix, Windows or the classic Mac OS."""
    while line := stream.readline(limits.MAX_LINE_BYTES):
        length = _match_length(rb"[^\r\n]*+(?:\r*\n|\r)?", line) if b"\r" in line else len(line)
        stream.seek(length - len(line), os.SEEK_CUR)
        yield line[:length]


def _match_length(pattern: bytes, text: bytes) -> int:
    return match.end() if (match := re.match(pattern, text)) else 0
