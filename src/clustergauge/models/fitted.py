"""Whether a fitted model was fitted to these rows, in this order. Few models say, so look for traces."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.alerts import collecting
from .._base.types import Array, Matrix
from .._base.warning_capture import capturing_warnings
from ..compute import blas, blocks
from ..data.containers.arrays import as_dense, as_matrix, is_sparse
from ..geometry.distances.table import METRICS
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from ..sampling import evenly_spaced
from .metric import MetricSpec, metric_spec_of
from .model import final_step
from .parameters import follow_from_parameters, has_another_count

_SAME = 1e-4  # of the values' spread; float32, or a transformer run a second time, moves them less
_PROBES = 64  # rows; enough that other rows do not match by chance
_NEARLY_ALL = 0.8  # of the probes; ties and rounding spoil a few
_FOLLOWING = 0.3  # of the way from chance to every row sharing its nearest neighbour's label
_LAST_GAIN = 0.02  # a mixture's bound is one step old, and a converged step gains far less
_ROWS_AT_ONCE = 8192


class OwnLabels(NamedTuple):
    labels: Array
    sure: bool  # or else the labels only suit the rows

    def of_rows(self, used: Array | slice) -> "OwnLabels":
        """Without the rows that are skipped, if it was fitted to those too."""
        saw_more = isinstance(used, np.ndarray) and len(self.labels) > len(used)
        return self._replace(labels=self.labels[used]) if saw_more else self


def is_fitted(estimator: Any) -> bool:
    last = final_step(estimator)
    return getattr(last, "labels_", None) is not None or hasattr(last, "n_features_in_")


def columns_seen(estimator: Any, present: Iterable[Any]) -> list[str]:
    """The names of the columns that it was fitted to, if it kept them and all are present."""
    names = list(getattr(estimator, "feature_names_in_", ()))
    return names if names and set(names) <= set(present) else []


def own_labels(estimator: Any, tables: Iterable[Any], checks_parameters: bool = True) -> OwnLabels | None:
    """``tables`` are the forms in which it may have seen the rows."""
    for table in () if has_another_count(final_step(estimator)) else tables:
        # A model may raise or warn of anything on rows that are not its own.
        with contextlib.suppress(Exception), collecting(), capturing_warnings(), blas.one_thread():
            found = _traced(estimator, rows := as_matrix(table))
            if found and (not checks_parameters or follow_from_parameters(estimator, rows, found.labels)):
                return found
    return None


def _traced(estimator: Any, rows: Matrix) -> OwnLabels | None:
    model = final_step(estimator)
    if not hasattr(model, "labels_"):
        return OwnLabels(model.predict(rows), True) if _fits_mixture(model, rows) else None
    labels, saw_rows = np.asarray(model.labels_), model is estimator  # or else a graph or kernel of them
    if labels.shape != rows.shape[:1] or getattr(estimator, "n_features_in_", rows.shape[1]) != rows.shape[1]:
        return None
    if saw_rows and len(getattr(model, "core_sample_indices_", ())):  # DBSCAN keeps its core rows
        sure = _are_same(rows[model.core_sample_indices_], model.components_)
    elif saw_rows and _keeps_every_row(model):
        sure = _are_same(rows, model._raw_data)
    elif saw_rows and hasattr(model, "predict"):
        if hasattr(model, "inertia_") and _has_the_inertia(model, rows, labels):
            return OwnLabels(labels, True)
        # Weights change the inertia, so that proved nothing.
        precision = model.cluster_centers_.dtype if hasattr(model, "cluster_centers_") else rows.dtype
        predicted = model.predict(rows.astype(precision, copy=False))
        return OwnLabels(labels, False) if np.all((predicted == labels) | (labels == -1)) else None
    else:
        affinity = getattr(model, "affinity", None) if saw_rows else None
        metric_spec = metric_spec_of(estimator) or MetricSpec(
            affinity if affinity in METRICS else "euclidean", {}
        )
        space = Space.of(rows, metric_spec.metric, options=metric_spec.options)
        shown = _neighbours_shown(model, space)
        if shown is None:
            return OwnLabels(labels, False) if _follow_neighbours(space, labels) else None
        sure = bool(shown.mean() >= _NEARLY_ALL)
    return OwnLabels(labels, True) if sure else None


def _keeps_every_row(model: Any) -> bool:
    """HDBSCAN does. But it overwrites a matrix of distances."""
    return getattr(model, "_raw_data", None) is not None and getattr(model, "metric", None) != "precomputed"


def _are_same(rows: Matrix, kept: Matrix) -> bool:
    if rows.shape != kept.shape:
        return False
    some = evenly_spaced(rows.shape[0], _PROBES)
    ours, theirs = as_dense(rows[some]), as_dense(kept[some])
    spread = np.nanmax(np.abs(theirs - theirs[0]))
    return np.allclose(ours, theirs, rtol=np.finfo(np.float32).eps, atol=_SAME * spread, equal_nan=True)


def _has_the_inertia(model: Any, rows: Matrix, labels: Array) -> bool:
    from sklearn.metrics import euclidean_distances

    centres = model.cluster_centers_.astype(float)
    # Squares of far-off values would lose their digits.
    origin, inertia = np.zeros(1) if is_sparse(rows) else centres[0], 0.0
    for start, stop in blocks.spans(len(labels), _ROWS_AT_ONCE):
        part = rows[start:stop] if is_sparse(rows) else rows[start:stop] - origin
        squares = euclidean_distances(part, centres - origin, squared=True)
        inertia += squares[np.arange(stop - start), labels[start:stop]].sum()
    return bool(abs(inertia - model.inertia_) <= _SAME * model.inertia_)


def _fits_mixture(model: Any, rows: Array) -> bool:
    """Each step of the fit leaves the mixture's mean at the rows' mean."""
    if hasattr(model, "mean_precision_"):  # Bayesian: the prior counts as some more rows
        counts, prior = model.mean_precision_, model.mean_precision_prior_
        n_rows = (counts - prior).sum()
        mean = (counts @ model.means_ - prior * len(counts) * model.mean_prior_) / n_rows
        agrees = round(n_rows) == len(rows)
    else:  # standardised rows all have one mean, so ask the likelihood too
        mean, gain = model.weights_ @ model.means_, model.score(rows) - model.lower_bound_
        agrees = gain >= -2 * model.tol and (gain <= _LAST_GAIN + model.tol or not model.converged_)
    rounding = np.finfo(model.means_.dtype).eps * np.sqrt(len(rows))
    return agrees and np.allclose(mean, rows.mean(axis=0), rtol=rounding, atol=_SAME * rows.std(axis=0).max())


def _neighbours_shown(model: Any, space: Space) -> Array | None:
    """For some rows, whether their neighbours here are those that it recorded. None if it recorded none."""
    reach = 2  # a partner must be among this many nearest: the very nearest, but for a tie
    if hasattr(model, "core_distances_"):  # OPTICS
        rows = _probes(np.flatnonzero(np.isfinite(model.core_distances_)))
        count = model.min_samples if model.min_samples > 1 else max(2, int(model.min_samples * space.n_rows))
        rdists = NeighborIndex(space).query_rows(rows, count, exact=True).rdists[:, -1]
        cores = space.distance.lengths(rdists) * space.distance.unit
        return np.isclose(cores, model.core_distances_[rows], rtol=_SAME, atol=0) if len(rows) else None
    if hasattr(model, "children_"):  # the earlier merges of two single rows
        pairs = model.children_[(model.children_ < space.n_rows).all(axis=1)]
        rows, partners = _probes(pairs[: (len(pairs) + 1) // 2]).T
    elif hasattr(model, "affinity_matrix_"):
        rows, matrix = evenly_spaced(space.n_rows, _PROBES), model.affinity_matrix_
        affinities = as_dense((matrix.tocsr() if is_sparse(matrix) else matrix)[rows])
        affinities[np.arange(len(rows)), rows] = 0
        rows, partners = rows[affinities.any(axis=1)], affinities.argmax(axis=1)[affinities.any(axis=1)]
        reach = model.n_neighbors if is_sparse(matrix) else reach
    else:
        return None
    if not len(rows):
        return None
    farthest = NeighborIndex(space).query_rows(rows, min(reach + 1, space.n_rows), exact=True).rdists[:, -1]
    return space.rdists(rows, partners).diagonal() <= farthest * (1 + _SAME)


def _probes(items: Array) -> Array:
    return items[evenly_spaced(len(items), _PROBES)]


def _follow_neighbours(space: Space, labels: Array) -> bool:
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return False
    rows, chance = evenly_spaced(space.n_rows, 4 * _PROBES), float(((sizes / len(codes)) ** 2).sum())
    first, second = NeighborIndex(space).query_rows(rows, 2, exact=True).rows.T
    shared = np.mean(codes[np.where(first == rows, second, first)] == codes[rows])
    return bool(shared - chance >= _FOLLOWING * (1 - chance))
