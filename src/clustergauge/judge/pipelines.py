"""The space that each of the user's pipelines clusters in, and the one space that judges them all."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing  # documented, despite its name

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import counted, listed
from ..data.columns import positions_of
from ..data.dataset import MOST_NAMED, Dataset
from ..geometry.distances.table import name_of_metric
from ..geometry.space import Space, whole_array
from ..metrics.inputs import scorable_space
from ..models.fitted import OwnLabels, is_fitted, own_labels
from ..models.metric import Measure, measure_of
from ..models.model import Model, seeded
from ..models.stages import Stage, Stages, wants_the_table
from .candidates import Candidate, for_model
from .options import Options
from .study import Study


@dataclass(frozen=True)
class _Run:
    path: list[Stage]  # after each transformer
    space: Space
    own: OwnLabels | None = None


class Pipelines:
    def __init__(
        self, X: Any, dataset: Dataset, options: Options, reserved: list[Any], models: dict[str, Model]
    ) -> None:
        """``reserved`` are the columns that hold labels."""
        self.X, self.dataset, self.options, self.reserved, self.models = X, dataset, options, reserved, models
        self.values = whole_array(dataset.source)
        self._stages, self._spaces = Stages(), dict[tuple[Stage, str], Space]()
        self.runs, self.failures = dict[str, _Run](), dict[str, InputError]()
        for name, model in models.items():
            try:
                self.runs[name] = self._as_fitted(model) or self._afresh(model)
            except InputError as error:
                self.failures[name] = error

    def candidate(self, study: Study, name: str) -> Candidate:
        if name in self.failures:
            return replace(
                for_model(study, name, self.models[name], study.space, None), failure=self.failures[name]
            )
        run = self.runs[name]
        candidate = for_model(study, name, self.models[name], run.space, run.own)
        return replace(candidate, warnings=run.path[-1].warnings)

    def study(self, measure: Measure, warnings: list[Note], needs_input: bool) -> Study:
        """In the last output that all share; failing that, in the data; failing that, in the first one's."""
        runs = list(self.runs.values())
        for stage in reversed(runs[0].path) if runs and not needs_input else ():
            if all(stage in run.path for run in runs):
                with contextlib.suppress(InputError):  # such as text that is yet to become numbers
                    return self._study_in(stage, self._space_of(stage, measure), warnings)
        try:
            if not self.values.shape[1]:
                raise InputError("The data has no columns of numbers.")
            study = Study.of_input(self.dataset, measure, self.options, warnings)
        except InputError:
            if needs_input:
                raise
            if not runs:
                raise next(iter(self.failures.values())) from None
            return self._study_in(runs[0].path[-1], runs[0].space, warnings)
        notes = [self._shared(study.space, "the data's own columns, before any pipeline")] if runs else []
        return replace(study, decisions=study.decisions + notes)

    def _study_in(self, stage: Stage, space: Space, warnings: list[Note]) -> Study:
        dataset, what = self.dataset, f"the output of the pipeline's {listed(stage.steps)}"
        if all(run.space is space for run in self.runs.values()):
            message = f"Scored on {what}, where it clusters. To score in another space, pass its labels."
            if stage.scale != self.options.scale:
                message += " It was fitted without scale=, so that is not applied."
            note = Note("pipeline_space", message)
        else:
            note = self._shared(space, what)
        named = stage.columns is not None and len(stage.columns) == space.n_columns
        columns = list(map(str, stage.columns or () if named else range(space.n_columns)))
        return Study(
            dataset,
            space,
            columns if space.matrix is None and space.n_columns <= MOST_NAMED else None,
            stage.scale,
            stage.steps,
            self.options,
            [*(() if stage.from_table else dataset.column_decisions), *dataset.row_decisions, note],
            warnings,
        )

    def _shared(self, space: Space, what: str) -> Note:
        others = sum(run.space is not space for run in self.runs.values())
        return Note(
            "shared_space",
            f"One space judges every candidate: {what}, by {name_of_metric(space.metric)} distance. "
            f"{counted(others, 'pipeline')} clustered in another. To judge by that, evaluate it alone, "
            "without metric=.",
        )

    def _as_fitted(self, model: Model) -> _Run | None:
        for start in self._starts(model, scaled=False) if is_fitted(model.last) else ():
            with contextlib.suppress(
                Exception
            ):  # its steps may raise anything on rows that are not their own
                run = self._run(model, self._stages.run(start, model.transformers, fit=False))
                rows = run.space.data if run.space.matrix is None else run.space.matrix
                if own := own_labels(model.last, [rows], run.space):
                    return replace(run, own=own)
        return None

    def _afresh(self, model: Model) -> _Run:
        transformers, errors = [seeded(each, self.options.seed) for each in model.transformers], []
        for start in self._starts(model, scaled=self.options.scale != "none"):
            try:
                return self._run(model, self._stages.run(start, transformers, fit=True))
            except InputError as error:
                errors.append(error)
        if self.options.scale != "none":
            raise InputError(
                f"{errors[0]} With scale= it gets only the measurements; scale inside it instead."
            )
        raise errors[0]

    def _run(self, model: Model, path: list[Stage]) -> _Run:
        own = measure_of(model.last)
        return _Run(
            path, self._space_of(path[-1], self.options.measure if own is None or own.is_euclidean else own)
        )

    def _space_of(self, stage: Stage, measure: Measure) -> Space:
        key = stage, str(measure)
        if key not in self._spaces:
            try:
                space = scorable_space(stage.rows, *measure)
            except InputError as error:
                raise InputError(
                    f"The output of the pipeline's {stage.steps[-1]} cannot be measured. {error}"
                ) from None
            if space.n_rows != self.values.shape[0]:
                raise InputError(
                    f"The pipeline's {stage.steps[-1]} changes the number of rows. Run it first, and pass "
                    "its output."
                )
            self._spaces[key] = space
        return self._spaces[key]

    def _starts(self, model: Model, scaled: bool) -> Iterator[Stage]:
        """What to give the pipeline, likeliest first."""
        frame, has_numbers = self.dataset.frame, bool(self.values.shape[1])
        wants_table = frame is not None and any(map(wants_the_table, model.transformers))
        if scaled:
            if wants_table:
                yield replace(
                    self._scaled, rows=pd.DataFrame(self._scaled.rows, columns=self.dataset.columns)
                )
            yield self._scaled
            return
        names = list(getattr(model.transformers[0], "feature_names_in_", ()))
        if frame is not None and names and set(names) <= set(frame.columns):
            yield self._table_of(positions_of(frame, names, ()))
        if wants_table or not has_numbers:
            yield self._table
        if has_numbers:
            yield self._measured

    @functools.cached_property
    def _measured(self) -> Stage:
        return Stage(self.values, self.dataset.columns if self.dataset.has_names else None)

    @functools.cached_property
    def _scaled(self) -> Stage:
        if not self.values.shape[1]:
            raise InputError("There are no columns of numbers for scale= to scale. Leave it to the pipeline.")
        rows = Space.of(self.values, scale=self.options.scale).distance.embed(self.values)
        return replace(self._measured, rows=rows, scale=self.options.scale)

    @functools.cached_property
    def _table(self) -> Stage:
        frame, options = self.dataset.frame, self.options
        if frame is None:
            return self._table_of(None)
        return self._table_of(
            positions_of(frame, options.wanted_columns, [*self.reserved, *options.ignored_columns])
        )

    def _table_of(self, columns: list[int] | None) -> Stage:
        """The user's own container, without the rows that are skipped."""
        table, frame = self.X, self.dataset.frame
        if frame is not None and columns is not None and columns != list(range(frame.shape[1])):
            table = _safe_indexing(table, columns, axis=1)
        if isinstance(self.dataset.used, np.ndarray):
            table = _safe_indexing(table, self.dataset.used)
        return Stage(table, None, from_table=True)
