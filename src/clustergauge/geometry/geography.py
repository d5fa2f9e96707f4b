"""Lengths and places on the Earth."""

import re
from collections.abc import Sequence

import numpy as np

from .._base.alerts import alert
from .._base.errors import InputError, OptionError
from .._base.notes import Note
from .._base.row_values import RowValue
from .._base.types import Array, Metric
from .._base.words import counted
from ..data.containers.sources import Block, Source
from .distances.table import kind_of

EARTH_RADIUS_KM = 6371.0088  # the mean radius
_KM_PER_UNIT = {"km": 1.0, "m": 0.001, "mi": 1.609344}


def angle_of(length: str, metric: Metric) -> float:
    """The angle in radians that a length such as "25km" spans on the Earth."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(km|mi|m)\s*", length.lower())
    if match is None:
        raise OptionError(
            f"eps (--eps) must be a number, or a length such as 25km, 500m or 3mi, not {length!r}."
        )
    if not kind_of(metric).on_earth:
        raise OptionError(
            f"A length such as {length!r} needs coordinates. Name them with lat= and lon= (--lat, --lon), "
            "or give eps as a plain number."
        )
    return float(match[1]) * _KM_PER_UNIT[match[2]] / EARTH_RADIUS_KM


def place_of(vectors: Array) -> Array:
    """Latitude and longitude, in radians, of directions from the Earth's centre."""
    x, y, z = vectors.T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def check_coordinates(source: Source, names: Sequence[str] | None) -> None:
    """Named columns are in degrees, and others in radians."""
    if source.shape[1] != 2:
        raise InputError(
            f"Haversine distance needs 2 columns, latitude and longitude, not {source.shape[1]}."
        )
    latitude, longitude = np.max(list(source.map(_extent)), axis=0)
    if names is not None:
        check_degrees(latitude, longitude, *names)
        _warn_of_failed_geocodes(source)
    elif latitude > np.pi / 2 + 1e-6 or longitude > 2 * np.pi + 1e-6:
        message = (
            f"Haversine distance takes latitude then longitude in radians, but these reach {latitude:g} and "
            f"{longitude:g}. If they are degrees, use np.radians(X), or name them with lat= and lon= "
            "(--lat, --lon) in evaluate()."
        )
        alert(Note("looks_like_degrees", message))


def _warn_of_failed_geocodes(source: Source) -> None:
    """Geocoders write 0, 0 for an address that they cannot find. That place is in the open ocean."""
    n_at, n_around = np.sum(list(source.map(_count_at_origin)), axis=0)
    if n_at and not n_around:
        zero = RowValue(0, "VALUE")
        message = (
            f"Latitude and longitude are both exactly {zero} in {counted(int(n_at), 'row')}, far from every "
            "other row, and that is measured as a place. If it marks a missing one, replace both with NaN "
            f"(for a file, add --missing={zero})."
        )
        alert(Note("looks_like_missing", message))


def _count_at_origin(block: Block) -> tuple[int, int]:
    """The rows at 0, 0, and the others within a degree of it."""
    degrees = np.abs(block.raw.astype(np.float64)).max(axis=1)
    return int(np.sum(degrees == 0)), int(np.sum((degrees > 0) & (degrees < 1)))


def check_degrees(latitude: float, longitude: float, lat: str, lon: str) -> None:
    if latitude > 90:
        swapped = longitude <= 90 and latitude <= 360
        remedy = f"The columns look swapped: is {lon!r} the latitude?" if swapped else "Give them in degrees."
        raise InputError(f"Latitudes lie between -90 and 90, but {lat!r} reaches {latitude:g}. {remedy}")
    if longitude > 360:
        raise InputError(
            f"Longitudes lie between -180 and 360, but {lon!r} reaches {longitude:g}. Use degrees."
        )


def _extent(block: Block) -> Array:
    return np.abs(block.raw.astype(np.float64)).max(axis=0)
