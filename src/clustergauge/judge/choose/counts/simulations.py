"""The two rules that cluster again: the gap statistic and prediction strength."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...._base.errors import Undefined
from ...._base.types import Array
from ....cluster.clusterer import Clusterer
from ....cluster.hartigan import k_means_at
from ....compute import blas, blocks
from ....data.labels.codes import encode
from ....geometry.centroids.finding import centroids_of
from ....geometry.space import Sample, Space
from ....metrics.contingency import contingency_of
from ....sampling import Stream, generator

# A divider fits some rows of a space at each of some rising counts, and yields the labels of all its rows.
Divider = Callable[[Space, Array, Sequence[int], np.random.Generator], Iterable[Array]]
_NO_SPREAD = 1e-24  # An inertia under this share of the whole is rounding error.


def by_k_means(space: Space, rows: Array, counts: Sequence[int], rng: np.random.Generator) -> Iterable[Array]:
    """Divide a space that has centroids by our own k-means, which is quick enough to run many times."""
    order = np.concatenate([rows, np.setdiff1d(np.arange(space.n_rows), rows)])
    places = order.argsort()
    return (codes[places] for codes in k_means_at(space.rdists(rows, order), counts, rng))


def by_clusterers(clusterers: dict[int, Clusterer]) -> Divider:
    """Return the divider that fits the user's estimator, which ``clusterers`` holds for each count."""

    def divide(space: Space, rows: Array, counts: Sequence[int], _: np.random.Generator) -> Iterable[Array]:
        part = Sample(rows, space if len(rows) == space.n_rows else space.subset(rows))
        for count in counts:
            blocks.checkpoint()
            if count == 1:
                yield np.zeros(space.n_rows, np.int64)
            elif part.space is space:
                yield clusterers[count].fit(space).labels
            else:
                fit = clusterers[count].fit_part(space, rows)
                labels, _how = clusterers[count].label(fit, part, space)
                labels[rows] = fit.labels
                yield labels

    return divide


def gap_statistic(
    space: Space, counts: Sequence[int], divide: Divider, n_references: int, seed: int
) -> tuple[Array, Array]:
    """Return the gap at each count, and its standard error (Tibshirani, Walther and Hastie, 2001).

    The gap is the mean log inertia of sets that are uniform in a box along the data's principal axes, less
    the data's own. Where the data's inertia is 0 it is infinite.
    """
    corner, sides = _principal_box(space)

    def log_inertias(turn: int) -> Array:
        rng, rows = generator(seed, Stream.GAP_REFERENCES, turn), np.arange(space.n_rows)
        drawn = space
        if turn:
            shares = rng.random((space.n_rows, len(sides)))
            with blas.one_thread():
                drawn = Space.euclidean(corner + (shares * sides if sides.ndim == 1 else shares @ sides))
        whole = _inertia(drawn, 0 * rows)
        found = np.array([_inertia(drawn, labels) for labels in divide(drawn, rows, counts, rng)])
        with np.errstate(divide="ignore"):
            return np.log(found * (found > _NO_SPREAD * whole))

    own, *references = blocks.run(log_inertias, range(1 + n_references), "Simulating the gap")
    return np.mean(references, axis=0) - own, np.std(references, axis=0, ddof=1) * math.sqrt(
        1 + 1 / n_references
    )


def _inertia(space: Space, labels: Array) -> float:
    return float(centroids_of(space, encode(labels).partition("cluster")).squares.sum())


def _principal_box(space: Space) -> tuple[Array, Array]:
    """Return a corner of the least box along the principal axes that holds the rows, and its sides as rows.

    Sparse rows, and those with more columns than rows, are first put in principal coordinates. The sides
    are then along the columns, so only their lengths are returned.
    """
    is_wide = space.is_sparse or space.n_columns > space.n_rows
    with blas.one_thread():
        if is_wide:
            squares = space.rdists()
            means = squares.mean(axis=0)
            values, vectors = np.linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
            kept = values > 1e-12 * values.max()
            places = vectors[:, kept] * np.sqrt(values[kept])
        else:
            points = space.distance.embed(space.data)
            offsets = points - (mean := points.mean(axis=0))
            places = offsets @ (axes := np.linalg.eigh(offsets.T @ offsets)[1])
        low, lengths = places.min(axis=0), np.ptp(places, axis=0)
        if not lengths.any():
            raise Undefined("All the rows are the same.")
        return (low, lengths) if is_wide else (mean + axes @ low, (axes * lengths).T)


def prediction_strength(
    space: Space, counts: Sequence[int], divide: Divider, n_splits: int, seed: int
) -> Array:
    """Return, at each count, how well one half's clusters predict the other's (Tibshirani and Walther, 2005).

    It is the share of pairs that the prediction keeps together, in the cluster where that share is least.
    """
    strengths = np.full(len(counts), np.nan)
    possible = [count for count in counts if count < space.n_rows // 2]

    def of_split(turn: int) -> list[float]:
        rng = generator(seed, Stream.PREDICTION_HALVES, turn)
        first, second = (np.sort(half) for half in np.array_split(rng.permutation(space.n_rows), 2))
        labelings = zip(
            possible, divide(space, first, possible, rng), divide(space, second, possible, rng), strict=True
        )
        return [
            (_least_kept(a[first], b[first], count) + _least_kept(b[second], a[second], count)) / 2
            for count, a, b in labelings
        ]

    strengths[: len(possible)] = np.mean(
        list(blocks.run(of_split, range(n_splits), "Predicting halves")), axis=0
    )
    return strengths


def _least_kept(own: Array, predicted: Array, count: int) -> float:
    table = contingency_of(own, predicted)
    if table.shape[0] < count:  # Otherwise three distinct rows would pass for any number of perfect clusters.
        return 0.0
    kept = np.bincount(table.rows, table.counts * (table.counts - 1))
    pairs = table.row_totals * (table.row_totals - 1)
    return float((kept[pairs > 0] / pairs[pairs > 0]).min())
