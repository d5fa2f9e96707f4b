"""The first step of every call: read the data, choose the space to score in, and build the candidates."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array, Matrix
from .._base.words import list_names
from ..cluster.borrowed import rows_for
from ..cluster.clusterer import Clusterer
from ..data.columns.logs import LOG
from ..data.columns.reading import Reading, names_a_column
from ..data.containers.anndata import annotated
from ..data.containers.sources import ArraySource
from ..data.dataset import Dataset, load
from ..data.metadata.groups import part_of
from ..data.metadata.side_inputs import without_ids
from ..geometry.distances.table import METRICS, kind_of
from ..geometry.space import Space
from ..metrics.registry import INTERNAL, by_default
from ..models.fitted import OwnLabels, columns_seen, is_fitted, own_labels
from ..models.metric import agreed_metric_spec, metric_spec_of, takes_a_metric, warn_of_similarities
from ..models.model import UserModel, is_model, title_of
from ..neighbors.given import given_matrix, graph_among
from .candidates import Candidate, for_model
from .options import Options
from .study import Study

if TYPE_CHECKING:
    from .pipelines import Pipelines


def open_study(
    X: Any, specs: Mapping[str, Any], options: Options, warnings: list[Note]
) -> tuple[Study, list[Candidate]]:
    """Read the data, and return its study with one candidate for each of the named ``specs``."""
    return Opening(X, specs, options).study(warnings)


class Opening:
    """The data and the named specs of one call. A spec is labels, a column's name, a model or a clusterer."""

    def __init__(self, X: Any, specs: Mapping[str, Any], options: Options, by: Any = None) -> None:
        cells, recorded = annotated(X, options.use_rep), list[Note]()
        has_models = any(is_model(each) or isinstance(each, Clusterer) for each in specs.values())
        if cells and cells.metric and not has_models:  # a model's parameters are in its own metric's unit
            options, recorded = _with_recorded_metric(options, cells.metric)
        self._X, self._specs, self.options = X if cells is None else cells.rows, dict(specs), options
        ours = {name for name, spec in specs.items() if isinstance(spec, Clusterer)}
        others = {name: spec for name, spec in specs.items() if name not in ours}
        self._models = {name: _model(spec, options) for name, spec in others.items() if is_model(spec)}
        self._given = {name: spec for name, spec in others.items() if name not in self._models}
        self._piped = piped = {name: model for name, model in self._models.items() if model.transformers}
        bare = [model.last for model in self._models.values() if not model.transformers]
        self._metric_spec = metric_spec = agreed_metric_spec(options.metric_spec, bare)
        kind = kind_of(*metric_spec)
        # A model that takes Gower's distance saw every column, and left out the same ones that we do.
        fixing_columns = [each for each in bare if not (kind.is_mixed and takes_a_metric(each))]
        columns, self._notes = _columns(self._X, fixing_columns, options)
        self._notes += recorded
        if piped:
            if options.logged_columns:
                raise InputError(f"{LOG} does not apply to a pipeline. Make the logarithm one of its steps.")
            options.with_column_weights(metric_spec)  # this refuses column weights that nothing would use
        self._needs_input = not piped or bool(bare or ours or options.in_degrees or kind.is_mixed)
        describe, ids = without_ids(options.describe)
        self._reading = Reading(
            columns,
            options.ignored_columns,
            by_default(INTERNAL),
            kind.is_precomputed,
            needs_numbers=self._needs_input,
            skips_missing=self._needs_input or options.scale != "none",
            constants=kind.constants,
            mixed=kind.is_mixed,
            may_be_mixed=metric_spec.is_euclidean and not piped,
            weights=options.sample_weight,
            noise_labels=options.noise_labels,
            describe=describe,
            ids=ids,
            batch=options.batch,
            map=options.map,
            hints=options.hints,
            previous=options.previous,
            by=by,
            cells=cells,
        )
        self._datasets, self._input = dict[bool, Dataset](), X

    def dataset(self, must_skip_missing: bool = False) -> Dataset:
        """Return the whole input as a data set, which is read once for each treatment of missing values."""
        if must_skip_missing not in self._datasets:
            reading = replace(self._reading, skips_missing=self._reading.skips_missing or must_skip_missing)
            self._datasets[must_skip_missing] = load(self._X, self._given, self.options.truth, reading)
        return self._datasets[must_skip_missing]

    def study(
        self, warnings: list[Note], rows: Array | None = None, is_described: bool = True
    ) -> tuple[Study, list[Candidate]]:
        """Return the study and candidates for ``rows`` of the input alone, or for all rows.

        ``warnings`` is the list that the call's warnings go to. Unless ``is_described``, metadata is dropped.
        """
        spec, chosen, notes = self._metric_spec, self.options.metric_spec, list(self._notes)
        if self._piped:
            pipelines = self._run_pipelines(rows)
            study = pipelines.study(spec if self._needs_input else None, warnings)
        else:
            dataset = self._part(self.dataset(), rows, is_described)
            study = Study.of_input(dataset, spec, self.options, warnings)
        if (self._piped and study.space.metric != chosen.metric) or str(spec) != str(chosen):
            message = f"Scored with the clusterer's own metric, {study.space.metric!r}."
            notes.append(Note("metric_from_clusterer", message))
        study = replace(study, decisions=study.decisions + notes)
        if self.options.neighbors is not None:
            used = np.arange(len(study.dataset.index))[study.dataset.used]
            graph = graph_among(self._graph, used if rows is None else rows[used], study.space)
            study = replace(study, graph=graph)

        def candidate(name: str) -> Candidate:
            if name in self._given:
                return Candidate(name, study.space, labels=study.dataset.labels[name])
            if name in self._piped:
                return pipelines.candidate(study, name)
            if model := self._models.get(name):
                return for_model(study, name, model, study.space, _own_labels(model.last, study))
            return Candidate.of(name, self._specs[name], study.space, study.seed)

        return study, list(map(candidate, self._specs))

    @functools.cached_property
    def _graph(self) -> Matrix:
        return given_matrix(self.options.neighbors, self._input, len(self.dataset().index))

    def _part(self, dataset: Dataset, rows: Array | None, is_described: bool = True) -> Dataset:
        return dataset if rows is None else part_of(dataset, rows, self._reading.distances, is_described)

    def _run_pipelines(self, rows: Array | None) -> "Pipelines":
        """Run the pipelines. If one fails, try again without the rows that have missing values."""
        from sklearn.utils import _safe_indexing  # this is documented, despite its name

        from .pipeline_inputs import PipelineInputs
        from .pipelines import Pipelines

        options, reading = self.options, self._reading
        X = self._X if rows is None else _safe_indexing(self._X, rows)

        def attempt(must_skip_missing: bool) -> Pipelines:
            dataset = self.dataset(must_skip_missing)
            specs = (
                *self._given.values(),
                options.truth,
                options.sample_weight,
                options.hints,
                options.previous,
            )
            reserved = [spec for spec in specs if names_a_column(spec)]
            if dataset.frame is not None:
                reserved += [key.name for key in dataset.by if key.name in dataset.frame]
            if dataset.frame is not None and options.wanted_columns is None:
                # Texts that describe the rows may also be what the pipeline embeds.
                reserved += replace(reading, describe=None).never_measured(dataset.frame)
            return Pipelines(PipelineInputs(X, self._part(dataset, rows), options, reserved), self._piped)

        first = attempt(False)
        if first.failures and first.dataset.has_missing and not reading.skips_missing:
            with contextlib.suppress(InputError):  # every row may have a missing value
                return min(first, attempt(True), key=lambda pipelines: len(pipelines.failures))
        return first


def _with_recorded_metric(options: Options, metric: str) -> tuple[Options, list[Note]]:
    """Return the options with the metric of an AnnData's neighbour graph, unless the user chose a metric."""
    if options.has_metric or options.in_degrees or metric == options.metric:
        return options, []
    if metric not in METRICS or kind_of(metric).is_precomputed:
        raise InputError(
            f"The AnnData's neighbours were found by the metric {metric!r}, which cannot be scored. Choose "
            "one with metric= (--metric)."
        )
    message = f"Scored by {metric} distance, as the AnnData's neighbours were found."
    message += " metric= (--metric) sets another."
    return replace(options, metric=metric, rng=options.seed), [Note("metric_from_neighbors", message)]


def _model(spec: Any, options: Options) -> UserModel:
    model = UserModel.of(spec)
    if not hasattr(model.last, "fit_predict"):
        raise InputError(
            f"{title_of(model.last)} is not a clusterer: it has no fit_predict. Pass one "
            "that has, such as KMeans(), or pass labels."
        )
    warn_of_similarities(model.last)
    # Precomputed distances and coordinates describe the input, so a pipeline is scored there, as one
    # clusterer, unless its last step uses the same metric.
    kind, own = kind_of(*options.metric_spec), metric_spec_of(model.last)
    passes_them_on = own is not None and own.metric == options.metric_spec.metric
    return model.in_one_piece() if not (kind.may_be_scaled or kind.is_mixed or passes_them_on) else model


def _columns(X: Any, estimators: list[Any], options: Options) -> tuple[list[Any] | None, list[Note]]:
    """Return the columns to measure, with any note. The default is those the models were fitted to."""
    if options.wanted_columns is not None or options.ignored_columns or not any(map(is_fitted, estimators)):
        return options.wanted_columns, []
    present = set(map(str, getattr(X, "columns", ())))
    names, *others = (columns_seen(estimator, present) for estimator in estimators)
    if not names or any(other != names for other in others):
        return None, []
    message = f"Measured the columns that the model was fitted to: {list_names(names)}."
    message += " Choose others with columns=."
    return names, [Note("columns_from_model", message)] if len(names) < len(present) else []


def _own_labels(estimator: Any, study: Study) -> OwnLabels | None:
    if not is_fitted(estimator) or not study.space.in_memory:
        return None
    own = own_labels(estimator, _forms_of(study.dataset, study.space, estimator))
    return own and own.of_rows(study.dataset.used)


def _forms_of(dataset: Dataset, space: Space, estimator: Any) -> Iterator[Matrix]:
    """Yield each form of the rows that the user may have fitted the model to."""
    for source in dict.fromkeys((dataset.source, dataset.unskipped)):
        if isinstance(source, ArraySource):
            yield source.array
    if dataset.frame is not None:
        names = columns_seen(estimator, dataset.frame.columns)
        seen = dataset.frame[names] if names else dataset.frame
        numbers = seen.select_dtypes(["number", "bool"]).to_numpy(float, na_value=float("nan"))
        yield from (numbers, numbers[dataset.used])
    if space.matrix is None and not space.kind.is_mixed:
        yield rows_for(estimator, space)
