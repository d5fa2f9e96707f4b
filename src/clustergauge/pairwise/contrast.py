"""The ratio that the silhouette, DISCO and DBCV share."""

import numpy as np

from .._base.types import Array


def contrast(u: Array, v: Array | float) -> Array:
    """Return (u − v) / max(u, v), or 0 where both are 0."""
    larger = np.maximum(u, v)
    return (u - v) / np.where(larger == 0, 1.0, larger)
