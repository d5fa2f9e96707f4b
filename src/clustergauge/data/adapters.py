"""How each kind of container comes in: as a source of rows, or as a table of named and typed columns."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .arrays import as_matrix, is_dask, is_sparse
from .labels import Labels, check_length, encode
from .sources import ArraySource, Source

if TYPE_CHECKING:
    import pandas as pd


class Adapter(NamedTuple):
    recognises: Callable[[Any], bool]  # must import nothing heavy
    read: Callable[[Any], "Source | pd.DataFrame"]


def _in_memory(X: Any) -> Source:
    return ArraySource(as_matrix(X))


def _on_workers(X: Any) -> Source:
    from .dask_source import DaskSource

    return DaskSource(X)


def _is_pandas(X: Any) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def _is_frame(X: Any) -> bool:
    import narwhals

    return isinstance(narwhals.from_native(X, pass_through=True), narwhals.DataFrame)


def _through_narwhals(X: Any) -> "pd.DataFrame":
    """A column at a time, because the libraries' own conversions need PyArrow."""
    import narwhals
    import pandas as pd

    def cells(column: Any) -> Any:
        if column.dtype in (narwhals.Categorical, narwhals.Enum):
            return pd.Categorical(column.to_list())
        values = column.to_numpy()
        return list(values) if values.ndim > 1 else values

    return pd.DataFrame({column.name: cells(column) for column in narwhals.from_native(X).iter_columns()})


# The first that recognises a container reads it. Anything else is left to NumPy.
ADAPTERS = (
    Adapter(lambda X: isinstance(X, np.ndarray | list | tuple) or is_sparse(X), _in_memory),
    Adapter(lambda X: isinstance(X, Source), lambda X: X),
    Adapter(is_dask, _on_workers),
    Adapter(_is_pandas, lambda X: X),
    Adapter(_is_frame, _through_narwhals),
)


def adapt(X: Any) -> "Source | pd.DataFrame":
    return next((adapter.read for adapter in ADAPTERS if adapter.recognises(X)), _in_memory)(X)


def as_source(X: Any) -> Source:
    """Every column as a measurement, which is how the scores and DBSCAN take a table."""
    found = adapt(X)
    return found if isinstance(found, Source) else _in_memory(found)


def refuse_lazy_table(X: Any) -> None:
    """Collecting it unasked could exhaust the memory."""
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

        encoded = encode_on_workers(labels, what)
    else:
        encoded = encode(labels, what, allow_missing=allow_missing)
    check_length(what, len(encoded.codes), source.shape[0])
    return encoded
