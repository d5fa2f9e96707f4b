"""Convert each kind of container to a source of rows, or to a table of named and typed columns."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._base.errors import InputError, as_input_error
from ..._base.libraries import is_a
from ..labels.codes import Labels, check_length, encode
from .arrays import as_matrix, is_dask, is_masked, is_sparse
from .sources import ArraySource, Source
from .tensors import without_tensors

if TYPE_CHECKING:
    import pandas as pd


class Adapter(NamedTuple):
    recognises: Callable[[Any], bool]  # must import nothing heavy
    read: Callable[[Any], "Source | pd.DataFrame"]


def _in_memory(X: Any) -> Source:
    if isinstance(X, list | tuple) and any(map(is_masked, X)):  # NumPy would drop the rows' masks
        with as_input_error("The data must be numbers in rows of equal length: "):
            X = np.ma.array(X)
    return ArraySource(as_matrix(X), has_missing=is_masked(X))


def _on_workers(X: Any) -> Source:
    from .dask_source import DaskSource

    return DaskSource(X)


def _is_records(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.names is not None


def _is_one_column(X: Any) -> bool:
    """Return whether X is a single column, whose cells may be vectors."""
    return (
        (isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype == object)
        or is_a(X, "pandas", "Series")
        or is_a(X, "polars", "Series")
        or is_a(X, "pyarrow", "Array", "ChunkedArray")
    )


def _is_frame(X: Any) -> bool:
    import narwhals

    return isinstance(narwhals.from_native(X, pass_through=True), narwhals.DataFrame)


def _from_frames(name: str) -> Callable[[Any], Any]:
    """Return a reader that calls ``frames.<name>``. It imports ``frames``, and so pandas, only when used."""

    def read(X: Any) -> Any:
        from . import frames

        found = getattr(frames, name)(X)
        return found if is_a(found, "pandas", "DataFrame") else adapt(found)

    return read


def _refuse_anndata(X: Any) -> Source:
    raise InputError(
        "The data is an AnnData, which holds several matrices. Pass one, such as adata.obsm['X_pca'], or use "
        "evaluate, which takes the whole object."
    )


# The first adapter that recognises a container reads it. Anything else is left to NumPy.
ADAPTERS = (
    Adapter(_is_records, _from_frames("of_records")),
    Adapter(_is_one_column, _from_frames("of_one_column")),
    Adapter(lambda X: isinstance(X, np.ndarray | list | tuple) or is_sparse(X), _in_memory),
    Adapter(lambda X: isinstance(X, Source), lambda X: X),
    Adapter(is_dask, _on_workers),
    Adapter(lambda X: is_a(X, "pandas", "DataFrame"), lambda X: X),
    Adapter(lambda X: is_a(X, "pyarrow", "Table", "RecordBatch"), _from_frames("of_arrow")),
    Adapter(lambda X: is_a(X, "xarray", "DataArray", "Dataset"), _from_frames("of_xarray")),
    Adapter(lambda X: is_a(X, "anndata", "AnnData"), _refuse_anndata),
    Adapter(_is_frame, _from_frames("of_narwhals")),
)


def adapt(X: Any) -> "Source | pd.DataFrame":
    X = without_tensors(X)
    return next((adapter.read for adapter in ADAPTERS if adapter.recognises(X)), _in_memory)(X)


def as_source(X: Any) -> Source:
    """Return a source that measures every column, which is how the scores and DBSCAN take a table."""
    found = adapt(X)
    if isinstance(found, Source):
        return found
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in found.dtypes):
        return _in_memory(found)
    from ..columns.cells import all_as_numbers

    return _in_memory(all_as_numbers(found))


def refuse_swapped(X: Any, labels: Any) -> None:
    """Raise if X and the labels look swapped. Call this before shape checks, whose advice would mislead."""
    is_nested = isinstance(labels, list) and len(labels) and isinstance(labels[0], list)
    shape: Any = (len(labels), len(labels[0])) if is_nested else getattr(labels, "shape", ())
    if len(shape) != 2 or shape[1] == 1:
        return
    is_vector = isinstance(X, list | tuple) or (len(getattr(X, "shape", ())) == 1 and not _is_records(X))
    if isinstance(X, str) or hasattr(X, "fit_predict") or (is_vector and np.isscalar(next(iter(X), None))):
        raise InputError("The data and the labels look swapped. Pass the rows first, and then their labels.")


def refuse_lazy_table(X: Any) -> None:
    """Refuse a lazy table, because collecting it could exhaust the memory."""
    if any(adapter.recognises(X) for adapter in ADAPTERS):
        return
    import narwhals

    frame = narwhals.from_native(X, pass_through=True)
    if not isinstance(frame, narwhals.LazyFrame):
        return
    if frame.implementation.is_dask():
        raise InputError("The data is a Dask table. Pass X.compute(), or X.to_dask_array(lengths=True).")
    if frame.implementation.is_polars():
        raise InputError("The data is a lazy Polars table. Pass X.collect().")
    raise InputError("The data is a query that has not run. Pass its result, as a DataFrame.")


def labels_for(source: Source, labels: Any, what: str = "labels", *, allow_missing: bool = False) -> Labels:
    if is_dask(labels) and source.is_distributed:
        from .dask_source import encode_on_workers

        encoded = encode_on_workers(labels, what, allow_missing=allow_missing)
    else:
        encoded = encode(labels, what, allow_missing=allow_missing)
    check_length(what, len(encoded.codes), source.shape[0], n_columns=source.shape[1])
    return encoded
