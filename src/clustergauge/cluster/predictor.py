"""How a fitted k-means or mixture labels any row, as plain arrays that a model's file can hold."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from .._base.types import Array, Matrix
from .._base.warning_capture import capturing_warnings
from ..compute import blas
from ..data.containers.arrays import as_dense, is_sparse
from ..geometry.coding import Coding
from ..geometry.saved_space import SavedSpace
from .latent_classes import Classes, Terms

# The form of the rows that a model was fitted to. The first three are the stages by which rows enter a space.
# A ``Coding`` makes the others from a table with categories.
Form = Literal["given", "scaled", "embedded", "coordinates", "numbers", "terms"]
PLAIN_FORMS: tuple[Form, ...] = ("embedded", "given", "scaled")
_LEAST_SHARE = 1e-300


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted k-means or mixture, which puts each row x in the component with the highest score.

    Let z be ``x - origin``, projected on any ``axes``. The score is ``weights @ z + offsets`` without
    ``factors``, and otherwise the Gaussian log density ``offsets - |(z - weights) @ factors|² / 2``.
    """

    form: Form
    origin: Array
    weights: Array  # a row for each component
    offsets: Array
    factors: Array | None = None  # each component's Cholesky factor of the precision, or its diagonal
    axes: Array | None = None  # a row for each principal axis
    coding: Coding | None = None

    @classmethod
    def of(
        cls, model: Any, form: Form, projection: Any = None, coding: Coding | None = None
    ) -> "Predictor | None":
        """Return a fitted model's predictor, or None if it lacks ``predict`` or centres or components."""
        is_mixture = hasattr(model, "precisions_cholesky_")
        centres = getattr(model, "means_" if is_mixture else "cluster_centers_", None)
        if not hasattr(model, "predict") or not isinstance(centres, np.ndarray) or not centres.size:
            return None
        centres = centres.astype(np.float64)
        if projection is not None:
            origin, axes = (np.array(each, np.float64) for each in (projection.mean_, projection.components_))
        else:  # Squares of values far from the origin would lose precision.
            origin, axes = centres.mean(axis=0), None
            centres = centres - origin
        if not is_mixture:
            return cls(form, origin, centres, -(centres**2).sum(axis=1) / 2, None, axes, coding)
        return cls(form, origin, centres, _peaks_of(model), _factors_of(model), axes, coding)

    @classmethod
    def of_classes(cls, classes: Classes) -> "Predictor":
        origin = np.zeros(classes.slopes.shape[1])
        return cls("terms", origin, classes.slopes, classes.offsets, coding=classes.terms.coding)

    def of_components(self, kept: Array) -> "Predictor":
        """Return a predictor with only the components ``kept``, in that order."""
        factors = None if self.factors is None else self.factors[kept]
        return replace(self, weights=self.weights[kept], offsets=self.offsets[kept], factors=factors)

    def predict(self, space: SavedSpace, rows: Matrix) -> Array:
        """Return the component of each row, given in the user's units, or -1 if a needed value is missing."""
        points = self._points(space, rows)
        is_linear = self.factors is None and self.axes is None
        with blas.one_thread():
            if is_sparse(points) and is_linear:
                return (points @ self.weights.T + (self.offsets - self.weights @ self.origin)).argmax(axis=1)
            if is_sparse(points) and self.axes is not None:
                points = points @ self.axes.T - self.axes @ self.origin
            else:
                points = as_dense(points) - self.origin
                points = points if self.axes is None else points @ self.axes.T
            if self.factors is None:
                scores = points @ self.weights.T
            else:
                times = np.matmul if self.factors.ndim > 2 else np.multiply
                whitened = map(lambda mean, factor: times(points - mean, factor), self.weights, self.factors)
                scores = -np.column_stack([np.einsum("ij,ij->i", each, each) for each in whitened]) / 2
        return np.where(np.isnan(points).any(axis=1), -1, (scores + self.offsets).argmax(axis=1))

    def _points(self, space: SavedSpace, rows: Matrix) -> Matrix:
        if self.form == "given":
            return rows
        rows = space.measured(rows)
        if self.coding is None:
            is_scaled = self.form == "scaled" and not space.is_sparse
            return space.embed.scaled(rows) if is_scaled else space.embed(rows)
        n_levels = [np.inf if each.kind == "number" else len(each.levels) for each in space.schema]
        rows = np.where(rows >= n_levels, np.nan, rows)  # A level that the model never saw is missing.
        if self.form == "numbers":
            numbers = [each for each in self.coding.columns if not each.is_discrete]
            return np.column_stack([each.scores(rows) + 0 * rows[:, each.place] for each in numbers])
        return Terms(self.coding).of(rows) if self.form == "terms" else self.coding.coordinates(rows)


def _factors_of(mixture: Any) -> Array:
    factors, (count, width) = np.array(mixture.precisions_cholesky_, np.float64), mixture.means_.shape
    if mixture.covariance_type == "tied":
        return np.broadcast_to(factors, (count, width, width))
    is_spherical = mixture.covariance_type == "spherical"
    return np.broadcast_to(factors[:, None], (count, width)) if is_spherical else factors


def _peaks_of(mixture: Any) -> Array:
    """Return each component's log weight plus log density at its mean, for Bayesian mixtures too."""
    with capturing_warnings():  # The mixture warns if it was fitted to named columns.
        shares = mixture.predict_proba(mixture.means_).diagonal()
        whole = mixture.score_samples(mixture.means_)
    return np.log(np.maximum(shares.astype(np.float64), _LEAST_SHARE)) + whole


Chain = tuple[Predictor, ...]


def predictions(chain: Chain, space: SavedSpace, rows: Matrix) -> Array:
    """Return each row's component. Each predictor labels the rows that those before it could not."""
    found = chain[0].predict(space, rows)
    for predictor in chain[1:]:
        if len(left := np.flatnonzero(found < 0)):
            found[left] = predictor.predict(space, rows[left])
    return found
