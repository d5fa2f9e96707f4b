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

_FULL_COVARIANCE_COLUMNS = 32  # past this a full matrix has more entries than a cluster has rows
_GROWTH, _HURRY = 0.1, (10, 0.45)  # the dearest method, so from ten components on it takes long steps
_FLOOR_DIGITS = 6  # scikit-learn's floor on variances is 1e-6, which suits a variance of 1
_MIXED_FLOOR = 0.01  # higher, as such tables' numbers are often counts, on which a component could close in
_MIXED_STARTS = 3  # a table's few numbers make a fit cheap


class _OnNumbers(Borrowed):
    """For a table with categories. Unlike latent classes, it lets a cluster's numbers be correlated."""

    def decisions(self, space: Space) -> list[Note]:
        message = (
            "The Gaussian mixture was fitted to the standardised numbers alone. A row that lacks one joined "
            "the cluster that its other columns suit best."
        )
        return [Note("clusterer_distance", message)]

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        numbers, whole = _numbers_of(space)
        fit = super().fit(Space.euclidean(numbers[whole]))
        assert space.gower is not None
        terms, belief = Terms(space.gower.coding), np.eye(self.estimator.n_components)[fit.labels]
        with blas.one_thread():
            models = fit.model, terms.classes_for(terms.of(space.data[whole]), belief)
        return Fit(_labels_by(*models, space), models, fit.warnings)

    def predictors(self, fit: Fit, space: Space) -> Chain:
        mixture, classes = fit.model
        first = Predictor.of(mixture, "numbers", coding=classes.terms.coding)
        return () if first is None else (first, Predictor.of_classes(classes))

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        return _labels_by(fit.model[0], fit.model[1], space), BY_THE_MODEL


def _numbers_of(space: Space) -> tuple[Array, Array]:
    """The standardised numbers, and which rows have them all."""
    assert space.gower is not None
    columns = [column for column in space.gower.coding.columns if not column.is_discrete]
    numbers = np.array([column.scores(space.data) for column in columns]).T.reshape(
        space.n_rows, len(columns)
    )
    return numbers, ~np.isnan(space.data[:, [column.place for column in columns]]).any(axis=1)


def _labels_by(mixture: GaussianMixture, classes: Classes, space: Space) -> Array:
    numbers, whole = _numbers_of(space)
    with blas.one_thread():
        labels = mixture.predict(numbers)
    if not whole.all():
        labels[~whole] = classes.predict(space.data[~whole])
    return labels


def _with_count(brief: Brief, count: int) -> Borrowed:
    space = brief.sample
    if space.kind.is_mixed:
        mixture = GaussianMixture(count, reg_covar=_MIXED_FLOOR, n_init=_MIXED_STARTS)
        return _OnNumbers(mixture, "n_components", f"GaussianMixture({count}) on the numbers")
    variance = space.keep("variance", lambda: float(space.distance.embed(space.data).var(axis=0).mean()))
    floor = float(f"1e{math.floor(math.log10(variance or 1.0) + 0.5) - _FLOOR_DIGITS}")
    axes = brief.axes(MOST_AXES)
    shape = "full" if (axes or space.n_columns) <= _FULL_COVARIANCE_COLUMNS else "diag"
    mixture = GaussianMixture(count, covariance_type=shape, reg_covar=floor)
    return Borrowed(mixture, "n_components", f"GaussianMixture(n_components={count})", axes=axes)


def _propose(brief: Brief) -> list[Borrowed]:
    if brief.sample.kind.is_mixed:
        numbers, whole = _numbers_of(brief.sample)
        if not 0 < numbers.shape[1] <= _FULL_COVARIANCE_COLUMNS or 2 * whole.sum() < len(whole):
            return []
    return [_with_count(brief, count) for count in brief.counts_growing_by(_GROWTH, _HURRY)]


METHOD = Method(
    "Gaussian mixture",
    50,
    "dense rows",
    _propose,
    takes_count=True,
    with_count=_with_count,
    needs_valleys=True,
)
