"""Run the transformers of the user's pipelines, and choose one space in which to score them all."""

import contextlib
import itertools
from dataclasses import dataclass, replace

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import listed
from ..data.columns.reading import MOST_NAMED
from ..geometry.distances.table import kind_of, name_of_metric
from ..geometry.space import Space
from ..metrics.inputs import scorable_space
from ..models.fitted import OwnLabels, is_fitted, own_labels
from ..models.metric import MetricSpec, metric_spec_of
from ..models.model import UserModel, seeded
from ..models.stages import Stage, Stages
from .candidates import Candidate, for_model
from .pipeline_inputs import PipelineInputs
from .study import Study


@dataclass(frozen=True)
class _Run:
    path: list[Stage]  # the output of each transformer
    metric_spec: MetricSpec
    space: Space
    own: OwnLabels | None = None


class Pipelines:
    """The transformed rows of each pipeline, or the error that its transformers raised."""

    def __init__(self, inputs: PipelineInputs, models: dict[str, UserModel]) -> None:
        self.inputs, self.dataset, self.options, self.models = inputs, inputs.dataset, inputs.options, models
        self.n_rows, self.n_measurements = inputs.values.shape
        self._stages, self._spaces = Stages(), dict[tuple[Stage, str], Space]()
        self.runs, self.failures = dict[str, _Run](), dict[str, InputError]()
        for name, model in models.items():
            try:
                self.runs[name] = self._as_fitted(model) or self._newly_fitted(model)
            except InputError as error:
                self.failures[name] = error

    def candidate(self, study: Study, name: str) -> Candidate:
        """Return the candidate that runs a pipeline's last step on the output of its transformers."""
        model = self.models[name]
        if name in self.failures:
            return replace(for_model(study, name, model, study.space, None), failure=self.failures[name])
        run = self.runs[name]
        candidate = for_model(study, name, model, run.space, run.own)
        return replace(candidate, warnings=run.path[-1].warnings)

    def study(self, of_input: MetricSpec | None, warnings: list[Note]) -> Study:
        """Return the study in which to score all the pipelines.

        Its space is the last transformer output that they all share, or else the input data, or else the
        first pipeline's output. ``of_input`` is the data's metric, given if a candidate must be scored on it.
        """
        runs = list(self.runs.values())
        for stage in reversed(runs[0].path) if runs and of_input is None else ():
            if all(stage in run.path for run in runs):
                with contextlib.suppress(InputError):  # a stage may still hold text
                    return self._study_in(stage, self._space_of(stage, self._metric_at(stage)), warnings)
        try:
            if not self.n_measurements:
                raise InputError("The data has no columns of numbers.")
            study = Study.of_input(self.dataset, of_input or self._metric_at(None), self.options, warnings)
        except InputError:
            if of_input is not None:
                raise
            if not runs:
                raise next(iter(self.failures.values())) from None
            return self._study_in(runs[0].path[-1], runs[0].space, warnings)
        note = self._shared_note(study.space, "the data's own columns, before any pipeline")
        return replace(study, decisions=[*study.decisions, note]) if runs else study

    def _metric_at(self, stage: Stage | None) -> MetricSpec:
        """Return the metric for a step's output: the clusterers' if they agree, unless the user chose one."""
        chosen, runs = self.options.metric_spec, list(self.runs.values())
        if len({str(run.metric_spec) for run in runs}) != 1:
            return chosen
        own = runs[0].metric_spec
        # Radians and precomputed distances mean something only where the last step reads them.
        suits = runs[0].space.kind.may_be_scaled or all(run.path[-1] is stage for run in runs)
        return own if suits and (chosen.is_euclidean or chosen.metric == own.metric) else chosen

    def _study_in(self, stage: Stage, space: Space, warnings: list[Note]) -> Study:
        dataset, what = self.dataset, f"the output of the pipeline's {listed(stage.steps)}"
        if all(run.space is space for run in self.runs.values()):
            message = f"Scored on {what}, where it clusters. To score in another space, pass its labels."
            note = Note("pipeline_space", message + self._ignored_options())
        else:
            note = self._shared_note(space, what)
        named = stage.columns is not None and len(stage.columns) == space.n_columns
        names = list(map(str, stage.columns or () if named else range(space.n_columns)))
        columns = names if space.matrix is None and space.n_columns <= MOST_NAMED else None
        decisions = [*(() if stage.from_table else dataset.column_decisions), *dataset.row_decisions, note]
        return Study(dataset, space, columns, stage.scale, stage.steps, self.options, decisions, warnings)

    def _shared_note(self, space: Space, what: str) -> Note:
        others = sum(run.space is not space for run in self.runs.values())
        every = "The pipeline" if others == 1 else "Each pipeline"
        who = every if others == len(self.runs) else f"{others:,} of the {len(self.runs):,} pipelines"
        return Note(
            "shared_space",
            f"Everything is scored in one space: {what}, by {name_of_metric(space.metric)} distance. {who} "
            "clustered in another space, or by another distance. To choose the space yourself, pass labels "
            f"with the rows to score them on.{self._ignored_options()}",
        )

    def _ignored_options(self) -> str:
        options = self.options
        given = options.scale != "none", options.columns is not None, options.ignored_columns
        names = list(itertools.compress(("scale=", "columns=", "ignore="), given))
        if not names or not any(run.own for run in self.runs.values()):
            return ""
        return f" A fitted pipeline reads the data as it did in its fit, regardless of {listed(names)}."

    def _as_fitted(self, model: UserModel) -> _Run | None:
        """Return the run of a pipeline that was already fitted to these rows, and otherwise None."""
        if not is_fitted(model.last):
            return None
        for start in self.inputs.for_fitted(model):
            with contextlib.suppress(Exception):  # a step may raise anything on an input that is not its own
                run = self._run(model, self._stages.run(start, model.transformers, fit=False))
                own = own_labels(model.last, [run.path[-1].rows])
                if own is None and len(self.dataset.skipped):
                    whole = Stages().run(self.inputs.with_skipped_rows(model), model.transformers, fit=False)
                    own = own_labels(model.last, [whole[-1].rows])
                if own is not None:
                    return replace(run, own=own.of_rows(self.dataset.used))
        return None

    def _newly_fitted(self, model: UserModel) -> _Run:
        transformers, errors = [seeded(each, self.options.seed) for each in model.transformers], []
        for start in self.inputs.for_new_fit(model, scaled=self.options.scale != "none"):
            try:
                return self._run(model, self._stages.run(start, transformers, fit=True))
            except InputError as error:
                errors.append(error)
        if self.options.scale == "none":
            raise errors[0]
        raise InputError(f"{errors[0]} With scale= it gets only numeric columns. Scale inside it instead.")

    def _run(self, model: UserModel, path: list[Stage]) -> _Run:
        own = metric_spec_of(model.last)
        metric_spec = self.options.metric_spec
        if own is not None and not own.is_euclidean:
            metric_spec = own
        elif kind_of(*metric_spec).is_mixed:  # the transformers have turned the categories into numbers
            metric_spec = MetricSpec("euclidean", {})
        return _Run(path, metric_spec, self._space_of(path[-1], metric_spec))

    def _space_of(self, stage: Stage, metric_spec: MetricSpec) -> Space:
        key, step = (stage, str(metric_spec)), f"pipeline's {stage.steps[-1]}"
        if key not in self._spaces:
            try:
                space = scorable_space(stage.rows, *metric_spec)
            except InputError as error:
                raise InputError(f"The output of the {step} cannot be measured. {error}") from None
            if space.n_rows != self.n_rows:
                raise InputError(f"The {step} changes the number of rows. Run it first, and pass its output.")
            self._spaces[key] = replace(space, weights=self.dataset.weights)
        return self._spaces[key]
