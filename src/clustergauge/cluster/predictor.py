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

# The rows that it was fitted to. The first three are steps on the way into the space. The others are made by
# a ``Coding`` from a table with categories.
Form = Literal["given", "scaled", "embedded", "coordinates", "numbers", "terms"]
PLAIN_FORMS: tuple[Form, ...] = ("embedded", "given", "scaled")
_LEAST_SHARE = 1e-300


@dataclass(frozen=True, eq=False)
class Predictor:
    """A row x, after any projection, goes to the component with the highest score.

    Without ``factors`` that is ``weights @ (x - origin) + offsets``. With them it is a Gaussian's:
    ``offsets - |(x - origin - weights) @ factors|² / 2``.
    """

    form: Form
    origin: Array
    weights: Array  # a row for each component
    offsets: Array
    factors: Array | None = None  # for each component, a matrix or the diagonal of one
    axes: Array | None = None  # a row for each principal axis, on which x - origin is projected
    coding: Coding | None = None

    @classmethod
    def of(
        cls, model: Any, form: Form, projection: Any = None, coding: Coding | None = None
    ) -> "Predictor | None":
        """None unless it has centres or Gaussian components, and a ``predict``."""
        is_mixture = hasattr(model, "precisions_cholesky_")
        centres = getattr(model, "means_" if is_mixture else "cluster_centers_", None)
        if not hasattr(model, "predict") or not isinstance(centres, np.ndarray) or not centres.size:
            return None
        centres = centres.astype(np.float64)
        if projection is not None:
            origin, axes = (
                np.array(projection.mean_, np.float64),
                np.array(projection.components_, np.float64),
            )
        else:  # squares of values far from the origin would lose their digits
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
        factors = None if self.factors is None else self.factors[kept]
        return replace(self, weights=self.weights[kept], offsets=self.offsets[kept], factors=factors)

    def predict(self, space: SavedSpace, rows: Matrix) -> Array:
        """The component of each row in the user's units, or -1 where a number that it needs is missing."""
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
            scores = points @ self.weights.T if self.factors is None else -self._squares(points) / 2
        return np.where(np.isnan(points).any(axis=1), -1, (scores + self.offsets).argmax(axis=1))

    def _squares(self, points: Array) -> Array:
        assert self.factors is not None
        times = np.matmul if self.factors.ndim > 2 else np.multiply
        steps = (
            times(points - mean, factor) for mean, factor in zip(self.weights, self.factors, strict=True)
        )
        return np.column_stack([np.einsum("ij,ij->i", step, step) for step in steps])

    def _points(self, space: SavedSpace, rows: Matrix) -> Matrix:
        if self.form == "given":
            return rows
        rows = space.measured(rows)
        if self.coding is None:
            return (
                space.embed.scaled(rows)
                if self.form == "scaled" and not space.is_sparse
                else space.embed(rows)
            )
        n_levels = [np.inf if each.kind == "number" else len(each.levels) for each in space.schema]
        rows = np.where(rows >= n_levels, np.nan, rows)  # it knows nothing of a new level
        if self.form == "numbers":
            amounts = [each for each in self.coding.columns if not each.is_discrete]
            return np.column_stack([each.scores(rows) + 0 * rows[:, each.place] for each in amounts])
        return Terms(self.coding).of(rows) if self.form == "terms" else self.coding.coordinates(rows)


def _factors_of(mixture: Any) -> Array:
    factors, (count, width) = np.array(mixture.precisions_cholesky_, np.float64), mixture.means_.shape
    if mixture.covariance_type == "tied":
        return np.broadcast_to(factors, (count, width, width))
    return (
        np.broadcast_to(factors[:, None], (count, width))
        if mixture.covariance_type == "spherical"
        else factors
    )


def _peaks_of(mixture: Any) -> Array:
    """Each component's log density at its own mean, with its weight. A Bayesian one has further terms."""
    with capturing_warnings():  # it warns if it was fitted to named columns
        shares, whole = (
            mixture.predict_proba(mixture.means_).diagonal(),
            mixture.score_samples(mixture.means_),
        )
    return np.log(np.maximum(shares.astype(np.float64), _LEAST_SHARE)) + whole


Chain = tuple[Predictor, ...]


def predictions(chain: Chain, space: SavedSpace, rows: Matrix) -> Array:
    """Each predictor takes the rows that those before it could not."""
    found = chain[0].predict(space, rows)
    for predictor in chain[1:]:
        if len(left := np.flatnonzero(found < 0)):
            found[left] = predictor.predict(space, rows[left])
    return found
