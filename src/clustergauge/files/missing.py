"""Applying --missing to values that already have their types, so that -999 also matches -999.0."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..data.columns.missing_marks import are_marked, numbers_among, without_marks
from ..data.containers.arrays import as_matrix, is_sparse
from ..data.containers.sources import ArraySource
from . import limits


def blank_table(frame: Any, words: Sequence[str], originals: dict[Any, Any] | None = None) -> Any:
    """Set cells that match ``words`` to missing, in place. Save each changed column in ``originals``."""
    if not words:
        return frame
    import pandas as pd

    from ..data.columns.cells import kind_of_cells
    from ..data.containers.vector_cells import to_vectors

    marks, originals = numbers_among(words), {} if originals is None else originals
    for key, column in frame.items():
        kind = column.dtype.kind
        if kind in "bmM":
            continue
        if kind_of_cells(column) == "vectors":
            with contextlib.suppress(InputError):  # A bad vector is reported if the column is used.
                if are_marked(vectors := to_vectors(column), marks).any():
                    originals.setdefault(key, column)
                    frame[key] = list(without_marks(vectors, marks))
            continue
        if kind == "f":
            found = are_marked(column.to_numpy(str(column.dtype).lower(), na_value=np.nan), marks)
        else:
            found = column.isin(marks if kind in "iu" else words).to_numpy(copy=True)
            if kind in "OU" and marks:
                numbers = pd.to_numeric(column.astype(str), errors="coerce")
                found |= are_marked(numbers.to_numpy(np.float64, na_value=np.nan), marks)
        if found.any():
            originals.setdefault(key, column)
            frame[key] = (column.convert_dtypes() if kind in "iu" else column).mask(found)
    return frame


def blank_matrix(matrix: Any, words: Sequence[str]) -> ArraySource:
    marks = numbers_among(words)
    if not is_sparse(matrix):
        limits.check_fits(8 * matrix.size)
    return ArraySource(without_marks(as_matrix(matrix), marks), has_missing=True)


def blank_vector(labels: Any, words: Sequence[str]) -> Any:
    if not words:
        return labels
    found = are_marked(labels, numbers_among(words)) if labels.dtype.kind in "fiu" else np.isin(labels, words)
    return np.ma.masked_array(labels, found) if found.any() else labels
