"""Whether a model was fitted to these rows, in this order, and with the parameters that it has now.

Few models record their rows, so the evidence is, in turn: stored rows (DBSCAN, HDBSCAN), inertia (k-means),
mean and likelihood (mixtures), recorded neighbours (agglomerative, OPTICS, spectral), ``predict``, and
agreement of ``labels_`` among neighbours. Parameters are checked because ``set_params`` keeps an old fit.
"""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.alerts import collecting
from .._base.types import Array, Matrix
from .._base.warning_capture import capturing_warnings
from ..compute import blas, blocks
from ..data.containers.arrays import as_dense, as_matrix, is_sparse
from ..data.containers.tensors import without_tensors
from ..geometry.distances.table import METRICS
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from ..sampling import evenly_spaced
from .metric import MetricSpec, metric_spec_of
from .model import final_step, seeded

_RTOL = 1e-4  # Rounding to float32, or running a transformer again, moves values by less of their spread.
_PROBES = 64  # This many rows are checked, which is enough that other data does not match by chance.
_LEAST_MATCHING = 0.8  # This share of the probes must match. Ties and rounding spoil a few.
_LEAST_KAPPA = 0.3  # the least agreement of rows' labels with their nearest neighbours', corrected for chance
_LAST_GAIN = 0.02  # A mixture's lower_bound_ is one EM step old, and a converged step gains far less.
_ROWS_AT_ONCE = 8192


class OwnLabels(NamedTuple):
    """The labels from a model's existing fit."""

    labels: Array
    sure: bool  # True if the fit provably saw these rows, and False if its labels merely suit them

    def of_rows(self, used: Array | slice) -> "OwnLabels":
        """Return the labels of the ``used`` rows, if the model was also fitted to rows that are skipped."""
        saw_more = isinstance(used, np.ndarray) and len(self.labels) > len(used)
        return self._replace(labels=self.labels[used]) if saw_more else self


def is_fitted(estimator: Any) -> bool:
    last = final_step(estimator)
    return getattr(last, "labels_", None) is not None or hasattr(last, "n_features_in_")


def columns_seen(estimator: Any, present: Iterable[Any]) -> list[str]:
    """Return the column names that the estimator was fitted to, or [] unless all of them are ``present``."""
    names = list(getattr(estimator, "feature_names_in_", ()))
    return names if names and set(names) <= set(present) else []


def own_labels(estimator: Any, tables: Iterable[Any], checks_parameters: bool = True) -> OwnLabels | None:
    """Return the estimator's existing labels if it was fitted to one of ``tables``, and otherwise None."""
    for table in () if _has_stale_count(final_step(estimator)) else tables:
        # A model may raise any error or warning on rows that it was not fitted to.
        with contextlib.suppress(Exception), collecting(), capturing_warnings(), blas.one_thread():
            found = _labels_if_fitted_to(estimator, rows := as_matrix(table))
            if found and (not checks_parameters or _refit_agrees(estimator, rows, found.labels)):
                return found
    return None


def _labels_if_fitted_to(estimator: Any, rows: Matrix) -> OwnLabels | None:
    model = final_step(estimator)
    if not hasattr(model, "labels_"):
        return OwnLabels(model.predict(rows), True) if _mixture_matches(model, rows) else None
    # The last step of a pipeline saw a graph or a kernel of the rows, and not the rows themselves.
    labels, saw_rows = np.asarray(without_tensors(model.labels_)), model is estimator
    if labels.shape != rows.shape[:1] or getattr(estimator, "n_features_in_", rows.shape[1]) != rows.shape[1]:
        return None
    is_precomputed = getattr(model, "metric", None) == "precomputed"
    if saw_rows and len(getattr(model, "core_sample_indices_", ())):  # DBSCAN stores its core rows.
        sure = _are_same(rows[model.core_sample_indices_], model.components_)
    elif saw_rows and getattr(model, "_raw_data", None) is not None and not is_precomputed:
        sure = _are_same(rows, model._raw_data)  # HDBSCAN stores its rows, but overwrites distances.
    elif saw_rows and hasattr(model, "predict"):
        if hasattr(model, "inertia_") and _inertia_matches(model, rows, labels):
            return OwnLabels(labels, True)
        # Sample weights change the inertia, so a mismatch does not rule these rows out.
        precision = model.cluster_centers_.dtype if hasattr(model, "cluster_centers_") else rows.dtype
        predicted = model.predict(rows.astype(precision, copy=False))
        return OwnLabels(labels, False) if np.all((predicted == labels) | (labels == -1)) else None
    else:
        affinity = getattr(model, "affinity", None) if saw_rows else None
        spec = metric_spec_of(estimator) or MetricSpec(affinity if affinity in METRICS else "euclidean", {})
        space = Space.of(rows, spec.metric, options=spec.options)
        matches = _recorded_neighbours_match(model, space)
        if matches is None:
            return OwnLabels(labels, False) if _neighbours_share_labels(space, labels) else None
        sure = bool(matches.mean() >= _LEAST_MATCHING)
    return OwnLabels(labels, True) if sure else None


def _are_same(rows: Matrix, kept: Matrix) -> bool:
    if rows.shape != kept.shape:
        return False
    ours, theirs = as_dense(_probes(rows)), as_dense(_probes(kept))
    spread = np.nanmax(np.abs(theirs - theirs[0]))
    return np.allclose(ours, theirs, rtol=np.finfo(np.float32).eps, atol=_RTOL * spread, equal_nan=True)


def _inertia_matches(model: Any, rows: Matrix, labels: Array) -> bool:
    from sklearn.metrics import euclidean_distances

    centres = model.cluster_centers_.astype(float)
    # The rows are shifted, because squares of values far from 0 would lose precision.
    origin, inertia = np.zeros(1) if is_sparse(rows) else centres[0], 0.0
    for start, stop in blocks.spans(len(labels), _ROWS_AT_ONCE):
        part = rows[start:stop] if is_sparse(rows) else rows[start:stop] - origin
        squares = euclidean_distances(part, centres - origin, squared=True)
        inertia += squares[np.arange(stop - start), labels[start:stop]].sum()
    return bool(abs(inertia - model.inertia_) <= _RTOL * model.inertia_)


def _mixture_matches(model: Any, rows: Array) -> bool:
    """Return whether a mixture seems fitted to these rows: its overall mean must equal theirs.

    A Bayesian mixture must also imply their count, and any other must have recorded their likelihood.
    """
    if hasattr(model, "mean_precision_"):  # A Bayesian mixture's prior counts as extra rows.
        counts, prior = model.mean_precision_, model.mean_precision_prior_
        n_rows = (counts - prior).sum()
        mean = (counts @ model.means_ - prior * len(counts) * model.mean_prior_) / n_rows
        agrees = round(n_rows) == len(rows)
    else:  # All standardised data has the same mean, so the likelihood must match too.
        mean, gain = model.weights_ @ model.means_, model.score(rows) - model.lower_bound_
        agrees = gain >= -2 * model.tol and (gain <= _LAST_GAIN + model.tol or not model.converged_)
    rounding = np.finfo(model.means_.dtype).eps * np.sqrt(len(rows))
    return agrees and np.allclose(mean, rows.mean(axis=0), rtol=rounding, atol=_RTOL * rows.std(axis=0).max())


def _recorded_neighbours_match(model: Any, space: Space) -> Array | None:
    """Return whether each probe row has the neighbours that the model recorded, or None if it has none."""
    reach = 2  # A recorded partner must be among this many nearest rows, which allows for one tie.
    if hasattr(model, "core_distances_"):  # OPTICS
        rows = _probes(np.flatnonzero(np.isfinite(model.core_distances_)))
        count = model.min_samples if model.min_samples > 1 else max(2, int(model.min_samples * space.n_rows))
        rdists = NeighborIndex(space).query_rows(rows, count, exact=True).rdists[:, -1]
        cores = space.distance.lengths(rdists) * space.distance.unit
        return np.isclose(cores, model.core_distances_[rows], rtol=_RTOL, atol=0) if len(rows) else None
    if hasattr(model, "children_"):  # Early merges of two single rows join nearest neighbours.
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
    return space.rdists(rows, partners).diagonal() <= farthest * (1 + _RTOL)


def _probes(items: Matrix) -> Matrix:
    return items[evenly_spaced(items.shape[0], _PROBES)]


def _neighbours_share_labels(space: Space, labels: Array) -> bool:
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return False
    rows, chance = evenly_spaced(space.n_rows, 4 * _PROBES), float(((sizes / len(codes)) ** 2).sum())
    first, second = NeighborIndex(space).query_rows(rows, 2, exact=True).rows.T
    shared = np.mean(codes[np.where(first == rows, second, first)] == codes[rows])
    return bool(shared - chance >= _LEAST_KAPPA * (1 - chance))


def _has_stale_count(model: Any) -> bool:
    """Return whether the model's parameters ask for another number of clusters than its fit has."""
    asked = getattr(model, "n_clusters", getattr(model, "n_components", None))
    centres = getattr(model, "cluster_centers_", getattr(model, "means_", None))
    found = getattr(model, "n_clusters_", None) if centres is None else len(centres)
    if found is None and hasattr(model, "affinity_matrix_"):
        found = len(np.unique(model.labels_))
    return isinstance(asked, int | np.integer) and found is not None and found != asked


def _refit_agrees(estimator: Any, rows: Matrix, labels: Array) -> bool:
    """Return whether refitting a copy gives ``labels``. If fits may be random, return True without one."""
    model = final_step(estimator)
    is_known = type(model).__module__.startswith(("sklearn.", "clustergauge.", "hdbscan."))
    # k-means and mixtures depend on their random start. A copy of a spectral model does unless it is seeded.
    has_random_start = hasattr(model, "n_init") and (hasattr(model, "predict") or model.random_state is None)
    if not is_known or has_random_start:
        return True
    again = np.asarray(seeded(estimator, 0).fit_predict(rows.copy()))
    n_pairs = len(np.unique(np.column_stack([labels, again]), axis=0))
    if n_pairs == len(np.unique(labels)) == len(np.unique(again)) and np.array_equal(labels < 0, again < 0):
        return True
    return model is estimator and hasattr(model, "core_sample_indices_") and _was_weighted(model, rows)


def _was_weighted(model: Any, rows: Matrix) -> bool:
    """Return whether sample weights, which DBSCAN does not record, explain why a refit found other clusters.

    They do if its labels obey its present ``eps``, but no unweighted ``min_samples`` gives its core rows.
    """
    from sklearn.neighbors import NearestNeighbors

    settings = {name: getattr(model, name, None) for name in ("metric", "metric_params", "p")}
    index = NearestNeighbors(radius=model.eps, **settings | {"p": settings["p"] or 2}).fit(rows)
    labels, probes = model.labels_, evenly_spaced(rows.shape[0], 4 * _PROBES)
    is_core = np.isin(np.arange(len(labels)), model.core_sample_indices_)
    around = index.radius_neighbors(rows[probes], return_distance=False)
    for row, near in zip(probes, around, strict=True):
        reached = set(labels[near[is_core[near]]]) or {-1}
        if labels[row] not in reached or (is_core[row] and len(reached) > 1):
            return False
    counts = np.array(list(map(len, around)))
    return bool(counts[is_core[probes]].min(initial=len(labels)) <= counts[~is_core[probes]].max(initial=0))
