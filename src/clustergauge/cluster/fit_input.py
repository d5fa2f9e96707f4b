"""The rows that one of our estimators is fitted to."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .._base.errors import as_input_error
from .._base.types import Matrix
from ..data.containers.adapters import as_source
from ..data.containers.arrays import check_indices, is_masked, is_sparse
from ..data.containers.tensors import without_tensors
from ..geometry.distances.table import kind_of
from ..geometry.space import whole_array


def validated(estimator: Any, X: Any) -> Matrix:
    """Also records the columns on the estimator, as scikit-learn's conventions ask.

    Its own conversion would drop a mask and measure dates, so it gets only plain arrays.
    """
    if kind_of(estimator.metric).is_mixed:
        from ..data.containers.mixed_rows import mixed_source

        source = mixed_source(X)
        validate_data(estimator, X if hasattr(X, "columns") else source.array, skip_check_array=True)
        return source
    X = X.compute() if hasattr(X, "__dask_graph__") else without_tensors(X)
    check_indices(X)
    has_masks = is_masked(X) or (isinstance(X, list | tuple) and any(map(is_masked, X)))
    is_table = hasattr(X, "columns")
    is_column = hasattr(X, "to_pylist") or (len(getattr(X, "shape", ())) == 1 and not is_sparse(X))
    rows = whole_array(as_source(X)) if has_masks or is_table or (is_column and _holds_more(X)) else X
    with as_input_error():
        rows = validate_data(estimator, rows, accept_sparse="csr", ensure_all_finite=False)
        if is_table and X.shape[1] == rows.shape[1]:
            validate_data(estimator, X, skip_check_array=True)
    return rows


def _holds_more(column: Any) -> bool:
    """Whether each entry is a vector or a record."""
    first = next(iter(column), 0)
    return isinstance(first, np.void) or not np.isscalar(first)
