"""Gaussian mixtures, from scikit-learn."""

import math

import numpy as np
from sklearn.mixture import GaussianMixture

from ..._base.notes import Note
from ..._base.types import Array
from ...compute import blas
from ...geometry.axes import MOST_AXES
from ...geometry.space import Sample, Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import BY_THE_MODEL, Fit
from ..latent_classes import Classes, Terms
from ..method import Method
from ..predictor import Chain, Predictor

_FULL_COVARIANCE_COLUMNS = 32  # With more columns, a full matrix has more entries than a cluster has rows.
_GROWTH, _LATER_GROWTH = 0.1, (10, 0.45)  # This is the slowest method, so from ten components on steps grow.
_REG_DIGITS = 6  # scikit-learn's default reg_covar is 1e-6, which suits a variance of 1.
_MIXED_REG = 0.01  # A mixed table's numbers are often counts, onto which a component could collapse.
_MIXED_STARTS = 3  # A mixed table has few numeric columns, so each start is cheap.


class _OnNumbers(Borrowed):
    """A Gaussian mixture on a table's numeric columns. Unlike latent classes, it models correlations."""

    def decisions(self, space: Space) -> list[Note]:
        message = (
            "The Gaussian mixture was fitted to the standardised numbers alone. A row with a missing number "
            "joined the cluster that best fits its other columns."
        )
        return [Note("clusterer_distance", message)]

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        terms = _terms_of(space)
        numbers, known = terms.numbers_of(space.data)
        fit = super().fit(Space.euclidean(numbers[complete := known.all(axis=1)]))
        shares = np.eye(self.estimator.n_components)[fit.labels]
        with blas.one_thread():
            models = fit.model, terms.m_step(terms.of(space.data[complete]), shares)
        return Fit(_labels_by(*models, space), models, fit.warnings)

    def predictors(self, fit: Fit, space: Space) -> Chain:
        mixture, classes = fit.model
        first = Predictor.of(mixture, "numbers", coding=classes.terms.coding)
        return () if first is None else (first, Predictor.of_classes(classes))

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        return _labels_by(fit.model[0], fit.model[1], space), BY_THE_MODEL


def _terms_of(space: Space) -> Terms:
    assert space.gower is not None
    return Terms(space.gower.coding)


def _labels_by(mixture: GaussianMixture, classes: Classes, space: Space) -> Array:
    """Label the complete rows with the mixture, and those with a missing number with the latent classes."""
    numbers, known = _terms_of(space).numbers_of(space.data)
    with blas.one_thread():
        labels = mixture.predict(numbers)
    if (incomplete := ~known.all(axis=1)).any():
        labels[incomplete] = classes.predict(space.data[incomplete])
    return labels


def _with_count(brief: Brief, count: int) -> Borrowed:
    space = brief.sample
    if space.kind.is_mixed:
        mixture = GaussianMixture(count, reg_covar=_MIXED_REG, n_init=_MIXED_STARTS)
        return _OnNumbers(mixture, f"GaussianMixture({count}) on the numbers", most_rows=math.inf)
    variance = space.keep("variance", lambda: float(space.distance.embed(space.data).var(axis=0).mean()))
    reg_covar = float(f"1e{math.floor(math.log10(variance or 1.0) + 0.5) - _REG_DIGITS}")
    axes = brief.axes(MOST_AXES)
    shape = "full" if (axes or space.n_columns) <= _FULL_COVARIANCE_COLUMNS else "diag"
    mixture = GaussianMixture(count, covariance_type=shape, reg_covar=reg_covar)
    return Borrowed(mixture, f"GaussianMixture(n_components={count})", axes=axes, most_rows=math.inf)


def _propose(brief: Brief) -> list[Borrowed]:
    if brief.sample.kind.is_mixed:
        known = _terms_of(brief.sample).numbers_of(brief.sample.data)[1]
        if not 0 < known.shape[1] <= _FULL_COVARIANCE_COLUMNS or 2 * known.all(axis=1).sum() < len(known):
            return []
    return [_with_count(brief, count) for count in brief.counts_growing_by(_GROWTH, _LATER_GROWTH)]


METHOD = Method("Gaussian mixture", 50, "dense rows", _propose, _with_count, needs_valleys=True)
