"""The numbering of clusters: scikit-learn's for DBSCAN, and by size for communities."""

import numpy as np

from .._base.types import Array
from ..compute.forest import flatten
from ..compute.jit import kernel
from ..data.labels.codes import encode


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


def by_size(codes: Array) -> Array:
    """Return the clusters numbered from the largest, and equal ones by their first row. Noise stays -1."""
    names, firsts, places, sizes = np.unique(codes, True, True, True)
    numbers = np.argsort(np.lexsort([firsts, -sizes, names < 0]))
    return np.where(names < 0, -1, numbers)[places]


def without_small_clusters(codes: Array, least: int) -> Array:
    """Return the codes with clusters of under ``least`` rows made noise, and the rest renumbered in order."""
    is_kept = np.bincount(codes + 1)[codes + 1] >= least
    return encode(np.where(is_kept, codes, -1)).partition("exclude").codes
