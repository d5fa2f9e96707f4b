"""Whether a fitted model was fitted to these rows, in this order. Few models say, so look for traces."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.overhearing import overhearing
from .._base.types import Array, Matrix
from ..compute import blas
from ..data.arrays import is_sparse
from ..data.summaries import evenly_spaced
from ..geometry.space import Space
from ..geometry.trees.neighbours import neighbours_among
from .model import final_step

_SAME = 1e-4  # of the values' spread; float32, or a transformer run a second time, moves them less
_MOSTLY_PREDICTED = 0.99  # a row midway between two centres may go either way
_PROBES, _POOL, _FEWEST_IN_POOL = 128, 2048, 30
# Halfway between what chance gives and what the model's own rows give. Chance is ten standard errors away.
_NEARER_THAN_PARTNER = 0.25
_FOLLOWING = 0.3  # of the way from chance to every row sharing its nearest neighbour's label
_LAST_GAIN = 0.02  # a mixture's bound is one step old, and a converged step gains far less


class OwnLabels(NamedTuple):
    labels: Array
    sure: bool  # or else the labels only suit the rows


def is_fitted(estimator: Any) -> bool:
    last = final_step(estimator)
    return getattr(last, "labels_", None) is not None or hasattr(last, "n_features_in_")


def own_labels(estimator: Any, tables: Iterable[Matrix], space: Space | None = None) -> OwnLabels | None:
    """``tables`` are the forms in which it may have seen the rows. With no space, only its records count."""
    model = final_step(estimator)
    labels = getattr(model, "labels_", None)
    if model is estimator and (hasattr(model, "predict") or _kept_rows(model) is not None):
        for rows in tables:
            # A model may raise anything on rows that are not its own.
            with contextlib.suppress(Exception), overhearing(), blas.one_thread():
                if found := _from_records(model, rows):
                    return found
        return None
    if space is None or labels is None or np.shape(labels) != (space.n_rows,):
        return None
    pairs = _claimed_neighbours(model, space.n_rows)
    codes = np.unique(np.asarray(labels), return_inverse=True)[1]
    suits = _follow_neighbours(space, codes) if pairs is None else _are_near(space, codes, *pairs)
    return OwnLabels(np.asarray(labels), False) if suits else None


def _kept_rows(model: Any) -> tuple[Any, Matrix] | None:
    """DBSCAN keeps its core rows, and HDBSCAN all."""
    if len(getattr(model, "core_sample_indices_", ())):
        return model.core_sample_indices_, model.components_
    raw = getattr(model, "_raw_data", None)
    return None if raw is None else (slice(None), raw)


def _from_records(model: Any, rows: Matrix) -> OwnLabels | None:
    if not hasattr(model, "labels_"):
        return OwnLabels(model.predict(rows), True) if _fits_mixture(model, rows) else None
    labels = np.asarray(model.labels_)
    if labels.shape != rows.shape[:1]:
        return None
    if kept := _kept_rows(model):
        return OwnLabels(labels, True) if _are_same(rows[kept[0]], kept[1]) else None
    rows = rows.astype(getattr(getattr(model, "cluster_centers_", rows), "dtype", rows.dtype), copy=False)
    agreed = np.mean((model.predict(rows) == labels) | (labels == -1))
    # Weights change the inertia, so a mismatch proves nothing.
    sure = hasattr(model, "inertia_") and abs(model.score(rows) + model.inertia_) <= _SAME * model.inertia_
    return OwnLabels(labels, bool(sure)) if agreed >= (_MOSTLY_PREDICTED if sure else 1) else None


def _are_same(rows: Matrix, kept: Matrix) -> bool:
    if rows.shape != kept.shape:
        return False
    some = evenly_spaced(rows.shape[0], _PROBES)
    ours, theirs = (
        np.array(each[some].toarray() if is_sparse(each) else each[some], float) for each in (rows, kept)
    )
    spread = np.nanmax(np.abs(theirs - theirs[0]))
    return np.allclose(ours, theirs, rtol=np.finfo(np.float32).eps, atol=_SAME * spread, equal_nan=True)


def _fits_mixture(model: Any, rows: Array) -> bool:
    """Each step of the fit leaves the mixture's mean at the rows' mean."""
    if hasattr(model, "mean_precision_"):  # Bayesian: the prior counts as some more rows
        counts, prior = model.mean_precision_, model.mean_precision_prior_
        n_rows = (counts - prior).sum()
        mean = (counts @ model.means_ - prior * len(counts) * model.mean_prior_) / n_rows
        agrees = round(n_rows) == len(rows)
    else:  # standardised rows all have one mean, so ask the likelihood too
        mean, gain = model.weights_ @ model.means_, model.score(rows) - model.lower_bound_
        agrees = gain >= -_SAME and (gain <= _LAST_GAIN + model.tol or not model.converged_)
    rounding = np.finfo(model.means_.dtype).eps * np.sqrt(len(rows))
    return agrees and np.allclose(mean, rows.mean(axis=0), rtol=rounding, atol=_SAME * rows.std(axis=0).max())


def _claimed_neighbours(model: Any, n_rows: int) -> tuple[Array, Array] | None:
    """Pairs of rows that were close when it was fitted."""
    if hasattr(model, "children_"):  # the merges of two single rows
        rows, partners = np.asarray(model.children_)[(np.asarray(model.children_) < n_rows).all(axis=1)].T
    elif hasattr(model, "predecessor_"):
        rows = np.flatnonzero(model.predecessor_ >= 0)
        partners = model.predecessor_[rows]
    elif hasattr(model, "affinity_matrix_"):
        rows = evenly_spaced(n_rows, _PROBES)
        matrix = model.affinity_matrix_
        affinities = matrix.tocsr()[rows].toarray() if is_sparse(matrix) else np.array(matrix[rows], float)
        affinities[np.arange(len(rows)), rows] = -np.inf
        partners = affinities.argmax(axis=1)
    else:
        return None
    some = evenly_spaced(len(rows), _PROBES)
    return (rows[some], partners[some]) if len(some) else None


def _are_near(space: Space, codes: Array, rows: Array, partners: Array) -> bool:
    """Whether partners are nearer than most of the row's own cluster. Other rows may be sorted alike."""
    pool, probes = evenly_spaced(space.n_rows, _POOL), space.pack(rows)
    to_partner = space.distance.keys(probes, space.pack(partners)).diagonal()
    nearer = space.distance.keys(probes, space.pack(pool)) < to_partner[:, None]
    rivals = codes[rows, None] == codes[pool]
    rivals[rivals.sum(axis=1) < _FEWEST_IN_POOL] = True
    rivals &= rows[:, None] != pool
    return bool(np.mean((nearer & rivals).sum(axis=1) / rivals.sum(axis=1)) < _NEARER_THAN_PARTNER)


def _follow_neighbours(space: Space, codes: Array) -> bool:
    chance = float(((np.bincount(codes) / len(codes)) ** 2).sum())
    if chance == 1:
        return False
    rows = evenly_spaced(space.n_rows, 2 * _PROBES)
    first, second = neighbours_among(space, rows, 2).rows.T
    shared = np.mean(codes[np.where(first == rows, second, first)] == codes[rows])
    return bool(shared - chance >= _FOLLOWING * (1 - chance))
