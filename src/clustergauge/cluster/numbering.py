"""scikit-learn's numbering of DBSCAN's clusters."""

import numpy as np

from .._base.types import Array
from ..compute.forest import flatten
from ..compute.jit import kernel


def number_clusters(parents: Array, rows: Array, core: Array) -> Array:
    """Return each entry's cluster in the union-find forest ``parents``, or -1 if its set has no core entry.

    Entry i is row ``rows[i]``, and the clusters are numbered in order of their lowest core row.
    """
    flatten(parents)
    first_row = np.full(len(parents), -1)
    _find_first_rows(parents, rows, core, first_row)
    roots = np.flatnonzero(first_row >= 0)
    first_row[roots[np.argsort(first_row[roots])]] = np.arange(len(roots))
    return first_row[parents]


@kernel
def _find_first_rows(roots: Array, rows: Array, core: Array, first_row: Array) -> None:
    for i in range(len(roots)):
        if core[i] and not 0 <= first_row[roots[i]] < rows[i]:
            first_row[roots[i]] = rows[i]
