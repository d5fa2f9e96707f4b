"""The user's X as a two-dimensional array of numbers, copied only when it must be."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.libraries import is_a, loaded
from ..._base.types import Array, Matrix
from .tensors import without_tensors

EXACT_FLOATS = 2**53  # past this, float64 cannot tell whole numbers apart


def is_sparse(X: object) -> bool:
    test = loaded("scipy.sparse", "issparse")
    return test is not None and test(X)


def is_dask(X: object) -> bool:
    return is_a(X, "dask.array", "Array")  # Duck typing would also match xarray's containers.


def is_masked(X: object) -> bool:
    return isinstance(X, np.ma.MaskedArray) and bool(np.ma.is_masked(X))


def filled(X: Any) -> Array:
    """Return a masked array as floats, with NaN under its mask."""
    return X.astype(X.dtype if X.dtype.kind == "f" else np.float64).filled(np.nan)


def has_fractions(values: Array) -> bool:
    return bool((values > np.floor(values)).any())


def are_whole_floats(values: Array) -> bool:
    """Return whether the array has a float dtype but holds only integers that float64 stores exactly."""
    is_whole = values.dtype.kind == "f" and not has_fractions(values)
    return is_whole and bool((np.abs(values) < EXACT_FLOATS).all())


def native(array: Any) -> Any:
    """Decode bytes to text, and convert to the machine's byte order, as pandas requires."""
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_matrix(X: Any) -> Matrix:
    """Return X as a 2D NumPy array of any numeric type, or as a CSR array of floats with no duplicates."""
    if is_sparse(X := without_tensors(X)):
        from scipy import sparse

        check_shape(X.shape, X.dtype)
        check_indices(X)
        # Keep float32, so that distances are compared with eps in that precision, as in scikit-learn.
        matrix = sparse.csr_array(X, dtype=np.float32 if X.dtype == np.float32 else np.float64, copy=True)
        matrix.sum_duplicates()
        if max(matrix.nnz, *matrix.shape) < 2**31:  # scikit-learn's clusterers take no other indices
            matrix.indices = matrix.indices.astype(np.int32, copy=False)
            matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
        return matrix
    if isinstance(X, str | bytes | os.PathLike):
        raise InputError("The data is a name or a path, not rows. Read the file first, as with pandas.")
    if isinstance(X, Mapping):
        raise InputError("The data is a dict. Pass the entry that holds the rows, or pandas.DataFrame(X).")
    try:
        array = np.asarray(filled(X) if is_masked(X) else X)
        if array.dtype.kind in "OUST" and array.ndim:
            array = array.astype(np.float64)
    except (TypeError, ValueError, RuntimeError) as error:  # The sparse package raises RuntimeError.
        advice = _advice_for(X, str(error))
        raise InputError(f"The data must be numbers in rows of equal length ({error}).{advice}") from None
    check_shape(array.shape, array.dtype)
    return array


def check_indices(matrix: Any) -> None:
    """Refuse a damaged sparse matrix. SciPy's compiled code and ours would read outside its arrays."""
    try:
        if hasattr(matrix, "check_format"):
            copy.copy(matrix).check_format(full_check=True)  # The check modifies the matrix, hence the copy.
            if (np.diff(matrix.indptr) < 0).any():  # SciPy checks this only if the last pointer is above 0
                raise ValueError("its index pointers decrease")
        elif getattr(matrix, "format", "") == "coo":
            type(matrix)((matrix.data, matrix.coords), matrix.shape)
    except ValueError as error:
        raise InputError(f"The sparse matrix is damaged ({error}). Build or save it again.") from error


def _advice_for(X: Any, error: str) -> str:
    first = next(iter(X), None) if isinstance(X, Iterable) else None
    if isinstance(first, str):
        return " Texts must be embedded first."
    if isinstance(first, Mapping) or "NAType" in error:
        return " Pass it to evaluate as a table: pandas.DataFrame(X)."
    return ""


def check_shape(shape: Sequence[int], dtype: Any) -> None:
    if len(shape) != 2 and 0 not in shape:
        advice = {0: "", 1: " If each row has one measurement, use np.asarray(X).reshape(-1, 1)."}.get(
            len(shape), " If each row is a series or an image, flatten it with X.reshape(len(X), -1)."
        )
        raise InputError(
            f"The data must be a 2D array, one row for each item, but has the shape {tuple(shape)}.{advice}"
        )
    if 0 in shape:
        raise InputError(f"The data is empty: its shape is {tuple(shape)}.")
    if dtype.kind not in "fiub":
        raise InputError(f"The data must be real numbers, not {dtype}. Convert it, or leave it out.")


def as_dense(rows: Matrix) -> Array:
    """Return the rows as a dense float64 array. Pass only a few, since the matrix may be sparse."""
    return np.asarray(rows.toarray() if is_sparse(rows) else rows, np.float64)


def stored_values(rows: Matrix) -> Array:
    return rows.data if is_sparse(rows) else rows


def refuse_non_finite(rows: Matrix, first_row: int, columns: Sequence[str] | None) -> None:
    """Raise an InputError that names the first NaN or infinity."""
    values = stored_values(rows)
    position = int(np.argmax(~np.isfinite(values)))
    if is_sparse(rows):
        row, column = int(np.searchsorted(rows.indptr, position, "right")) - 1, int(rows.indices[position])
    else:
        row, column = divmod(position, rows.shape[1])
    value = values.flat[position]
    kind = "NaN" if np.isnan(value) else "infinity"
    name = column if columns is None else repr(columns[column])
    raise InputError(
        f"The data contains {kind} at row {first_row + row}, column {name} (counting from 0). "
        f"Drop that row or fill in its value. The commands skip such rows with --missing={value}."
    )


def stack(parts: Sequence[Matrix]) -> Matrix:
    """Concatenate blocks of rows, dense or sparse."""
    if is_sparse(parts[0]):
        from scipy import sparse

        return sparse.vstack(parts, format="csr")
    return np.concatenate(parts)
