"""A space in which the differences between neighbours are equally large in every direction."""

import numpy as np

from ..compute import blas
from ..geometry.axes import GROUP_AXES, axes_of
from ..geometry.space import Space
from .graph import is_graph, links_of

MOST_WHITENED_DISTANCES = 5000  # rows; without dense rows their axes come from all distances, here 200 MB
_SPREAD_NEIGHBOURS = 5  # so near that they are of the row's own group, however small that is
_LEAST_SPREAD = 1e-3  # of the mean variance; a direction with less is not stretched further


def can_be_whitened(space: Space) -> bool:
    has_axes = space.has_dense_points or space.kind.is_mixed
    return has_axes or (space.n_rows <= MOST_WHITENED_DISTANCES and not is_graph(space))


def whitened(space: Space) -> Space:
    """The main axes, stretched until neighbours differ as much in every direction.

    What varies within groups, such as size or brightness, then no longer drowns what tells them apart.
    """

    def build() -> Space:
        points = axes_of(space, GROUP_AXES).points
        steps = (points - points[rows] for rows in links_of(space, _SPREAD_NEIGHBOURS, exact=False).rows.T)
        with blas.one_thread():
            variances, directions = np.linalg.eigh(sum(step.T @ step for step in steps))
            floor = _LEAST_SPREAD * variances.mean() or 1.0
            stretched = points @ (directions / np.sqrt(variances + floor))
        return Space.euclidean(stretched / max(float(np.abs(stretched).max()), 1e-300))

    return space.keep("whitened", build)
