"""A scikit-learn estimator as a clusterer, run in the space in which its labels will be scored."""

import functools
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.errors import InputError, as_input_error
from .._base.notes import Note
from .._base.types import Array, Matrix
from .._base.warning_capture import capturing_warnings
from ..compute import blas, blocks
from ..data.containers.distance_matrices import without_rounding_errors
from ..geometry.space import Sample, Space
from ..models.metric import metric_spec_of, takes_a_metric
from ..models.model import call_text, parameters_of, seeded, title_of
from ..sampling import evenly_spaced
from .brief import Brief
from .clusterer import BY_THE_MODEL, Clusterer, Fit
from .predictor import Chain, Form, Predictor

_CENTRES = ("init", "means_init", "seeds")  # These parameters may hold starting centres.
_CHECKED_ROWS, _PREDICTED_AT_ONCE = 512, 8192
_MOST_REFITTED = 2**26  # scikit-learn copies the rows in float64, and this many values take 512 MB.
MOST_PAIRED_ROWS = 12_000  # The full distance matrix of this many rows takes 1.2 GB.


@dataclass(frozen=True)
class Borrowed(Clusterer):
    """A scikit-learn estimator behind the ``Clusterer`` interface. Each fit uses a fresh clone of it."""

    estimator: Any
    shown_as: str | None = None  # a shorter call to show in tables
    axes: int | None = None  # the number of principal axes to run on, instead of the columns
    seed: int = 0  # the seed of the PCA
    centres: dict[str, Any] = field(default_factory=dict)  # starting centres, in the units of the space
    part: Array | None = None  # the indices of the rows, if it is fitted to a resample
    most_rows: float = 0  # A search's winner is fitted again to all the rows, if there are no more than this.

    @property
    def name(self) -> str:
        call = call_text(type(self.estimator).__name__, self.parameters)
        return call if self.axes is None else f"make_pipeline({self._axes_call}, {call})"

    @property
    def _axes_call(self) -> str:
        return f"PCA({self.axes}, random_state={self.seed})"

    @property
    def short_name(self) -> str:
        shown = {name: value for name, value in self.parameters.items() if name != "random_state"}
        call = self.shown_as or call_text(type(self.estimator).__name__, shown)
        return call if self.axes is None else f"{call} on {self.axes} axes"

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        return parameters_of(self.estimator)

    @property
    def main_parameter(self) -> str | None:
        return next((name for name in self.parameters if name.startswith(("n_c", "min_cluster"))), None)

    @property
    def takes_weights(self) -> bool:
        return "sample_weight" in inspect.signature(self.estimator.fit_predict).parameters

    def setting(self, name: str) -> Any:
        return getattr(self.estimator, name, None)

    def prepared(self, space: Space, seed: int) -> "Borrowed":
        estimator = seeded(self.estimator, seed)
        if not space.kind.has_centroids and takes_a_metric(estimator) and hasattr(estimator, "set_params"):
            estimator.set_params(metric=space.metric)  # No transform of the rows can imitate this metric.
        return replace(self, estimator=estimator, centres=_scaled_centres(estimator, space), seed=seed)

    def rows_in(self, space: Space) -> Matrix:
        """Return a copy of the rows that the estimator is fitted to."""
        return rows_for(self.estimator, space) if self.axes is None else self._on_axes(space)[1].copy()

    def _on_axes(self, space: Space) -> tuple[Any, Array]:
        """Return the fitted PCA and the projected rows, which all candidates share."""
        from sklearn.decomposition import PCA

        def project() -> tuple[Any, Array]:
            projection = PCA(self.axes, random_state=self.seed).set_output(transform="default")
            with capturing_warnings(), blas.one_thread():  # PCA warns of equal rows, as the result does too.
                return projection, projection.fit_transform(rows_for(self.estimator, space))

        return space.keep(self._axes_call, project)

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        from scipy import sparse
        from sklearn.base import clone

        rows, is_weighted = self.rows_in(space), space.weights is not None and self.takes_weights
        weights = {"sample_weight": space.weights} if is_weighted else {}
        with capturing_warnings() as warnings, blas.one_thread(), as_input_error():
            model = clone(self.estimator, safe=False)
            vars(model).update(self.centres)
            if space.kind.whitens == "columns" and "V" in (getattr(model, "metric_params", None) or ()):
                model.metric_params = {"V": np.ones(space.n_columns)}  # The rows are already standardised.
            if self.part is not None and len(getattr(getattr(model, "connectivity", None), "shape", ())) == 2:
                model.connectivity = sparse.csr_matrix(model.connectivity)[self.part][:, self.part]
            if is_paired := _needs_pairs(model, space):
                model.metric = "precomputed"
            labels = np.asarray(model.fit_predict(rows, **weights))
        vars(model).pop("affinity_matrix_", None)  # No prediction needs these n² values.
        return Fit(labels, model if hasattr(model, "predict") and not is_paired else None, warnings)

    def fit_part(self, space: Space, rows: Array) -> Fit:
        if self.axes is None:
            return replace(self, part=rows).fit(space.subset(rows))
        part = Space.euclidean(self._on_axes(space)[1][rows])
        return replace(self, axes=None).fit(replace(part, weights=space.weights_of(rows)))

    def scaled_up(self, brief: Brief) -> Iterator[Clusterer]:
        space = brief.space
        if space.n_rows <= self.most_rows and space.n_rows * space.distance.pair_work <= _MOST_REFITTED:
            yield self

    def predictors(self, fit: Fit, space: Space) -> Chain:
        projection, gower = None if self.axes is None else self._on_axes(space)[0], space.gower
        own = metric_spec_of(self.estimator)
        form: Form = "coordinates" if gower else "embedded" if own is None or own.is_euclidean else "scaled"
        found = Predictor.of(fit.model, form, projection, gower.coding if gower else None)
        return () if found is None else (found,)

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        if fit.model is None:
            return super().label(fit, sample, space)
        projection = None if self.axes is None else self._on_axes(sample.space)[0]

        def predict(span: tuple[int, int]) -> Array:
            rows = rows_for(self.estimator, space.subset(np.arange(*span)))
            with blas.one_thread():
                return fit.model.predict(rows if projection is None else projection.transform(rows))

        parts = blocks.run(predict, blocks.spans(space.n_rows, _PREDICTED_AT_ONCE), "Labelling every row")
        return np.concatenate(list(parts)), BY_THE_MODEL

    def decisions(self, space: Space) -> list[Note]:
        notes, kind, own, title = [], space.kind, metric_spec_of(self.estimator), title_of(self.estimator)
        if not (own and own.metric == space.metric) and not (kind.has_centroids and kind.shape == "flat"):
            if kind.has_centroids:
                how = "on rows of unit length, where Euclidean distance ranks pairs in the same order"
            elif kind.is_mixed:
                how = "on standardised numbers and one-hot categories, with missing values at the mean"
            else:
                how = "with its own distance"
            message = f"{title} has no {space.metric} distance, so it ran {how}."
            notes.append(Note("clusterer_distance", message))
        if self.axes is not None:
            ran = f"{title} ran on the first {self.axes} principal axes"
            message = f"{ran}. To repeat it, apply {self._axes_call} first. The scores use every column."
            notes.append(Note("principal_axes", message))
        for name in self.centres:
            message = f"The starting centres ({name}) were in the data's units, so they were scaled too."
            notes.append(Note("starting_centres", message))
        return notes


def rows_for(estimator: Any, space: Space) -> Matrix:
    """Return a copy of the rows on which the estimator's own distance ranks pairs as the space's does."""
    space.require_memory()
    if _needs_pairs(estimator, space):
        if space.n_rows > MOST_PAIRED_ROWS:
            raise InputError(
                f"{title_of(estimator)} needs all of Gower's distances at once, which is done for up to "
                f"{MOST_PAIRED_ROWS:,} rows. Use search, clustergauge's DBSCAN or Leiden, or a sample."
            )
        return space.rdists()
    if space.kind.is_mixed:
        return np.array(space.coordinates().data)
    if space.matrix is None:
        rows = _mapped(estimator, space, space.data)
        return rows if space.is_sparse else np.array(rows)
    if getattr(estimator, "metric", None) != space.metric:
        raise InputError(f"{type(estimator).__name__} needs rows of measurements, not precomputed distances.")
    return without_rounding_errors(space.matrix[space.data[:, 0]][:, space.data[:, 0]])


def _needs_pairs(estimator: Any, space: Space) -> bool:
    """Return whether the estimator must be given a distance matrix, as scikit-learn lacks Gower's."""
    return space.kind.is_mixed and takes_a_metric(estimator)


def _mapped(estimator: Any, space: Space, raw: Matrix) -> Matrix:
    """Return raw rows embedded for the estimator. Dense rows are only scaled for a non-Euclidean one."""
    own, embed = metric_spec_of(estimator), space.distance.embed
    return embed(raw) if own is None or own.is_euclidean or space.is_sparse else embed.scaled(raw)


def _scaled_centres(estimator: Any, space: Space) -> dict[str, Array]:
    """Return, by parameter, the user's starting centres scaled like the rows, if that brings them nearer."""
    from sklearn.metrics import pairwise_distances

    scaled: dict[str, Array] = {}
    for name in _CENTRES:
        centres: Any = getattr(estimator, name, None)
        with as_input_error(f"{name} must be rows of finite numbers: "):
            if space.matrix is not None or space.kind.is_mixed or np.shape(centres)[1:] != (space.n_columns,):
                continue
            given = np.array(centres, np.float64)
            mapped = _mapped(estimator, space, given)
            rows = rows_for(estimator, space.subset(evenly_spaced(space.n_rows, _CHECKED_ROWS)))
            as_given, as_mapped = (
                pairwise_distances(rows, at).min(axis=1).mean() if at.shape[1] == rows.shape[1] else np.inf
                for at in (given, mapped)
            )
        if as_mapped < as_given and not np.array_equal(given, mapped):
            scaled[name] = mapped
    return scaled
