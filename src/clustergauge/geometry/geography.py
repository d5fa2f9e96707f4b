"""Lengths on the Earth, and checks of latitudes and longitudes."""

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
    """Return the angle in radians that a length such as "25km" spans on the Earth."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(km|mi|m)\s*", length.lower())
    if match is None:
        raise OptionError(f"eps (--eps) must be a number or a length (25km, 500m or 3mi), not {length!r}.")
    if not kind_of(metric).on_earth:
        raise OptionError(
            f"A length such as {length!r} needs coordinates. Name them with lat= and lon= (--lat, --lon), "
            "or give eps as a plain number."
        )
    return float(match[1]) * _KM_PER_UNIT[match[2]] / EARTH_RADIUS_KM


def place_of(vectors: Array) -> Array:
    """Return the latitude and longitude, in radians, of 3D vectors from the Earth's centre."""
    x, y, z = vectors.T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def check_coordinates(source: Source, names: Sequence[str] | None) -> None:
    """Check that rows are latitude and longitude: in degrees if ``names`` is given, and else in radians."""
    if (n_columns := source.shape[1]) != 2:
        raise InputError(f"Haversine distance needs 2 columns, latitude and longitude, not {n_columns}.")
    extents = source.map(lambda block: np.abs(block.raw.astype(np.float64)).max(axis=0))
    latitude, longitude = np.max(list(extents), axis=0)
    if names is not None:
        check_degrees(latitude, longitude, *names)
        _warn_of_failed_geocodes(source)
    elif latitude > np.pi / 2 + 1e-6 or longitude > 2 * np.pi + 1e-6:
        message = (
            "Haversine distance takes latitude then longitude in radians, but these reach "
            f"{RowValue(f'{latitude:g} and {longitude:g}', 'larger values')}. If they are degrees, use "
            "np.radians(X), or name them with lat= and lon= (--lat, --lon) in evaluate()."
        )
        alert(Note("looks_like_degrees", message))


def _warn_of_failed_geocodes(source: Source) -> None:
    """Warn of isolated rows at (0, 0), which geocoders write for an address that they cannot find."""
    n_at, n_around = np.sum(list(source.map(_count_at_origin)), axis=0)
    if n_at and not n_around:
        zero = RowValue(0, "VALUE")
        message = (
            f"Latitude and longitude are both exactly {zero} in {counted(int(n_at), 'row')}, far from every "
            "other row, and that is measured as a real place. If it marks a missing location, replace both "
            f"with NaN (for a file, add --missing={zero})."
        )
        alert(Note("looks_like_missing", message))


def _count_at_origin(block: Block) -> tuple[int, int]:
    """Count the rows at (0, 0), and the other rows within a degree of it."""
    degrees = np.abs(block.raw.astype(np.float64)).max(axis=1)
    return int(np.sum(degrees == 0)), int(np.sum((degrees > 0) & (degrees < 1)))


def check_degrees(latitude: float, longitude: float, lat: str, lon: str) -> None:
    """Refuse the columns named ``lat`` and ``lon`` if their largest magnitudes are too large for degrees."""
    if latitude > 90:
        swapped = longitude <= 90 and latitude <= 360
        remedy = f"The columns look swapped: is {lon!r} the latitude?" if swapped else "Give them in degrees."
        raise InputError(f"Latitudes lie between -90 and 90, but {lat!r} reaches {latitude:g}. {remedy}")
    if longitude > 360:
        problem = f"Longitudes lie between -180 and 360, but {lon!r} reaches {longitude:g}."
        raise InputError(f"{problem} Give them in degrees.")
