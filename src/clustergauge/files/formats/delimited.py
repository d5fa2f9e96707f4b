"""CSV, TSV and text whose columns are separated by spaces.

Every such file takes one path, whatever its size. It is cut into blocks of whole rows, and Arrow splits each
block into text cells. ``sniff`` then finds the table among the cells and converts them.
"""

import functools
import itertools
import re
from collections.abc import Iterator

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
from ..text import encoding_of, utf8_pieces

HEAD_BYTES = 2**16  # The separator is found from about this much of the file.
_HEAD_LINES = 8  # The head has at least this many lines, however long they are.
_QUOTED = rb'"(?:[^"]++|"")*+"'


def read_delimited(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Parsed:
    text = DelimitedText(local, options, notes)
    columns = find_table(text.whole_grid(), options, notes)
    return parse_columns(columns, options, notes, point_is_usual=text.point_is_usual)


class DelimitedText:
    """A text file with its separator, which can be split into cells a block at a time."""

    def __init__(self, local: LocalFile, options: ReadOptions, notes: list[Note]) -> None:
        self._path, self._n_skipped = local.path, options.skip_rows or 0
        self._encoding = options.encoding or encoding_of(local.path, notes)
        pieces = filter(bytes.strip, self._pieces(HEAD_BYTES // _HEAD_LINES + 1))
        head = b"".join(itertools.islice(pieces, _HEAD_LINES)).decode(errors="replace")
        if declared := re.match(r'"?sep=(.)"?$', head, re.MULTILINE):  # Excel allows this first line.
            self._n_skipped = 1
        self._separator = options.separator or (
            declared[1] if declared else find_separator(head, options.decimal, local.scratch)
        )
        self.point_is_usual, self._width = self._separator != ";", usual_width(head, self._separator)
        limits.check_columns(self._width)

    def whole_grid(self) -> Grid:
        limits.check_fits(2 * self._path.stat().st_size)
        grids = list(self.grids())
        if (width := max(each.cells.num_columns for each in grids)) > self._width:
            limits.check_cells(sum(len(each.lengths) for each in grids), width)
        return Grid.stacked(grids)

    def grids(self) -> Iterator[Grid]:
        """Yield the cells of each block. Lines that were skipped appear as blank rows."""
        # Only a reader that goes in order can tell where a row ends, so this thread reads while others split.
        return blocks.stream(self._split, self._blocks())

    def _pieces(self, size: int) -> Iterator[bytes]:
        """Yield the text in pieces, with the lines that are to be skipped left blank."""
        n_left = self._n_skipped
        for piece in utf8_pieces(self._path, self._encoding, size):
            *skipped, rest = piece.split(b"\n", n_left)
            n_left -= len(skipped)
            yield b"\n" * len(skipped) + (b"" if n_left else rest)

    def _blocks(self) -> Iterator[bytes]:
        """Yield the text in blocks of whole rows. A line break inside quotes does not end a row."""
        ends = re.escape(self._separator.replace(" ", " \t").encode() + b"\n")
        quoted_cell = rb"(?<![^%s ])%s(?= *[%s])" % (ends, _QUOTED, ends)
        # A quote inside an unquoted cell is text, unless it follows padding and may close in the next piece.
        inner_quote = rb'(?<=[^%s])(?<![%s] )(?!(?<=  )"(?:[^"]++|"")*+\Z)"' % (ends, ends)
        valid = re.compile(rb'(?:[^"]++|%s|%s)*+' % (quoted_cell, inner_quote))
        # Arrow spends time on each column of each block, so a wide table gets longer blocks.
        size, rest, n_blocks = HEAD_BYTES * int(np.clip(self._width // 4, 32, 1024)), b"", 0
        for piece in itertools.chain(self._pieces(size), [None]):
            text = rest + (b"\n" * (not n_blocks or bool(rest)) if piece is None else piece)
            end = text.rfind(b"\n") + 1
            while b'"' in text and (match := valid.match(text, 0, end)) and match.end() < end:
                end = text.rfind(b"\n", 0, match.end()) + 1
            if end:
                yield text[:end]
            rest, n_blocks = text[end:], n_blocks + bool(end)
            if len(rest) > (0 if piece is None else limits.MAX_LINE_BYTES):
                line = 1 + sum(block.count(b"\n") for block in itertools.islice(self._blocks(), n_blocks))
                raise InputError(
                    f"it cannot be split into values from line {line} on: a quote is left open, or a line is "
                    'too long. Close the quote, write a quote inside a value as "", or set --separator.'
                )

    def _split(self, block: bytes) -> Grid:
        if self._separator == " ":
            # NumPy starts its header with "# ", and a line with more such signs is a comment.
            lines = (line if line.count("#") < 2 else "" for line in block.decode().split("\n"))
            block = "\n".join(" ".join(line.removeprefix("# ").split()) for line in lines).encode()
        elif b'"' in block and _has_space_before_quote(
            block
        ):  # Arrow allows no space before an opening quote.
            spaced = rb"(?<![^%s\n]) *(%s)" % (re.escape(self._separator.encode()), _QUOTED)
            block = re.sub(spaced, rb"\1", block)
        return _split_rows(block, self._separator, self._width)


def _has_space_before_quote(block: bytes) -> bool:
    text = np.frombuffer(block, np.uint8)  # NumPy finds two bytes several times faster than Python does.
    return bool(np.any((text[:-1] == ord(" ")) & (text[1:] == ord('"'))))


def _split_rows(block: bytes, separator: str, width: int) -> Grid:
    """Split whole rows into cells. Arrow rejects rows of another ``width``, so those get a second pass."""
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
