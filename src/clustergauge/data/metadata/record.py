"""The metadata of the rows, which is never measured: texts, features, batches and the user's map."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.types import Array
from ..columns.categories import MOST_CATEGORIES, WORDS_IN_PROSE, is_prose
from ..columns.cells import kind_of_cells, to_values
from ..columns.kinds import is_id_name, is_key_name, kind_of_numbers, output_columns
from ..columns.names import are_anonymous
from ..containers.anndata import AnnDataParts
from ..containers.arrays import has_fractions
from ..labels.codes import Labels
from .features import Features, features_of
from .side_inputs import BARE_TEXTS, DESCRIBE, UserMap, column_names, described_by

_WORDS_IF_GIVEN = 1.5  # A column given to describe= is prose if its cells average this many words.
_MOST_EXAMINED = 200  # A table with more numeric columns holds genes, so it is not searched for ids or years.


@dataclass(frozen=True, eq=False)
class Metadata:
    """What describes the rows. ``features`` cover every input row; the rest cover only the used rows."""

    text: pd.DataFrame | None = None  # categories, names and free text
    prose: list[int] = field(default_factory=list)  # the indices of the free-text columns in ``text``
    features: list[Features] = field(default_factory=list)
    is_given: bool = False  # whether the user gave describe= or an AnnData
    ids: pd.Series | None = None  # a column of row ids, if the index is only row numbers
    batch: Labels | None = None
    batch_name: str = "batch"
    map: UserMap | None = None

    @property
    def prose_names(self) -> list[str]:
        return [] if self.text is None else list(map(str, self.text.columns[self.prose]))

    def texts(self, rows: Array, most: int) -> list[str]:
        """Return the free text of some rows, each cut to ``most`` characters."""
        assert self.text is not None
        columns = (self.text.iloc[rows, place].to_numpy(object, na_value="") for place in self.prose)
        return [
            " — ".join(filter(None, (str(cell)[:most].strip() for cell in cells)))[:most]
            for cells in zip(*columns, strict=True)
        ]

    def of_rows(self, rows: Array, input_rows: Array | None = None) -> "Metadata":
        """Return the metadata of some rows, given as sorted positions in the used rows and in the input."""
        batch, own, features = self.batch, self.map, self.features
        return replace(
            self,
            text=None if self.text is None else self.text.iloc[rows],
            features=features if input_rows is None else [each.of_rows(input_rows) for each in features],
            ids=None if self.ids is None else self.ids.iloc[rows],
            batch=batch and replace(batch, codes=np.asarray(batch.codes)[rows]),
            map=own and own._replace(points=own.points[rows]),
        )


def metadata_of(
    spec: Any,
    table: pd.DataFrame | None,
    unmeasured: pd.DataFrame | None,
    cells: AnnDataParts | None,
    n_rows: int,
    ignored: Callable[[Sequence[Any]], list[Any]],
    ids: pd.Series | None = None,
) -> Metadata:
    """Gather the metadata: first ``spec`` (describe=), then an AnnData's genes, then unmeasured columns.

    ``ignored(names)`` returns the column names that the user ignores, which are left out of the metadata.
    Unless ``ids`` are given, they are sought among the columns.
    """

    def shown(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.loc[:, ~frame.columns.isin(hidden)] if (hidden := ignored(frame.columns)) else frame

    texts, prose, features = list[pd.DataFrame](), list[int](), list[Features]()
    if spec is not None:
        side, features = described_by(spec, table, n_rows)
        side = side if column_names(spec, n_rows) else shown(side)  # Naming a column overrides ignore=.
        text, amounts = _text_and_amounts(side, given=True)
        texts, prose, features = [text], _prose_in(text, side.shape[1]), features + amounts
        if not text.shape[1] and not features:
            raise InputError(
                f"Nothing in {DESCRIBE} can describe a cluster: it holds only ids, dates, missing values "
                "or the numbered columns of an embedding. Pass texts, categories or named amounts."
            )
    if (
        cells is not None
        and cells.expression is not None
        and not any(each.are_gene_like for each in features)
    ):
        features.append(cells.expression)
    if unmeasured is not None:
        others = unmeasured if spec is None else unmeasured.loc[:, ~unmeasured.columns.isin(side.columns)]
        text, amounts = _text_and_amounts(shown(others), given=False)
        prose = prose or [sum(each.shape[1] for each in texts) + at for at in _prose_in(text, 0)]
        texts, features = [*texts, text], features + amounts
    joined = pd.concat([each.reset_index(drop=True) for each in texts], axis=1) if texts else None
    holders = [each for each in (table, None if spec is None else side) if each is not None]
    found = (ids_in(holder, ignored(holder.columns[:_MOST_EXAMINED])) for holder in holders)
    ids = None if cells else next((each for each in itertools.chain([ids], found) if each is not None), None)
    features = [each.without(ignored(each.names)) for each in features]
    return Metadata(joined, prose, features, spec is not None or cells is not None, ids)


def ids_in(table: pd.DataFrame, ignored: list[Any]) -> pd.Series | None:
    """Return a column of unique row ids, if there is one and the index is only row numbers."""
    # Sorting or filtering leaves the numbers in the index, but no longer as a range.
    is_unnamed = table.index.name is None and table.index.dtype.kind in "iu"
    if not (is_unnamed or isinstance(table.index, pd.RangeIndex)):
        return None
    named = (
        table.iloc[:, at]
        for at, name in enumerate(table.columns[:_MOST_EXAMINED])
        if (is_id_name(name) or is_key_name(name)) and name not in ignored
    )
    plain = (ids for ids in named if ids.dtype.kind in "iu" or pd.api.types.is_string_dtype(ids))
    return next((ids for ids in plain if not str(ids.name).startswith("Unnamed") and ids.is_unique), None)


def _text_and_amounts(table: pd.DataFrame, given: bool) -> tuple[pd.DataFrame, list[Features]]:
    """Split a table into text columns and amounts, dropping ids, dates and an embedding's axes."""
    if given:
        table = _with_amounts_read(table)
    elif earlier := output_columns(list(table.columns)):
        table = table.iloc[:, [at for at in range(table.shape[1]) if at not in earlier]]
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], bool)
    is_text, amounts = np.zeros(table.shape[1], bool), np.flatnonzero(is_number)
    for place in np.flatnonzero(~is_number).tolist():
        is_text[place] = kind_of_cells(table.iloc[:, place]) in ("text", "flags", *["code", "number"] * given)
    amounts = amounts[~are_anonymous(list(map(str, table.columns[amounts])), given=True)]
    if len(amounts) <= _MOST_EXAMINED:
        kinds = [kind_of_numbers(table.columns[at], to_values(table.iloc[:, at])) for at in amounts.tolist()]
        amounts = amounts[np.isin(kinds, ("number", *["date"] * given))]
    return table.loc[:, is_text], features_of(table.iloc[:, amounts]) if len(amounts) else []


def _with_amounts_read(table: pd.DataFrame) -> pd.DataFrame:
    """Convert columns of numeric text to floats, with words as NaN, unless they hold a few integer codes."""
    table = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU" and kind_of_cells(column := table.iloc[:, place]) == "number":
            values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            if has_fractions(values) or column.nunique() > MOST_CATEGORIES * len(column):
                table.isetitem(place, values)
    return table


def _prose_in(text: pd.DataFrame, n_given: int) -> list[int]:
    """Return the indices of the free-text columns. Columns given to describe= need fewer words to count."""
    fewest = 1 if n_given == 1 else _WORDS_IF_GIVEN if n_given else WORDS_IN_PROSE
    return [
        place
        for place, (name, column) in enumerate(text.items())
        if is_prose(column, fewest) or (n_given and name == BARE_TEXTS)
    ]
