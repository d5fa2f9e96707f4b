"""Named numbers that describe rows: genes, or the amounts in a side table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array, Matrix
from ..columns.lookup import ColumnIndex
from ..containers.arrays import check_indices, is_dask, is_sparse

_FEW = 50  # columns that a person could go through


@dataclass(frozen=True, eq=False)
class Features:
    names: Sequence[str]
    matrix: Any  # whatever can be sliced by rows: dense, sparse, on disk or on Dask. NaN is a gap.
    are_genes: bool = False
    are_counts: bool = False  # whether each row is divided by its total before rows are compared
    hidden: Sequence[int] = ()  # the places of those that the user ignores

    @property
    def are_wide(self) -> bool:
        return len(self.names) > _FEW

    @property
    def are_many(self) -> bool:
        """Genes and counts are read for what is high. A few amounts are read for what is low too."""
        return self.are_genes or self.are_wide or is_sparse(self.matrix)

    def without(self, names: Sequence[Any]) -> "Features":
        index = ColumnIndex(self.names)
        return (
            replace(self, hidden=[place for name in names for place in index.find(name)]) if names else self
        )

    def of_rows(self, rows: Array) -> "Features":
        part = by_rows(self.matrix)[rows]
        return replace(self, matrix=part.iloc if isinstance(part, pd.DataFrame) else part)


def rows_of(matrix: Any, start: int, stop: int) -> Matrix:
    """A copy in floats, which stays sparse if it is."""
    rows = matrix[start:stop]
    rows = rows.compute() if is_dask(rows) else rows
    if isinstance(rows, pd.DataFrame):
        return rows.to_numpy(np.float64, copy=True, na_value=np.nan)
    if not is_sparse(rows):
        return np.array(rows, np.float64)
    from scipy import sparse

    check_indices(rows)
    rows = sparse.csr_array(rows, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    return rows


def by_rows(matrix: Any) -> Any:
    """Other sparse layouts are slow to slice by rows, or cannot be."""
    if getattr(matrix, "format", "csr") == "csr":
        return matrix
    check_indices(matrix := matrix if is_sparse(matrix) else matrix.to_memory())
    return matrix.tocsr()


def features_of(frame: pd.DataFrame) -> list[Features]:
    """Of columns of numbers. pandas' sparse ones stay sparse."""
    fills = np.array(
        [dtype.fill_value if isinstance(dtype, pd.SparseDtype) else 1 for dtype in frame.dtypes], object
    )
    is_nan = pd.isna(fills)
    # pandas 3.0 turns the zeros of a SciPy matrix into NaN. Anywhere else NaN is a missing value.
    is_from_scipy = pd.__version__.startswith("3.0.") and is_nan.sum() > _FEW
    is_thin = np.where(is_nan, int(not is_from_scipy), fills) == 0
    found = []
    if is_thin.any():
        from scipy import sparse

        columns = [column.array for _, column in frame.loc[:, is_thin].items()]
        parts = (
            np.concatenate([column.sp_values for column in columns]),
            np.concatenate([column.sp_index.to_int_index().indices for column in columns]),
            np.cumsum([0, *(column.npoints for column in columns)]),
        )
        matrix = sparse.csc_array(parts, (len(frame), len(columns))).tocsr()
        found.append(Features(list(map(str, frame.columns[is_thin])), matrix))
    if not is_thin.all():
        dense = frame.loc[:, ~is_thin] if is_thin.any() else frame
        found.append(Features(list(map(str, dense.columns)), dense.iloc))
    return found
