"""Sentinels such as -999 that mark missing values: apply those that the user names, and warn of others."""

import contextlib
from collections.abc import Sequence

import numpy as np

from ..._base.alerts import alert
from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..._base.types import Array, Matrix
from ..._base.words import counted, list_names
from ..containers.arrays import as_dense, is_sparse, stored_values
from ..containers.sources import Block, Source

_NINES = (*(10**digits - 1 for digits in range(2, 11)), 99.9, 999.9, 9999.9, 999.99, 9999.99, 999.25)
_ENDS_OF_TYPES = (32767, 32768, 65535, 2**31, 2**32, 2**63, 3.4e38, 3.402823e38, 3.4028235e38)
# These are the fill values of climate files. Infinity matches any value too large for float32.
_FILLS = (*(10.0**power for power in range(15, 39)), 9.99e8, 9.999e20, 9.99e33, 9.96921e36, np.inf)
# Surveys have a code for each reason that an answer is missing, such as 97, 98 and 99, or 77, 88 and 99.
_SURVEY_CODES = (
    *(10**digits - below for digits in range(2, 7) for below in range(2, 6)),
    *(int(digit * length) for digit in "678" for length in range(2, 6)),
)
# Sentinels are compared as float32, because many files store them so.
_SENTINELS = np.append(
    np.outer([-1, 1], [*_NINES, *_SURVEY_CODES, *_ENDS_OF_TYPES, *_FILLS]), [-9, -8, -7]
).astype(np.float32)
_SHORT, _FEWEST_SHORT = 100, 3  # A sentinel under 100 is often a real value, so it must repeat.
_MOST_EXAMINED = 64  # the most (column, sentinel) pairs that are checked
_NARROW = 32  # With fewer columns than this, NumPy reduces down the columns much faster in Fortran order.


def numbers_among(words: Sequence[str]) -> list[float]:
    marks = []
    for word in words:
        with contextlib.suppress(ValueError):
            marks.append(float(word.replace("−", "-")))
    return marks


def are_marked(values: Array, marks: Sequence[float]) -> Array:
    """Return a mask of the values that equal a sentinel in ``marks``, compared at the values' precision."""
    with np.errstate(over="ignore"):
        return np.isin(values, np.array(marks, values.dtype if values.dtype.kind == "f" else np.float64))


def without_marks(rows: Matrix, marks: Sequence[float]) -> Matrix:
    """Return the rows with NaN in place of each mark. They are copied only if they hold one."""
    if is_sparse(rows) and 0 in marks:
        raise InputError("--missing 0 would skip nearly every row of a sparse matrix. Leave it out.")
    found = are_marked(stored_values(rows), marks)
    if not found.any():
        return rows
    blanked = rows.astype(rows.dtype if rows.dtype.kind == "f" else np.float64)
    stored_values(blanked)[found] = np.nan
    return blanked


def warn_of_marks(source: Source, names: Sequence[str] | None) -> None:
    """Warn of each common sentinel that lies far outside the other values of its column."""
    suspects = np.unique(np.concatenate(list(source.map(_suspects, doing="Checking the data"))), axis=0)
    suspects = suspects[np.argsort(np.abs(suspects[:, 1]) < _SHORT, kind="stable")[:_MOST_EXAMINED]]
    if not len(suspects):
        return
    # A column with one extreme sentinel, such as 99, may also hold less extreme ones, such as 98.
    inner = np.concatenate(list(source.map(_marks_in, np.unique(suspects[:, 0]).astype(np.int64))))
    suspects = np.unique(np.concatenate([suspects, inner]), axis=0)
    columns, marks = suspects[:, 0].astype(np.int64), suspects[:, 1]
    lows, highs, counts = np.array(list(source.map(_ranges_and_counts, columns, marks))).transpose(1, 0, 2)
    low, high, count = lows.min(axis=0), highs.max(axis=0), counts.sum(axis=0)
    is_far = np.maximum(low - marks, marks - high) > high - low
    is_short = np.abs(marks) < _SHORT
    is_lone_negative = (marks < 0) & ~is_short & (low >= 0)
    likely = (low < high) & (is_far | is_lone_negative) & (count >= np.where(is_short, _FEWEST_SHORT, 1))
    for mark in np.unique(marks[likely]).tolist():
        own = likely & (marks == mark)
        where = list_names(str(column) if names is None else names[column] for column in columns[own])
        spelt = RowValue(repr(mark).removesuffix(".0"), "VALUE")
        message = (
            f"{spelt} appears in {counted(int(count[own].sum()), 'cell')} of column {where}, far from the "
            "other values, and is measured as a number. If it marks a missing value, replace it with NaN in "
            f"a table, or mask it in an array (for a file, add --missing={spelt})."
        )
        alert(Note("looks_like_missing", message))


def _are_sentinels(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.isin(values.astype(np.float32), _SENTINELS)


def _suspects(block: Block) -> Array:
    """Return (column, value) pairs for the common sentinels that may be a column's minimum or maximum."""
    if is_sparse(block.raw):
        columns, values = block.raw.indices, block.raw.data
    else:
        rows = np.asfortranarray(block.raw) if block.raw.shape[1] < _NARROW else block.raw
        values = np.concatenate([np.fmin.reduce(rows), np.fmax.reduce(rows)])
        columns = np.tile(np.arange(block.raw.shape[1]), 2)
    return _sentinels_among(columns, values)


def _marks_in(block: Block, columns: Array) -> Array:
    cells = block.raw[:, columns]
    cells = cells.toarray() if is_sparse(cells) else cells
    down, across = _are_sentinels(cells).nonzero()
    values, places = np.unique(cells[down, across], return_inverse=True)
    pairs = np.unique(across * len(values) + places)
    return _sentinels_among(columns[pairs // max(len(values), 1)], values[pairs % max(len(values), 1)])


def _sentinels_among(columns: Array, values: Array) -> Array:
    is_sentinel = _are_sentinels(values)
    # Convert through text, so that float32's -999.9 does not become -999.9000244.
    return np.column_stack([columns[is_sentinel], values[is_sentinel].astype(str).astype(np.float64)])


def _ranges_and_counts(block: Block, columns: Array, marks: Array) -> tuple[Array, Array, Array]:
    """Return each column's minimum and maximum without sentinels, and how often its mark occurs."""
    cells = as_dense(block.raw[:, columns])
    is_sentinel = _are_sentinels(cells) | np.isnan(cells)
    with np.errstate(over="ignore"):
        counts = (cells.astype(np.float32) == marks.astype(np.float32)).sum(axis=0)
    return (
        np.where(is_sentinel, np.inf, cells).min(axis=0),
        np.where(is_sentinel, -np.inf, cells).max(axis=0),
        counts,
    )
