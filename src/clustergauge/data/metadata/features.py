"""Named numbers that describe rows: genes, or the amounts in a side table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array, Matrix
from ..columns.lookup import ColumnIndex
from ..containers.arrays import check_indices, is_dask, is_sparse

_FEW = 50  # about as many columns as a person would read through


@dataclass(frozen=True, eq=False)
class Features:
    names: Sequence[str]
    matrix: Any  # It can be sliced by rows, and is dense, sparse, on disk or on Dask. NaN is missing.
    are_genes: bool = False
    are_counts: bool = False  # whether each row is divided by its total before rows are compared
    hidden: Sequence[int] = ()  # the indices of the columns that the user ignores

    @property
    def are_wide(self) -> bool:
        return len(self.names) > _FEW

    @property
    def are_gene_like(self) -> bool:
        """Return whether these are like genes, in that only high values mark a cluster, not low ones."""
        return self.are_genes or self.are_wide or is_sparse(self.matrix)

    def without(self, names: Sequence[Any]) -> "Features":
        index = ColumnIndex(self.names)
        return replace(self, hidden=[at for name in names for at in index.find(name)]) if names else self

    def of_rows(self, rows: Array) -> "Features":
        part = by_rows(self.matrix)[rows]
        return replace(self, matrix=part.iloc if isinstance(part, pd.DataFrame) else part)


def rows_of(matrix: Any, start: int, stop: int) -> Matrix:
    """Return a float64 copy of the rows [start, stop), which is sparse if the matrix is."""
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
    """Convert a sparse matrix to CSR, since other formats are slow or impossible to slice by rows."""
    if getattr(matrix, "format", "csr") == "csr":
        return matrix
    check_indices(matrix := matrix if is_sparse(matrix) else matrix.to_memory())
    return matrix.tocsr()


def features_of(frame: pd.DataFrame) -> list[Features]:
    """Split a numeric table into Features of its sparse columns and Features of its dense columns."""
    fills = np.array(
        [dtype.fill_value if isinstance(dtype, pd.SparseDtype) else 1 for dtype in frame.dtypes], object
    )
    is_nan = pd.isna(fills)
    # pandas 3.0 turns the zeros of a SciPy matrix into NaN. Anywhere else NaN is a missing value.
    is_from_scipy = pd.__version__.startswith("3.0.") and is_nan.sum() > _FEW
    is_sparse_column = np.where(is_nan, int(not is_from_scipy), fills) == 0
    found = []
    if is_sparse_column.any():
        from scipy import sparse

        columns = [column.array for _, column in frame.loc[:, is_sparse_column].items()]
        parts = (
            np.concatenate([column.sp_values for column in columns]),
            np.concatenate([column.sp_index.to_int_index().indices for column in columns]),
            np.cumsum([0, *(column.npoints for column in columns)]),
        )
        matrix = sparse.csc_array(parts, (len(frame), len(columns))).tocsr()
        found.append(Features(list(map(str, frame.columns[is_sparse_column])), matrix))
    if not is_sparse_column.all():
        dense = frame.loc[:, ~is_sparse_column] if is_sparse_column.any() else frame
        found.append(Features(list(map(str, dense.columns)), dense.iloc))
    return found
