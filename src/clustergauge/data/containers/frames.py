"""Convert other libraries' tables to pandas, keeping the column types. A plain matrix stays a matrix."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError, as_input_error
from ..._base.libraries import is_a
from ..columns.lookup import are_positions
from .arrays import as_matrix, filled, is_dask, is_masked, native
from .sources import is_large
from .vector_cells import are_vectors


def of_records(array: Any) -> pd.DataFrame:
    """Convert a NumPy array with named fields. A field may hold a vector."""

    def cells(field: Any) -> Any:
        if is_masked(field) and field.dtype.kind in "iu" and field.ndim == 1:
            return pd.arrays.IntegerArray(native(field.data), np.array(field.mask))
        if is_masked(field):
            field = filled(field) if field.dtype.kind in "fiu" else field.astype(object).filled(np.nan)
        field = native(np.asarray(field))
        return list(field) if field.ndim > 1 else field.tolist() if field.dtype.names else field

    return pd.DataFrame({name: cells(array[name]) for name in array.dtype.names})


def of_one_column(column: Any) -> Any:
    """Return a table of one column if the cells are vectors. Otherwise raise the error for a 1D array."""
    if hasattr(column, "to_pylist"):
        series = column.to_pandas()
    elif hasattr(column, "to_frame") and not isinstance(column, pd.Series):
        series = of_narwhals(column.to_frame()).iloc[:, 0]
    else:
        series = pd.Series(column)
    if not are_vectors(series.dropna().iloc[:1000].astype(object)):
        return as_matrix(series.to_numpy())
    return series.to_frame("vector" if series.name in (None, "") else series.name)


def of_arrow(table: Any) -> pd.DataFrame:
    """Convert by Arrow's own method, which restores pandas' index. 64-bit integers never become floats."""
    import pyarrow

    exact = {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}
    with contextlib.suppress(pyarrow.ArrowException, ValueError):
        return table.to_pandas(types_mapper=lambda kind: exact.get(str(kind)))
    for place, name in enumerate(table.column_names):
        table = table.set_column(place, name, _fit_for_pandas(table.column(place)))
    with as_input_error("The Arrow table cannot be read: "):
        return table.to_pandas(types_mapper=lambda kind: exact.get(str(kind)))


def _fit_for_pandas(column: Any) -> Any:
    """Return an Arrow column in a form that pandas accepts: unchanged, recast, or as an empty placeholder."""
    import pyarrow

    with contextlib.suppress(pyarrow.ArrowException, ValueError):
        column.to_pandas()
        return column
    kind = column.type
    if pyarrow.types.is_dictionary(kind):  # pandas refuses a dictionary that has a null level.
        return column.cast(kind.value_type).dictionary_encode()
    if pyarrow.types.is_temporal(kind):
        return column.cast("int64" if kind.bit_width == 64 else "int32").cast("int64").cast("duration[ns]")
    return pyarrow.array([b""] * len(column))


def of_xarray(X: Any) -> Any:
    """Return a table if the columns have names, and otherwise the underlying NumPy or Dask array."""
    if hasattr(X, "data_vars"):
        rows = next(iter(X.data_vars.values())).dims[:1] if len(X.data_vars) else ()
        if not rows or any(each.dims[:1] != rows or each.ndim > 2 for each in X.data_vars.values()):
            raise InputError(
                "The variables of this Dataset do not share a first dimension. Pass one, with a row for "
                "each item."
            )
        columns = {name: list(each.values) if each.ndim > 1 else each.values for name, each in X.items()}
        return pd.DataFrame(columns, index=X.indexes.get(rows[0]))
    has_names = X.ndim == 2 and X.dims[1] in X.coords and X[X.dims[1]].dtype.kind in "OUST"
    return X.compute().to_pandas() if has_names and not (is_dask(X.data) and is_large(X.shape)) else X.data


def coordinate_names(X: Any) -> list[str] | None:
    """Return the column coordinates, such as wavelengths, of a DataArray that is read as a matrix."""
    if not is_a(X, "xarray", "DataArray") or X.ndim != 2 or X.dims[1] not in X.coords:
        return None
    names = list(map(str, native(X[X.dims[1]].values).tolist()))
    return None if are_positions(names) else names


def of_narwhals(X: Any) -> pd.DataFrame:
    """Convert one column at a time, because the libraries' own conversions need PyArrow."""
    import narwhals as nw

    def cells(column: Any) -> Any:
        if column.dtype == nw.Enum:
            return pd.Categorical(column.to_list(), column.dtype.categories, ordered=True)
        if column.dtype == nw.Categorical:
            return pd.Categorical(column.to_list())
        if column.dtype in (nw.Int128, nw.UInt128, nw.Struct, nw.Object):
            return pd.Series(column.to_list(), dtype=object)
        if column.dtype.is_integer() and column.null_count():  # Floats would round large integers.
            return pd.arrays.IntegerArray(column.fill_null(0).to_numpy().copy(), column.is_null().to_numpy())
        values = column.to_numpy()
        return list(values) if values.ndim > 1 else values

    return pd.DataFrame({column.name: cells(column) for column in nw.from_native(X).iter_columns()})
