"""Lengths and places on the Earth."""

import re

import numpy as np

from .._base.errors import OptionError
from .._base.types import Array, Metric

EARTH_RADIUS_KM = 6371.0088  # the mean radius
_KM_PER_UNIT = {"km": 1.0, "m": 0.001, "mi": 1.609344}


def angle_of(length: str, metric: Metric) -> float:
    """The angle in radians that a length such as "25km" spans on the Earth."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(km|mi|m)\s*", length.lower())
    if match is None:
        raise OptionError(
            f"eps (--eps) must be a number, or a length such as 25km, 500m or 3mi, not {length!r}."
        )
    if metric != "haversine":
        raise OptionError(
            f"A length such as {length!r} needs coordinates. Name them with lat= and lon= (--lat, --lon), "
            "or give eps as a plain number."
        )
    return float(match[1]) * _KM_PER_UNIT[match[2]] / EARTH_RADIUS_KM


def place_of(vectors: Array) -> Array:
    """Latitude and longitude, in radians, of directions from the Earth's centre."""
    x, y, z = vectors.T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
