"""Checks on what kind of matrix the user passed, for mix-ups that would otherwise give a number."""

from collections.abc import Sequence

import numpy as np

from .._base.alerts import warn
from .._base.types import Array, Matrix
from .arrays import is_sparse, stored_values
from .sources import Block, Source
from .summaries import evenly_spaced


def check_precomputed(matrix: Matrix) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"metric='precomputed' needs a square matrix of distances, not the shape {matrix.shape}. "
            + (
                "If the first column numbers the rows, leave it out with ignore= (--ignore)."
                if matrix.shape[1] == matrix.shape[0] + 1
                else "For rows of measurements, name a metric such as 'euclidean'."
            )
        )
    values = stored_values(matrix)
    if values.size and (lowest := values.min()) < -_dust(matrix):
        raise ValueError(f"Negative values in data: a distance cannot be {lowest:g}. Is it a similarity?")


def check_full_distances(matrix: Matrix) -> None:
    """Scores, unlike DBSCAN, need every distance."""
    diagonal = np.abs(matrix.diagonal().astype(np.float64))
    if diagonal.max() > _dust(matrix):
        row = int(diagonal.argmax())
        raise ValueError(
            f"A distance matrix has zeros on its diagonal, but row {row} has {diagonal[row]:g}. If these "
            "are similarities, convert them (often 1 - S); if it is rounding, use np.fill_diagonal(X, 0)."
        )
    n_rows = matrix.shape[0]
    rows = matrix[evenly_spaced(n_rows, 64)]
    known = np.count_nonzero(stored_values(rows)) / (rows.shape[0] * max(n_rows - 1, 1))
    if n_rows > 8 and 0 < known < 0.9 and not _zeros_are_twins(matrix):
        warn(
            f"Only {known:.0%} of the precomputed distances are set, as in a neighbour graph. The others "
            "count as 0, which makes the score meaningless. Pass all distances, or the rows themselves."
        )


def _zeros_are_twins(matrix: Matrix) -> bool:
    """Rows that truly are at distance 0 are equally far from everything else."""
    for row in evenly_spaced(matrix.shape[0], 16):
        own = _dense_row(matrix, row)
        twins = np.flatnonzero(own == 0)
        if not all(np.allclose(_dense_row(matrix, twin), own) for twin in (*twins[:1], *twins[-1:])):
            return False
    return True


def _dense_row(matrix: Matrix, row: int) -> Array:
    return matrix[[row]].toarray()[0] if is_sparse(matrix) else matrix[row]


def _dust(matrix: Matrix) -> float:
    """The rounding error to forgive. Sparse input was widened, so allow it float32's."""
    dtype = np.dtype(np.float32) if is_sparse(matrix) else matrix.dtype
    return 100 * float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0


def warn_if_distance_matrix(matrix: Matrix) -> None:
    n_rows = matrix.shape[0]
    if n_rows != matrix.shape[1] or n_rows < 3 or matrix.diagonal().any():
        return
    some = evenly_spaced(n_rows, 64)
    corner = matrix[some][:, some]
    corner = corner.toarray() if is_sparse(corner) else corner
    if corner.any() and corner.min() >= 0 and np.allclose(corner, corner.T, atol=0):
        warn(
            "The data looks like a distance matrix (square, symmetric, zero diagonal), but each row is being "
            "read as a list of measurements. Pass metric='precomputed' (--metric precomputed)."
        )


def check_coordinates(source: Source, names: Sequence[str] | None) -> None:
    """Named columns are in degrees, and others in radians."""
    if source.shape[1] != 2:
        raise ValueError(
            f"Haversine distance needs 2 columns, latitude and longitude, not {source.shape[1]}."
        )
    latitude, longitude = np.max(list(source.map(_extent)), axis=0)
    if names is not None:
        _check_degrees(latitude, longitude, *names)
    elif latitude > np.pi / 2 + 1e-6 or longitude > 2 * np.pi + 1e-6:
        warn(
            f"Haversine distance takes latitude then longitude in radians, but these reach {latitude:g} and "
            f"{longitude:g}. If they are degrees, use np.radians(X), or name them with lat= and lon= "
            "(--lat, --lon) in evaluate()."
        )


def _check_degrees(latitude: float, longitude: float, lat: str, lon: str) -> None:
    if latitude > 90:
        swapped = longitude <= 90 and latitude <= 360
        remedy = f"The columns look swapped: is {lon!r} the latitude?" if swapped else "Give them in degrees."
        raise ValueError(f"Latitudes lie between -90 and 90, but {lat!r} reaches {latitude:g}. {remedy}")
    if longitude > 360:
        raise ValueError(
            f"Longitudes lie between -180 and 360, but {lon!r} reaches {longitude:g}. Use degrees."
        )


def _extent(block: Block) -> Array:
    return np.abs(block.raw.astype(np.float64)).max(axis=0)
