"""What our scikit-learn estimators share: the checks on their input, and their tags."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from .._base.errors import as_input_error
from .._base.types import Matrix, Metric
from ..data.containers.adapters import as_source
from ..data.containers.arrays import check_indices, is_masked, is_sparse
from ..data.containers.tensors import without_tensors
from ..geometry.distances.table import kind_of
from ..geometry.space import whole_array


class Estimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A clusterer that takes any of our containers and metrics."""

    metric: Metric

    def _validated(self, X: Any) -> Matrix:
        """Return ``X`` as a checked matrix, and record its columns as scikit-learn's conventions ask.

        scikit-learn would drop a mask and read dates as numbers, so we convert such inputs first.
        """
        if kind_of(self.metric).is_mixed:
            from ..data.containers.mixed_rows import mixed_source

            source = mixed_source(X)
            validate_data(self, X if hasattr(X, "columns") else source.array, skip_check_array=True)
            return source
        X = X.compute() if hasattr(X, "__dask_graph__") else without_tensors(X)
        check_indices(X)
        has_masks = is_masked(X) or (isinstance(X, list | tuple) and any(map(is_masked, X)))
        is_table = hasattr(X, "columns")
        is_column = hasattr(X, "to_pylist") or (len(getattr(X, "shape", ())) == 1 and not is_sparse(X))
        rows = whole_array(as_source(X)) if has_masks or is_table or (is_column and _holds_rows(X)) else X
        with as_input_error():
            rows = validate_data(self, rows, accept_sparse="csr", ensure_all_finite=False)
            if is_table and X.shape[1] == rows.shape[1]:
                validate_data(self, X, skip_check_array=True)
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags


def _holds_rows(column: Any) -> bool:
    """Return whether the entries of a one-dimensional container are vectors or records."""
    first = next(iter(column), 0)
    return isinstance(first, np.void) or not np.isscalar(first)
