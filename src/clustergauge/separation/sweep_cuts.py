"""Find the best cut of a neighbour graph, and measure whether a cut runs through a gap.

Any cut across a long cluster crosses few links. So the *cut ratio* divides the weight across a cut by that
across parallel cuts through the median of each side. It is 1 in an even mass of any shape, and 0 at a gap.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas
from ..geometry.axes import MOST_AXES, main_axes
from ..geometry.filling import has_columns
from ..geometry.space import Space
from ..sampling import constant_generator, evenly_spaced
from .gaussian_components import GaussianComponents

_EIGENVECTORS = 3  # Several are swept, since the first may only pick out a few outliers.
_REGULARISATION = 0.02  # Adding this share of the mean degree keeps outliers from claiming eigenvectors.
_DENSE_UP_TO = 300  # With more rows, the iterative eigensolver is faster.
_MOST_BY_DISTANCES = 1000  # the most rows whose axes are found from their full matrix of distances
_ROWS_AN_AXIS = 3  # With fewer, some direction would separate any two sets of rows.


class CutRatio(NamedTuple):
    """The evidence for a gap between two sets of rows."""

    typical: float  # the cut ratio against the geometric mean of the two parallel cuts
    at_most: float  # the cut ratio against the lighter of the two
    fewest: int  # the number of rows on the smaller side
    dip: float  # the drop in density between the sides, in standard errors


def sweep_cut(graph: Matrix, fewest: int) -> tuple[Array, float]:
    """Return one side of the best spectral cut with ``fewest`` rows on each side, and its normalised cut.

    That is cut(A, B) × (1 / volume(A) + 1 / volume(B)), about 1 for a random cut (Shi and Malik, 2000).
    """
    n_rows, degrees, links = graph.shape[0], graph.sum(axis=1), graph.tocoo()
    side, best, whole = np.arange(n_rows) < n_rows // 2, np.inf, degrees.sum()
    for vector in _leading_eigenvectors(graph, degrees) if whole else ():
        order = np.argsort(vector, kind="stable")
        places, allowed = np.argsort(order), slice(fewest - 1, n_rows - fewest)
        ends = places[links.row], places[links.col]
        opened, closed = (np.bincount(pick(*ends), links.data, n_rows) for pick in (np.minimum, np.maximum))
        across, volumes = np.cumsum(opened - closed)[allowed] / 2, np.cumsum(degrees[order])[allowed]
        # The two small constants keep a side that has no links at all from looking like a gap.
        ncuts = (across + 1e-9) / np.maximum(volumes * (whole - volumes) / whole, 1e-12)
        if ncuts.min() < best:
            side, best = places < fewest + ncuts.argmin(), float(ncuts.min())
    return side, best


def _leading_eigenvectors(graph: Matrix, degrees: Array) -> Array:
    """Return, as rows, the leading eigenvectors of the random walk D⁻¹W, with regularised degrees D."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import eigsh

    n_rows, scales = len(degrees), (degrees + _REGULARISATION * degrees.mean()) ** -0.5
    normalised = graph.copy()
    normalised.data = graph.data * scales.repeat(np.diff(graph.indptr)) * scales[graph.indices]
    with blas.one_thread():  # This follows the imports, which may load SciPy's own BLAS.
        if n_rows <= _DENSE_UP_TO:
            vectors = eigh(normalised.toarray(), subset_by_index=[n_rows - _EIGENVECTORS, n_rows - 1])[1]
        else:
            start = constant_generator().random(n_rows)
            vectors = eigsh(normalised, _EIGENVECTORS, which="LA", tol=1e-4, v0=start)[1]
    return vectors.T * scales


def cut_ratio_between(space: Space, graph: Matrix, first: Array, second: Array) -> CutRatio:
    """Return the cut ratio and the dip between two sets of rows, along their Fisher discriminant."""
    if not has_columns(space) and (n_rows := len(first) + len(second)) > _MOST_BY_DISTANCES:
        first, second = (
            rows[evenly_spaced(len(rows), max(len(rows) * _MOST_BY_DISTANCES // n_rows, MOST_AXES))]
            for rows in (first, second)
        )
    rows = np.r_[first, second]
    count = int(np.clip(len(rows) // _ROWS_AN_AXIS, 1, MOST_AXES))
    points = main_axes(space.subset(rows), count).points[:, :count]
    line = GaussianComponents(np.split(points, [len(first)])).line(0, 1)
    links, places = graph[rows][:, rows].tocoo(), np.concatenate(line)
    across = links.data[(links.row < len(first)) & (links.col >= len(first))].sum()
    starts, ends = places[links.row], places[links.col]
    a, b = (links.data[(starts <= median) & (ends > median)].sum() for median in map(np.median, line))
    typical, at_most = (float(across / max(parallel, 1e-12)) for parallel in (np.sqrt(a * b), min(a, b)))
    return CutRatio(typical, at_most, min(len(first), len(second)), line.dip()[0])
