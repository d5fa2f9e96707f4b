"""DBSCAN as a cut of the spanning tree, so that one tree gives every ``eps`` with no further distances."""

import numpy as np

from .._base.types import Array
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from ..neighbors.spanning_tree import dendrogram_of
from .dbscan import dbscan
from .numbering import number_clusters

_ROUNDING = 1e-12  # the tree holds lengths, which can be equal where the keys that DBSCAN compares are not


def by_cutting(space: Space, eps: float, min_samples: int) -> Array:
    """The labels of ``dbscan``. The distance must be symmetric."""
    tree, reach = dendrogram_of(space, min_samples), space.distance.rdist_of(eps)
    length = space.distance.lengths(np.array(reach))
    if np.isclose(tree.heights, length, _ROUNDING, 0).any():
        return dbscan(space, eps, min_samples)[0]
    rdists, rows = NeighborIndex(space).self_query(min_samples, exact=True)
    core, starts = rdists[:, min_samples - 1] <= reach, np.r_[True, tree.heights > length]
    first_places = np.flatnonzero(starts)[np.cumsum(starts) - 1]
    labels = np.empty(space.n_rows, np.intp)
    labels[tree.rows] = number_clusters(first_places, tree.rows, core[tree.rows])
    # Fewer than min_samples rows reach a border row, so all of them are in its list.
    offers = np.where(core[rows] & (rdists <= reach), labels[rows], space.n_rows).min(axis=1)
    return np.where(core | (offers == space.n_rows), labels, offers)
