"""A space in which the differences between neighbours are equally large in every direction."""

import numpy as np

from ..compute import blas
from ..geometry.axes import GROUP_AXES, axes_of
from ..geometry.space import Space
from .graph import is_graph, links_of

MOST_WHITENED_DISTANCES = 5000  # Rows that are not dense need all their distances: 200 MB for this many.
_SPREAD_NEIGHBOURS = 5  # So few neighbours are of the row's own group, even if that group is small.
_RIDGE = 1e-3  # This share of the mean variance is added to each, to limit the stretching.


def can_be_whitened(space: Space) -> bool:
    has_axes = space.has_dense_points or space.kind.is_mixed
    return has_axes or (space.n_rows <= MOST_WHITENED_DISTANCES and not is_graph(space))


def whitened(space: Space) -> Space:
    """Return the rows on their principal axes, rescaled so that neighbours differ equally in each direction.

    What varies within groups, such as size or brightness, then no longer drowns what tells them apart.
    """

    def build() -> Space:
        points = axes_of(space, GROUP_AXES).points
        offsets = (points - points[rows] for rows in links_of(space, _SPREAD_NEIGHBOURS, exact=False).rows.T)
        with blas.one_thread():
            variances, directions = np.linalg.eigh(sum(offset.T @ offset for offset in offsets))
            ridge = _RIDGE * variances.mean() or 1.0
            stretched = points @ (directions / np.sqrt(variances + ridge))
        return Space.euclidean(stretched / max(float(np.abs(stretched).max()), 1e-300))

    return space.keep("whitened", build)
