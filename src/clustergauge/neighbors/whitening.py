"""A space in which the differences between neighbours are equally large in every direction."""

import numpy as np

from ..compute import blas
from ..geometry.axes import GROUP_AXES, axes_of
from ..geometry.space import Space
from ..sampling import evenly_spaced
from .graph import links_of

_SPREAD_NEIGHBOURS = 5  # So few neighbours are of the row's own group, even if that group is small.
_MOST_ROWS = 50_000  # The offsets of this many rows are enough to estimate their covariance.
_RIDGE = 1e-3  # This share of the mean variance is added to each, to limit the stretching.


def whitened(space: Space) -> Space:
    """Return the rows on their principal axes, rescaled so that neighbours differ equally in each direction.

    What varies within groups, such as size or brightness, then no longer drowns what tells them apart.
    """

    def build() -> Space:
        points = axes_of(space, GROUP_AXES).points
        own, links = evenly_spaced(len(points), _MOST_ROWS), links_of(space, _SPREAD_NEIGHBOURS, exact=False)
        offsets = (points[own] - points[rows] for rows in links.rows[own].T)
        with blas.one_thread():
            variances, directions = np.linalg.eigh(sum(offset.T @ offset for offset in offsets))
            ridge = _RIDGE * variances.mean() or 1.0
            stretched = points @ (directions / np.sqrt(variances + ridge))
        stretched /= max(float(stretched.max()), -float(stretched.min()), 1e-300)
        return Space.euclidean(stretched)

    return space.keep("whitened", build)
