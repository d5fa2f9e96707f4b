"""What every question does first: read the data, settle the one space, and make each spec a candidate."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Matrix
from .._base.words import list_names
from ..cluster.borrowed import rows_for
from ..cluster.clusterer import Clusterer
from ..data.annotated import annotated
from ..data.dataset import Dataset, load
from ..data.logs import LOG
from ..data.reading import Reading, names_a_column
from ..data.sources import ArraySource
from ..geometry.distances.table import kind_of
from ..geometry.space import Space
from ..metrics.registry import INTERNAL
from ..models.fitted import OwnLabels, columns_seen, is_fitted, own_labels
from ..models.metric import agreed_ruler, ruler_of, takes_a_metric, warn_of_similarities
from ..models.model import UserModel, is_model, title_of
from .candidates import Candidate, for_model
from .options import Options
from .study import Study

if TYPE_CHECKING:
    from .pipelines import Pipelines


def open_study(
    X: Any, specs: Mapping[str, Any], options: Options, warnings: list[Note]
) -> tuple[Study, list[Candidate]]:
    """Each spec is labels, a column's name, a model or a ``Clusterer``. ``warnings`` is being collected."""
    cells = annotated(X, options.use_rep)
    X = X if cells is None else cells.rows
    ours = {name: spec for name, spec in specs.items() if isinstance(spec, Clusterer)}
    models = {
        name: _model(spec, options) for name, spec in specs.items() if name not in ours and is_model(spec)
    }
    given = {name: spec for name, spec in specs.items() if name not in ours and name not in models}
    piped = {name: model for name, model in models.items() if model.transformers}
    bare = [model.last for model in models.values() if not model.transformers]
    ruler = agreed_ruler(options.ruler, bare)
    kind = kind_of(*ruler)
    # A model that takes Gower's distance saw every column, and left out the same ones that we do.
    columns, notes = _columns(
        X, [each for each in bare if not (kind.is_mixed and takes_a_metric(each))], options
    )
    reading = Reading(
        columns,
        options.ignored_columns,
        INTERNAL,
        kind.is_precomputed,
        all_flags=kind.counts_every_flag,
        mixed=kind.is_mixed,
        may_be_mixed=ruler.is_euclidean and not piped,
        weights=options.sample_weight,
        noise_labels=options.noise_labels,
        describe=options.describe,
        batch=options.batch,
        map=options.map,
        cells=cells,
    )

    if piped:
        if options.logged_columns:
            raise InputError(f"{LOG} does not reach into a pipeline. Make the logarithm one of its steps.")
        options.weighing(ruler)  # refuses column weights that nothing would use
        needs_input = bool(bare or ours or options.in_degrees or kind.is_mixed)
        pipelines = _run_pipelines(X, given, piped, reading, options, needs_input)
        study = pipelines.study(ruler if needs_input else None, warnings)
    else:
        dataset = load(X, given, options.truth, reading)
        study = Study.of_input(dataset, ruler, options, warnings)
    if (piped and study.space.metric != options.ruler.metric) or str(ruler) != str(options.ruler):
        message = f"Scored with the clusterer's own metric, {study.space.metric!r}."
        notes.append(Note("metric_from_clusterer", message))
    study = replace(study, decisions=study.decisions + notes)

    def candidate(name: str) -> Candidate:
        if name in given:
            return Candidate(name, study.space, labels=study.dataset.labels[name])
        if name in ours:
            return Candidate.of(name, ours[name], study.space, study.seed)
        if name in piped:
            return pipelines.candidate(study, name)
        return for_model(study, name, models[name], study.space, _own_labels(models[name].last, study))

    return study, [candidate(name) for name in specs]


def _model(spec: Any, options: Options) -> UserModel:
    model = UserModel.of(spec)
    if not hasattr(model.last, "fit_predict"):
        raise InputError(
            f"{title_of(model.last)} is not a clusterer: it has no fit_predict. Pass one "
            "that has, such as KMeans(), or pass labels."
        )
    warn_of_similarities(model.last)
    # Distances and coordinates belong to the data, so they judge unless the last step takes them too.
    kind, own = kind_of(*options.ruler), ruler_of(model.last)
    passes_them_on = own is not None and own.metric == options.ruler.metric
    return model.in_one_piece() if not (kind.may_be_scaled or kind.is_mixed or passes_them_on) else model


def _columns(X: Any, estimators: list[Any], options: Options) -> tuple[list[Any] | None, list[Note]]:
    """Models that were fitted to named columns clustered in those, so by default those are measured."""
    if options.wanted_columns is not None or options.ignored_columns or not any(map(is_fitted, estimators)):
        return options.wanted_columns, []
    present = set(map(str, getattr(X, "columns", ())))
    names, *others = (columns_seen(estimator, present) for estimator in estimators)
    if not names or any(other != names for other in others):
        return None, []
    message = (
        f"Measured the columns that the model was fitted to: {list_names(names)}. Choose others with "
        "columns=."
    )
    return names, [Note("columns_from_model", message)] if len(names) < len(present) else []


def _run_pipelines(
    X: Any,
    given: dict[str, Any],
    models: dict[str, UserModel],
    reading: Reading,
    options: Options,
    needs_input: bool,
) -> "Pipelines":
    """Rows with gaps are kept if the pipelines can fill them in."""
    from .pipeline_inputs import PipelineInputs
    from .pipelines import Pipelines

    def attempt(skips_gaps: bool) -> Pipelines:
        dataset = load(
            X, given, options.truth, replace(reading, needs_numbers=needs_input, skips_gaps=skips_gaps)
        )
        reserved = [
            spec for spec in (*given.values(), options.truth, options.sample_weight) if names_a_column(spec)
        ]
        if dataset.frame is not None and options.wanted_columns is None:
            # Texts that describe the rows may also be what the pipeline embeds.
            reserved += replace(reading, describe=None).never_measured(dataset.frame)
        return Pipelines(PipelineInputs(X, dataset, options, reserved), models)

    skips_gaps = needs_input or options.scale != "none"
    first = attempt(skips_gaps)
    if first.failures and first.dataset.has_gaps and not skips_gaps:
        with contextlib.suppress(InputError):  # every row has a gap
            return min(first, attempt(True), key=lambda pipelines: len(pipelines.failures))
    return first


def _own_labels(estimator: Any, study: Study) -> OwnLabels | None:
    if not is_fitted(estimator) or not study.space.in_memory:
        return None
    own = own_labels(estimator, _forms_of(study.dataset, study.space, estimator))
    return own and own.of_rows(study.dataset.used)


def _forms_of(dataset: Dataset, space: Space, estimator: Any) -> Iterator[Matrix]:
    """The rows as the user may have given them to the model."""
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
