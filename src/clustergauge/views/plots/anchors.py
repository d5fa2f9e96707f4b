"""Where on a map a cluster or a family has its name."""

import numpy as np

from ..._base.types import Array
from ...sampling import evenly_spaced

_TRIED = 150  # rows
_REACH = 0.05  # the share of the map's side within which rows count as near each other


def anchor_of(points: Array, extent: Array) -> Array:
    """Return the point in the thickest part of some rows. Their centre may lie among other rows."""
    tried = points[evenly_spaced(len(points), _TRIED)]
    spots = (tried - tried[0]) / extent @ [1, 1j]
    return tried[np.minimum(np.abs(spots[:, None] - spots), 2 * _REACH).sum(axis=1).argmin()]
