"""Where on a map a cluster or a family has its name."""

import numpy as np

from ..._base.types import Array
from ...sampling import evenly_spaced

_TRIED = 150  # rows
_CENTRING = 0.1  # This pull to the middle decides where the rows are evenly spread.
_REACH = 0.1  # the share of the map's side within which rows count as near each other


def anchor_of(points: Array, extent: Array) -> Array:
    """Return the point in the thickest part of some rows. Their centre may lie among other rows."""
    tried = points[evenly_spaced(len(points), _TRIED)]
    spots = (tried - tried[0]) / extent @ [1, 1j]
    distances = np.abs(spots[:, None] - spots)
    return tried[(np.minimum(distances, _REACH) + _CENTRING * distances).sum(axis=1).argmin()]
