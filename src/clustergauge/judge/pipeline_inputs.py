"""What to give a pipeline's first step: the user's own table, or the measurements that we chose from it."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing  # documented, despite its name

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..data.columns.lookup import positions_of
from ..data.dataset import Dataset
from ..geometry.space import Space, whole_array
from ..models.fitted import columns_seen
from ..models.model import UserModel
from ..models.stages import Stage, wants_the_table
from .options import Options


def rows_of(X: Any, rows: Array | None) -> Any:
    """In the user's own container."""
    return X if rows is None else _safe_indexing(X, rows)


@dataclass(frozen=True, eq=False)
class PipelineInputs:
    X: Any
    dataset: Dataset
    options: Options
    reserved: list[Any]  # the columns that hold labels

    @property
    def values(self) -> Matrix:
        return whole_array(self.dataset.source)

    def for_fitted(self, model: UserModel) -> Iterator[Stage]:
        """As it may have seen the rows in its fit, whatever the options say."""
        if seen := self._columns_seen(model, ()):
            yield self._table_of(seen)
        yield from self.for_new_fit(model, scaled=False)

    def with_skipped_rows(self, model: UserModel) -> Stage:
        seen = self._columns_seen(model, ())
        return Stage(_safe_indexing(self.X, seen, axis=1) if seen else self.X, None)

    def for_new_fit(self, model: UserModel, scaled: bool) -> Iterator[Stage]:
        """The likeliest first."""
        frame, has_numbers = self.dataset.frame, bool(self.values.shape[1])
        wants_table = frame is not None and any(map(wants_the_table, model.transformers))
        if scaled:
            if wants_table:
                yield self._scaled_table
            yield self._scaled
            return
        if self.options.wanted_columns is None and (seen := self._columns_seen(model, self._barred)):
            yield self._table_of(seen)
        if wants_table or not has_numbers:
            yield self._table
        if has_numbers:
            yield self._measured

    def _columns_seen(self, model: UserModel, barred: Sequence[Any]) -> list[int]:
        """Where the columns that it was fitted to stand in this table, if all are there."""
        frame = self.dataset.frame
        return (
            []
            if frame is None
            else positions_of(frame, columns_seen(model.transformers[0], frame.columns), barred)
        )

    @property
    def _barred(self) -> list[Any]:
        return [*self.reserved, *self.options.ignored_columns]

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
    def _scaled_table(self) -> Stage:
        return replace(self._scaled, rows=pd.DataFrame(self._scaled.rows, columns=self.dataset.columns))

    @functools.cached_property
    def _table(self) -> Stage:
        frame, options = self.dataset.frame, self.options
        if frame is None:
            return self._table_of(None)
        return self._table_of(positions_of(frame, options.wanted_columns, self._barred))

    def _table_of(self, columns: list[int] | None) -> Stage:
        """The user's own container, without the rows that are skipped."""
        table, frame = self.X, self.dataset.frame
        if frame is not None and columns is not None and columns != list(range(frame.shape[1])):
            table = _safe_indexing(table, columns, axis=1)
        if isinstance(self.dataset.used, np.ndarray):
            table = _safe_indexing(table, self.dataset.used)
        return Stage(table, None, from_table=True)
