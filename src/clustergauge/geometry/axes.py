"""The main axes of some rows: their principal components, or classical scaling of their distances."""

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..data.containers.arrays import as_dense
from ..sampling import constant_generator, uniform
from .filling import filled_in, has_columns
from .space import Space

FEW_AXES = 3  # In this many dimensions, even small groups show their valleys.
MOST_AXES = 16  # The k-d tree searches quickly in up to this many columns.
GROUP_AXES = 50  # Further axes hold little but noise, even in text and images.
ALL_AXES_UP_TO = 64  # Wider rows keep only their leading axes, since their distances all look alike.
_WINSORISED_PAST = 0.9  # Rows past this quantile of distance from the median are pulled in to it.
_ITERATIONS = 5  # The axes need only span the main directions, so a few iterations are enough.
_ROUNDING_MARGIN = 20  # A real axis has this many times the variance of the largest negative one.
# The axes of more rows than these come from a sample. Rows without coordinates need all their distances.
_MOST_FITTED, _MOST_SCALED, _LANDMARKS = 12_000, 5000, 1000
_AT_ONCE = 2**11  # rows
_EUCLIDEAN = 1e-5  # A negative variance under this share of the largest one is put down to rounding.


@dataclass(frozen=True)
class Axes:
    """A sample's coordinates along its main axes, in order of falling variance."""

    points: Array  # the rows' coordinates, in at most 64 columns
    shares: Array  # each axis' share of the total variance
    is_euclidean: bool = True  # whether some set of points has these as its Euclidean distances
    mapping: tuple[Array, float, Array] | None = None  # origin, unit and directions; None for distances alone

    def of(self, embedded: Array) -> Array:
        """Project further embedded rows onto these axes."""
        assert self.mapping is not None
        origin, unit, directions = self.mapping
        with blas.one_thread():
            return (embedded - origin) / unit @ directions


def axes_of(space: Space, count: int = MOST_AXES) -> Axes:
    """Return ``main_axes(space, count)``, cached on the space because classical scaling is slow."""
    with blas.one_thread():
        return space.keep(("main axes", count), lambda: main_axes(space, count))


def main_axes(space: Space, count: int = MOST_AXES) -> Axes:
    """Return the first ``count`` principal components of the rows, or all of them if the rows are narrow.

    A space without coordinates gets classical multidimensional scaling of its distances.
    """
    space = space.coordinates()
    if space.n_rows > (_MOST_FITTED if has_columns(space) else _MOST_SCALED):
        return _from_sample(space, count)
    if not (space := filled_in(space)).has_dense_points:
        return _from_distances(space, count)
    rows = space.distance.embed(space.data)
    rows = rows - (origin := np.median(rows, axis=0))
    rows /= (unit := max(float(np.abs(rows).max()), 1e-300))
    # Winsorising keeps a few outliers from deciding the axes.
    winsorised = winsorise(rows, _WINSORISED_PAST)
    winsorised -= winsorised.mean(axis=0)
    if rows.shape[1] <= ALL_AXES_UP_TO:
        directions = np.linalg.eigh(winsorised.T @ winsorised)[1][:, ::-1]
    else:
        directions = _leading_directions(winsorised, count)
    points = rows @ directions
    shares = points.var(axis=0) / max(float(rows.var(axis=0).sum()), 1e-300)
    return Axes(points, shares, mapping=(origin, unit, directions))


def winsorise(rows: Array, share: float) -> Array:
    """Shrink each row that is longer than the ``share`` quantile of the rows' lengths to that length."""
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1e-300)
    return rows * np.minimum(1, (np.quantile(lengths, share) + 1e-12) / lengths)[:, None]


def _leading_directions(matrix: Array, count: int) -> Array:
    """Return the first ``count`` right singular vectors, by subspace iteration from a fixed start."""
    basis = constant_generator().normal(size=(matrix.shape[1], min(2 * count, *matrix.shape)))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return basis @ np.linalg.svd(matrix @ basis, full_matrices=False)[2][:count].T


def _from_sample(space: Space, count: int) -> Axes:
    """Return every row's place on the axes of a sample."""
    rows = np.sort(
        uniform(constant_generator(), space.n_rows, _MOST_SCALED if has_columns(space) else _LANDMARKS)
    )
    axes = main_axes(space.subset(rows), count)

    def squares_to_sample(own: Array) -> Array:
        return space.rdists(own, rows) ** (1 if space.kind.has_centroids else 2)

    if axes.mapping is None:  # This is landmark scaling (de Silva and Tenenbaum, 2004).
        among = squares_to_sample(rows)
        means, unit = among.mean(axis=0), max(float(among.max()), 1e-300)
        directions = axes.points / np.maximum((axes.points**2).sum(axis=0), 1e-300)

    def place(span: tuple[int, int]) -> None:
        if axes.mapping is None:
            points[slice(*span)] = (means - squares_to_sample(np.arange(*span))) / (2 * unit) @ directions
        else:
            points[slice(*span)] = axes.of(space.distance.embed(as_dense(space.data[slice(*span)])))

    points = np.empty((space.n_rows, axes.points.shape[1]))
    blocks.each(place, blocks.spans(space.n_rows, _AT_ONCE))
    return replace(axes, points=points)


def _from_distances(space: Space, count: int) -> Axes:
    gram = space.rdists()
    gram /= max(float(gram.max()), 1e-300)
    if not space.kind.has_centroids:  # Otherwise the reduced distances are squares already.
        gram *= gram
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    gram *= -0.5
    directions = _leading_directions(gram, count)
    variances = np.einsum("ij,ij->j", directions, gram @ directions)
    is_euclidean = bool(variances.min() >= -_EUCLIDEAN * variances.max())
    # Rounded distances make spurious axes, whose positive and negative variances are of about equal size.
    spurious = -_ROUNDING_MARGIN * variances.min() if is_euclidean else 0
    kept = (variances > max(1e-9 * variances.max(), spurious)) | (np.arange(len(variances)) == 0)
    variances = np.maximum(variances[kept], 0)
    shares = variances / max(float(np.trace(gram)), variances.sum(), 1e-300)
    return Axes(directions[:, kept] * np.sqrt(variances), shares, is_euclidean)
