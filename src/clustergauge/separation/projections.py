"""The views of a sample's main axes in which gaps are looked for."""

import numpy as np

from .._base.types import Array
from ..geometry.axes import MOST_AXES

PLAIN_AXES = 3  # in so few, even small groups show their valleys
_WIDTHS = (2, 4, 8, MOST_AXES)  # doubling, so that one is near the number of axes that hold the groups


def projections_of(points: Array) -> list[Array]:
    """Groups that many noisy columns hide often show in a few main ones, so look at several widths."""
    widths = [width for width in _WIDTHS if width < points.shape[1]]
    return [np.ascontiguousarray(points[:, :width]) for width in (*widths, points.shape[1])]


def flattened(points: Array) -> Array:
    """Rows on a sphere, mapped by direction and angle from their middle. Other rows stay as they are.

    A cap is thinner the smaller it is, so on the sphere itself every split would fit Gaussians better.
    """
    equations = np.column_stack([2 * points, np.ones(len(points))])
    offsets = points - np.linalg.lstsq(equations, (points**2).sum(axis=1))[0][:-1]
    radii = np.linalg.norm(offsets, axis=1)
    if not 2 <= points.shape[1] < len(points) - 1 or np.ptp(radii) >= 1e-6 * radii.min():
        return points
    turned = offsets @ np.linalg.svd(offsets.mean(axis=0, keepdims=True))[2].T
    along, across = turned[:, 0] * np.sign(turned[:, 0].sum()), turned[:, 1:]
    sideways = np.maximum(np.linalg.norm(across, axis=1), 1e-300)
    return across * (radii * np.arctan2(sideways, along) / sideways)[:, None]
