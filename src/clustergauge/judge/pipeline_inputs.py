"""The possible inputs of a pipeline's first step: the user's table, or the numeric columns taken from it."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing  # documented, despite its name

from .._base.errors import InputError
from .._base.types import Matrix
from ..data.columns.lookup import positions_of
from ..data.dataset import Dataset
from ..geometry.space import Space, whole_array
from ..models.fitted import columns_seen
from ..models.model import UserModel
from ..models.stages import Stage, wants_the_table
from .options import Options


@dataclass(frozen=True, eq=False)
class PipelineInputs:
    """Builds each input that a pipeline might expect, without the rows that are skipped."""

    X: Any  # the data in the user's own container
    dataset: Dataset
    options: Options
    reserved: list[Any]  # the columns of labels, weights, groups and metadata, which a new fit omits

    @property
    def values(self) -> Matrix:
        return whole_array(self.dataset.source)

    def for_fitted(self, model: UserModel) -> Iterator[Stage]:
        """Yield the inputs that an already fitted pipeline may have seen in its fit. None is scaled."""
        if seen := self._columns_seen(model, ()):
            yield self._table_of(seen)
        yield from self.for_new_fit(model, scaled=False)

    def with_skipped_rows(self, model: UserModel) -> Stage:
        """Return the input of a pipeline that was fitted to every row, including those that we skip."""
        seen = self._columns_seen(model, ())
        return Stage(_safe_indexing(self.X, seen, axis=1) if seen else self.X, None)

    def for_new_fit(self, model: UserModel, scaled: bool) -> Iterator[Stage]:
        """Yield the inputs to try for a new fit, starting with the one most likely to work."""
        frame, has_numbers = self.dataset.frame, bool(self.values.shape[1])
        wants_table = frame is not None and any(map(wants_the_table, model.transformers))
        if scaled:
            if wants_table:
                yield self._scaled_table
            yield self._scaled
            return
        if self.options.wanted_columns is None and (seen := self._columns_seen(model, self._excluded)):
            yield self._table_of(seen)
        if wants_table or not has_numbers:
            yield self._table
        if has_numbers:
            yield self._measured

    def _columns_seen(self, model: UserModel, excluded: Sequence[Any]) -> list[int]:
        """Return the positions of the columns that the pipeline was fitted to, or [] if any is absent."""
        if (frame := self.dataset.frame) is None:
            return []
        return positions_of(frame, columns_seen(model.transformers[0], frame.columns), excluded)

    @property
    def _excluded(self) -> list[Any]:
        return [*self.reserved, *self.options.ignored_columns]

    @functools.cached_property
    def _measured(self) -> Stage:
        return Stage(self.values, self.dataset.columns if self.dataset.has_names else None)

    @functools.cached_property
    def _scaled(self) -> Stage:
        if not self.values.shape[1]:
            raise InputError("There are no numeric columns for scale= to scale. Scale inside the pipeline.")
        rows = Space.of(self.values, scale=self.options.scale).distance.embed(self.values)
        return replace(self._measured, rows=rows, scale=self.options.scale)

    @functools.cached_property
    def _scaled_table(self) -> Stage:
        return replace(self._scaled, rows=pd.DataFrame(self._scaled.rows, columns=self.dataset.columns))

    @functools.cached_property
    def _table(self) -> Stage:
        frame, wanted = self.dataset.frame, self.options.wanted_columns
        return self._table_of(None if frame is None else positions_of(frame, wanted, self._excluded))

    def _table_of(self, columns: list[int] | None) -> Stage:
        """Return those columns in the user's own container, without the rows that are skipped."""
        table, frame = self.X, self.dataset.frame
        if frame is not None and columns is not None and columns != list(range(frame.shape[1])):
            table = _safe_indexing(table, columns, axis=1)
        if isinstance(self.dataset.used, np.ndarray):
            table = _safe_indexing(table, self.dataset.used)
        return Stage(table, None, from_table=True)
