"""A scikit-learn estimator as a clusterer, run in the space in which its labels will be scored."""

import functools
import inspect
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
from .clusterer import BY_THE_MODEL, Clusterer, Fit
from .predictor import Chain, Form, Predictor

_CENTRES = ("init", "means_init", "seeds")  # the parameters that may hold places among the rows
_CHECKED_ROWS, _PREDICTED_AT_ONCE = 512, 8192
MOST_PAIRED_ROWS = 12_000  # for a model that needs all their distances at once: 1.2 GB


@dataclass(frozen=True)
class Borrowed(Clusterer):
    estimator: Any
    main: str | None = None  # by default, what sets the number or size of clusters
    shown_as: str | None = None
    moved: dict[str, Any] = field(default_factory=dict)  # starting centres, in the units of the space
    axes: int | None = None  # it runs on so many principal axes, and not on the columns
    seed: int = 0  # of those axes
    places: Array | None = None  # where its rows are among all, if it is fitted to a part

    @property
    def name(self) -> str:
        call = call_text(type(self.estimator).__name__, self.parameters)
        return call if self.axes is None else f"make_pipeline({self._axes_call}, {call})"

    @property
    def _axes_call(self) -> str:
        return f"PCA({self.axes}, random_state={self.seed})"

    @property
    def short_name(self) -> str:
        telling = {name: value for name, value in self.parameters.items() if name != "random_state"}
        call = self.shown_as or call_text(type(self.estimator).__name__, telling)
        return call if self.axes is None else f"{call} on {self.axes} axes"

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        return parameters_of(self.estimator)

    @property
    def main_parameter(self) -> str | None:
        usual = (name for name in self.parameters if name.startswith(("n_c", "min_cluster")))
        return self.main or next(usual, None)

    @property
    def takes_weights(self) -> bool:
        return "sample_weight" in inspect.signature(self.estimator.fit_predict).parameters

    def setting(self, name: str) -> Any:
        return getattr(self.estimator, name, None)

    def prepared(self, space: Space, seed: int) -> "Borrowed":
        estimator = seeded(self.estimator, seed)
        if not space.kind.has_centroids and takes_a_metric(estimator) and hasattr(estimator, "set_params"):
            estimator.set_params(metric=space.metric)  # no map of the rows could give it this distance
        return replace(self, estimator=estimator, moved=_moved_centres(estimator, space), seed=seed)

    def rows_in(self, space: Space) -> Matrix:
        return rows_for(self.estimator, space) if self.axes is None else self._on_axes(space)[1].copy()

    def _on_axes(self, space: Space) -> tuple[Any, Array]:
        """The fitted projection and its rows, which all the candidates share."""
        from sklearn.decomposition import PCA

        def project() -> tuple[Any, Array]:
            projection = PCA(self.axes, random_state=self.seed).set_output(transform="default")
            with (
                capturing_warnings(),
                blas.one_thread(),
            ):  # it warns of rows that are all alike, as the result does
                return projection, projection.fit_transform(rows_for(self.estimator, space))

        return space.keep(self._axes_call, project)

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        from sklearn.base import clone

        rows = self.rows_in(space)
        with capturing_warnings() as heard, blas.one_thread(), as_input_error():
            model = clone(self.estimator, safe=False)
            vars(model).update(self.moved)
            if space.kind.whitens == "columns" and "V" in (getattr(model, "metric_params", None) or ()):
                model.metric_params = {"V": np.ones(space.n_columns)}  # the rows are divided by it already
            if self.places is not None and _has_connectivity(model):
                model.connectivity = _among(model.connectivity, self.places)
            if is_paired := _needs_pairs(model, space):
                model.metric = "precomputed"
            weights = (
                {"sample_weight": space.weights} if space.weights is not None and self.takes_weights else {}
            )
            labels = np.asarray(model.fit_predict(rows, **weights))
        vars(model).pop("affinity_matrix_", None)  # n² values that no prediction needs
        return Fit(labels, model if hasattr(model, "predict") and not is_paired else None, heard)

    def fit_part(self, space: Space, rows: Array) -> Fit:
        if self.axes is None:
            return replace(self, places=rows).fit(space.subset(rows))
        part = Space.euclidean(self._on_axes(space)[1][rows])
        return replace(self, axes=None).fit(replace(part, weights=space.weights_of(rows)))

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
        notes, kind, own = [], space.kind, metric_spec_of(self.estimator)
        if not (own and own.metric == space.metric) and not (kind.has_centroids and kind.shape == "flat"):
            how = (
                "on rows of unit length, where its distance rises with ours"
                if kind.has_centroids
                else "on standardised numbers and a flag for each category, with gaps at the mean"
                if kind.is_mixed
                else "by its own distance"
            )
            message = f"{title_of(self.estimator)} has no {space.metric} distance, so it ran {how}."
            notes.append(Note("clusterer_distance", message))
        if self.axes is not None:
            message = (
                f"{title_of(self.estimator)} ran on the first {self.axes} principal axes, so its parameters "
                f"repeat it after {self._axes_call}. The scores use every column."
            )
            notes.append(Note("principal_axes", message))
        for name in self.moved:
            message = (
                f"The starting centres ({name}) were in the data's units, so they were scaled as the rows "
                "were."
            )
            notes.append(Note("starting_centres", message))
        return notes


def _has_connectivity(estimator: Any) -> bool:
    """Whether it was given a matrix of the rows that may be merged. A callable makes its own."""
    return len(getattr(getattr(estimator, "connectivity", None), "shape", ())) == 2


def _among(connectivity: Matrix, rows: Array) -> Matrix:
    from scipy import sparse

    return sparse.csr_matrix(connectivity)[rows][:, rows]


def rows_for(estimator: Any, space: Space) -> Matrix:
    """The rows on which the estimator's own distance is the space's, or rises with it. Always a copy."""
    space.require_memory()
    if _needs_pairs(estimator, space):
        return _all_distances(estimator, space)
    if space.kind.is_mixed:
        return np.array(space.coordinates().data)
    if space.matrix is None:
        rows = _mapped(estimator, space, space.data)
        return rows if space.is_sparse else np.array(rows)
    if getattr(estimator, "metric", None) != space.metric:
        raise InputError(f"{type(estimator).__name__} needs rows of measurements, not precomputed distances.")
    return without_rounding_errors(space.matrix[space.data[:, 0]][:, space.data[:, 0]])


def _needs_pairs(estimator: Any, space: Space) -> bool:
    """scikit-learn has no Gower's distance, so a model that takes a metric is given the distances."""
    return space.kind.is_mixed and takes_a_metric(estimator)


def _all_distances(estimator: Any, space: Space) -> Array:
    if space.n_rows > MOST_PAIRED_ROWS:
        raise InputError(
            f"{title_of(estimator)} needs all of Gower's distances at once, which is done for up to "
            f"{MOST_PAIRED_ROWS:,} rows. Use search, clustergauge's DBSCAN or Leiden, or a sample."
        )
    return space.rdists()


def _mapped(estimator: Any, space: Space, raw: Matrix) -> Matrix:
    own, embed = metric_spec_of(estimator), space.distance.embed
    if own is None or own.is_euclidean or space.is_sparse:
        return embed(raw)
    return embed.scaled(raw)  # it applies the metric itself


def _moved_centres(estimator: Any, space: Space) -> dict[str, Array]:
    """Starting centres may be in the user's units or in the space's. Take whichever lies nearer the rows."""
    from sklearn.metrics import pairwise_distances

    moved: dict[str, Array] = {}
    for name in _CENTRES:
        centres: Any = getattr(estimator, name, None)
        with as_input_error(f"{name} must be rows of finite numbers: "):
            if space.matrix is not None or space.kind.is_mixed or np.shape(centres)[1:] != (space.n_columns,):
                continue
            given = np.array(centres, np.float64)
            mapped = _mapped(estimator, space, given)
            rows = rows_for(estimator, space.subset(evenly_spaced(space.n_rows, _CHECKED_ROWS)))
            as_given, as_mapped = (
                pairwise_distances(rows, places).min(axis=1).mean()
                if places.shape[1] == rows.shape[1]
                else np.inf
                for places in (given, mapped)
            )
        if as_mapped < as_given and not np.array_equal(given, mapped):
            moved[name] = mapped
    return moved
