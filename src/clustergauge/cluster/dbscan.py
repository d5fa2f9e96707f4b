"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996) in memory linear in the rows.

A row is core when rows weighing at least ``min_samples``, itself included, lie within ``eps``,
inclusive. As in scikit-learn, clusters are numbered by their first core row, and a border row takes
the lowest-numbered cluster that reaches it. No neighbour list is ever stored.
"""

from numbers import Real

import numpy as np

from .._base.errors import OptionError, check_count
from .._base.types import Array, Metric
from ..geometry.geography import angle_of
from ..geometry.space import Space
from ..pairwise.backends import reductions_of
from .dbscan_graph import on_graph
from .dbscan_tiles import on_tiles
from .dbscan_tree import on_tree

TREE_COLUMNS = 128  # With more columns, testing the tree's boxes costs more than it saves.


def checked_radius(eps: object, min_samples: object, metric: Metric) -> float:
    """Validate DBSCAN's two parameters and return ``eps`` as a number."""
    check_count("min_samples (--min-samples)", min_samples)
    radius = angle_of(eps, metric) if isinstance(eps, str) else eps
    if not isinstance(radius, Real) or not 0 < float(radius) < np.inf:
        raise OptionError(f"eps (--eps) must be a finite distance above 0, not {eps!r}.")
    return float(radius)


def dbscan(space: Space, eps: float, min_samples: float, weights: Array | None = None) -> tuple[Array, Array]:
    """Return each row's label (-1 for noise), and a mask of the core rows."""
    weights = np.ones(space.n_rows) if weights is None else np.array(weights, np.float64)
    if space.matrix is not None:
        return on_graph(space.matrix, space.data[:, 0], eps, min_samples, weights)
    eps_rdist = space.distance.rdist_of(eps)
    # The tree stops counting early, which a negative weight would make wrong.
    if reductions_of(space).has_tree(TREE_COLUMNS) and weights.min() >= 0:
        return on_tree(space, eps_rdist, float(min_samples), weights)
    return on_tiles(space, eps_rdist, float(min_samples), weights)
