"""A vector in each cell of one column, as embeddings are stored: a list, an array, or the text of one."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.types import Array
from .tensors import without_tensors

_MOSTLY = 0.9  # If this share of the cells are vectors of one length, the other cells are mistakes.
# This matches a vector as Python, NumPy, PyTorch, PostgreSQL or R prints it.
_ENCLOSED = re.compile(
    r"(?:array|tensor)\(\s*\[+([^\[\]]*)\]+[^\[\]]*\)|\[+([^\[\]]*)\]+|\{([^{}]*)\}|c?\(([^(),]*,[^(),]*,[^()]*)\)",
    re.DOTALL,
)
_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_MISSING = re.compile(r"\b(None|null|NULL|NA)\b")
_FEWEST_BARE = 4  # Without brackets, fewer numbers may be a date, a size or a position.
_ELLIPSIS = "..."


def holds_lists(series: pd.Series) -> bool:
    return series.dtype.kind == "O" and any(map(_is_list, series.dropna().iloc[:1]))


def are_vectors(sample: pd.Series) -> bool:
    """Return whether nearly all of these cells, which must not be missing, are vectors of one length."""
    if all(_read(cell) is None for cell in sample.iloc[:20]):
        return False
    lengths = Counter(None if (vector := _read(cell)) is None else len(vector) for cell in sample)
    del lengths[0]
    length, count = lengths.most_common(1)[0] if lengths else (None, 0)
    return length is not None and count >= min(_MOSTLY * lengths.total(), max(lengths.total() - 1, 2))


def to_vectors(series: pd.Series) -> Array:
    """Return the column's vectors as a matrix. An empty cell or an empty list gives a row of NaN."""
    present = np.flatnonzero(series.notna())
    cells = without_tensors(series.iloc[present].tolist())
    first = [vector for vector in map(_read, cells[:20]) if vector is not None and len(vector)]
    lengths = Counter(map(len, first or (v for v in map(_read, cells) if v is not None and len(v))))
    width = max(lengths, key=lengths.__getitem__, default=0)
    narrow = bool(first) and all(getattr(cell, "dtype", None) == np.float32 for cell in cells)
    vectors = np.full((len(series), width), np.nan, np.float32 if narrow else np.float64)
    for row, cell in zip(present, cells, strict=True):
        vector = _read(cell)
        if isinstance(cell, str) and _ELLIPSIS in cell:
            raise InputError(
                f"Column {str(series.name)!r} holds vectors that were cut short with '...' when they were "
                f"saved as text, as in row {series.index[row]}. Save them again as lists or in Parquet, or "
                "leave the column out with ignore= (--ignore)."
            )
        if vector is None or len(vector) not in (0, width):
            raise InputError(
                f"Column {str(series.name)!r} holds lists, but row {series.index[row]} is not a list of "
                f"{width:,} numbers. Correct it, or leave the column out with ignore= (--ignore)."
            )
        if len(vector):
            vectors[row] = vector
    return vectors


def _is_list(cell: Any) -> bool:
    is_array = hasattr(cell, "__array__") and len(getattr(cell, "shape", ())) > 0
    return is_array or isinstance(cell, list | tuple)


def _read(cell: Any) -> Array | None:
    """Return the cell as a vector of numbers, or None if it is not one."""
    try:
        if isinstance(cell, str):
            return _parsed(cell.strip())
        if not _is_list(cell := without_tensors(cell)):
            return None
        values = cell.astype(float).filled(np.nan) if np.ma.is_masked(cell) else np.asarray(cell)
        if values.dtype.kind not in "fiubO" or values.size != max(values.shape):
            return None
        if values.dtype.kind == "O" and any(isinstance(value, str) for value in values.flat):
            return None
        return values.reshape(-1).astype(np.float64) if values.dtype.kind == "O" else values.reshape(-1)
    except (TypeError, ValueError):
        return None


def _parsed(text: str) -> Array | None:
    enclosed = _ENCLOSED.fullmatch(_SCALAR.sub(r"\1", text) if "np." in text else text)
    body = text if enclosed is None else enclosed[enclosed.lastindex or 0]
    if "_" in body:  # Python would read 1_5 as fifteen
        return None
    if "N" in body or "null" in body:
        body = _MISSING.sub("nan", body)
    # Split on one kind of separator only, so that 1,5;2,5 is not read as four numbers.
    words = body.replace(_ELLIPSIS, "nan").split(next((mark for mark in ";|," if mark in body), None))
    if enclosed is None and text and (len(words) < _FEWEST_BARE or body.count(".") <= len(words) / 2):
        return None
    return np.array(words, np.float64)
