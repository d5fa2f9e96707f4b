"""What stands beside the measurements: texts, side tables, batches and the user's map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.types import Array
from ..columns.categories import MOST_CATEGORIES, WORDS_IN_PROSE, is_prose
from ..columns.cells import kind_of_cells, to_values
from ..columns.kinds import is_id_name, is_key_name, kind_of_numbers, written_by_out
from ..columns.names import are_anonymous
from ..containers.anndata import Annotated
from ..containers.arrays import has_fractions
from ..labels.codes import Labels
from .features import Features, features_of
from .side_inputs import BARE_TEXTS, DESCRIBE, OwnMap, column_names, side_of

_WORDS_IF_GIVEN = 1.5  # in a cell, on average; names have fewer
_MOST_SORTED = 200  # columns of numbers; a wider table holds genes, and no ids or years worth the search


@dataclass(frozen=True, eq=False)
class Beside:
    """Features have a row for each row of the input. The rest have one for each row that is used."""

    text: pd.DataFrame | None = None  # categories, names and free text
    prose: list[int] = field(default_factory=list)  # where the free text is among those columns
    features: list[Features] = field(default_factory=list)
    is_given: bool = False  # whether the user said what to describe by
    ids: pd.Series | None = None  # what a reader would look a row up by, if not the index
    batch: Labels | None = None
    batch_name: str = "batch"
    map: OwnMap | None = None

    @property
    def prose_names(self) -> list[str]:
        return [] if self.text is None else list(map(str, self.text.columns[self.prose]))

    def texts(self, rows: Array, most: int) -> list[str]:
        """The free text of some rows, each cut to ``most`` letters."""
        assert self.text is not None
        columns = (self.text.iloc[rows, place].to_numpy(object, na_value="") for place in self.prose)
        return [
            " — ".join(filter(None, (str(cell)[:most].strip() for cell in cells)))[:most]
            for cells in zip(*columns, strict=True)
        ]

    def without(self, skipped: Array, n_rows: int) -> "Beside":
        return self.of_rows(np.delete(np.arange(n_rows), skipped)) if len(skipped) else self

    def of_rows(self, rows: Array, input_rows: Array | None = None) -> "Beside":
        """Both are in rising order. The features stay whole unless the second is given."""
        batch, own = self.batch, self.map
        return replace(
            self,
            text=None if self.text is None else self.text.iloc[rows],
            features=self.features
            if input_rows is None
            else [each.of_rows(input_rows) for each in self.features],
            ids=None if self.ids is None else self.ids.iloc[rows],
            batch=batch and replace(batch, codes=np.asarray(batch.codes)[rows]),
            map=own and own._replace(points=own.points[rows]),
        )


def describers(
    spec: Any,
    table: pd.DataFrame | None,
    spare: pd.DataFrame | None,
    cells: Annotated | None,
    n_rows: int,
    ignored: Callable[[Sequence[Any]], list[Any]],
) -> Beside:
    """What the user gave comes first, then an AnnData's genes and the columns that are not measured.

    ``ignored`` picks, among any names of columns, those that must appear nowhere.
    """

    def shown(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.loc[:, ~frame.columns.isin(hidden)] if (hidden := ignored(frame.columns)) else frame

    texts, prose, features = list[pd.DataFrame](), list[int](), list[Features]()
    if spec is not None:
        side, features = side_of(spec, table, n_rows)
        side = side if column_names(spec, n_rows) else shown(side)  # a column that is named is wanted
        text, amounts = _sorted_out(side, given=True)
        texts, prose, features = [text], _prose_in(text, side.shape[1]), features + amounts
        if not text.shape[1] and not features:
            raise InputError(
                f"Nothing in {DESCRIBE} can describe a cluster: it holds only ids, dates, gaps or the "
                "numbered columns of an embedding. Pass texts, categories or named amounts."
            )
    if cells is not None and cells.expression is not None and not any(each.are_many for each in features):
        features.append(cells.expression)
    if spare is not None:
        text, amounts = _sorted_out(
            shown(spare if spec is None else spare.loc[:, ~spare.columns.isin(side.columns)]), False
        )
        prose = prose or [sum(each.shape[1] for each in texts) + at for at in _prose_in(text, 0)]
        texts, features = [*texts, text], features + amounts
    joined = pd.concat([each.reset_index(drop=True) for each in texts], axis=1) if texts else None
    holders = [each for each in (table, None if spec is None else side) if each is not None]
    found = (_ids_in(holder, ignored(holder.columns[:_MOST_SORTED])) for holder in holders)
    ids = None if cells else next((each for each in found if each is not None), None)
    features = [each.without(ignored(each.names)) for each in features]
    return Beside(joined, prose, features, spec is not None or cells is not None, ids)


def _ids_in(table: pd.DataFrame, ignored: list[Any]) -> pd.Series | None:
    """A column that names the rows, where the index only counts them."""
    if not isinstance(table.index, pd.RangeIndex):
        return None
    named = (
        table.iloc[:, at]
        for at, name in enumerate(table.columns[:_MOST_SORTED])
        if (is_id_name(name) or is_key_name(name)) and name not in ignored
    )
    plain = (ids for ids in named if ids.dtype.kind in "iu" or pd.api.types.is_string_dtype(ids))
    return next((ids for ids in plain if not str(ids.name).startswith("Unnamed") and ids.is_unique), None)


def _sorted_out(table: pd.DataFrame, given: bool) -> tuple[pd.DataFrame, list[Features]]:
    """A table's columns of text, and its amounts. Ids, dates and anonymous columns describe nothing."""
    earlier = written_by_out(list(table.columns))
    table = (
        table.iloc[:, [at for at in range(table.shape[1]) if at not in earlier]]
        if earlier and not given
        else table
    )
    table = _with_amounts_read(table) if given else table
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], bool)
    is_text, amounts = np.zeros(table.shape[1], bool), np.flatnonzero(is_number)
    for place in np.flatnonzero(~is_number).tolist():
        is_text[place] = kind_of_cells(table.iloc[:, place]) in ("text", "flags", *["code", "number"] * given)
    amounts = amounts[~are_anonymous(list(map(str, table.columns[amounts])), given=True)]
    if len(amounts) <= _MOST_SORTED:
        kinds = [kind_of_numbers(table.columns[at], to_values(table.iloc[:, at])) for at in amounts.tolist()]
        amounts = amounts[np.isin(kinds, ("number", *["date"] * given))]
    return table.loc[:, is_text], features_of(table.iloc[:, amounts]) if len(amounts) else []


def _with_amounts_read(table: pd.DataFrame) -> pd.DataFrame:
    """A stray word among amounts is a gap. A few whole numbers in text are categories."""
    table = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU" and kind_of_cells(column := table.iloc[:, place]) == "number":
            values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            if has_fractions(values) or column.nunique() > MOST_CATEGORIES * len(column):
                table.isetitem(place, values)
    return table


def _prose_in(text: pd.DataFrame, n_given: int) -> list[int]:
    """Where the free text is. The fewer columns were given to describe, the less it takes."""
    fewest = 1 if n_given == 1 else _WORDS_IF_GIVEN if n_given else WORDS_IN_PROSE
    return [
        place
        for place, (name, column) in enumerate(text.items())
        if is_prose(column, fewest) or (n_given and name == BARE_TEXTS)
    ]
