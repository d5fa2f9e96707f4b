"""What stands beside the measurements: texts, side tables, batches and the user's map."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base.errors import InputError, OptionError, borrowing
from .._base.types import Array
from .._base.words import list_names
from .adapters import adapt
from .annotated import USUAL_MAP, Annotated, entry_of, expression_of, is_anndata
from .arrays import filled, is_masked, is_sparse, native
from .cells import kind_of_cells, to_values
from .column_kinds import kind_of_numbers
from .column_names import are_anonymous
from .columns import positions_of
from .features import Features, features_of
from .labels import Labels, as_vector

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han are written without spaces between words.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_TRIED_CELLS, _TRIED_LETTERS = 500, 200
_WORDS_IN_PROSE = 3  # on average; names and categories have fewer
_MOST_CATEGORIES = 0.05  # distinct values for each row; a column with fewer is a category, however wordy
_MOST_SORTED = 200  # columns of numbers; a wider table holds genes, and no ids or years worth the search
_DESCRIBE, _MAP = "describe= (--describe)", "map= (--map)"


class OwnMap(NamedTuple):
    points: Array  # NaN for a row that has no place
    titles: tuple[str, str]


@dataclass(frozen=True, eq=False)
class Beside:
    """Features have a row for each row of the input. The rest have one for each row that is used."""

    text: pd.DataFrame | None = None  # categories, names and free text
    prose: list[int] = field(default_factory=list)  # where the free text is among those columns
    features: list[Features] = field(default_factory=list)
    is_given: bool = False  # whether the user said what to describe by
    batch: Labels | None = None
    batch_name: str = "batch"
    map: OwnMap | None = None

    @property
    def prose_names(self) -> list[str]:
        return [] if self.text is None else list(map(str, self.text.columns[self.prose]))

    def texts(self, rows: Array, most: int) -> list[str]:
        """The free text of some rows, each cut to ``most`` letters."""
        assert self.text is not None
        columns = (self.text.iloc[rows, place].astype(object).fillna("") for place in self.prose)
        return [
            " — ".join(filter(None, (str(cell)[:most].strip() for cell in cells)))[:most]
            for cells in zip(*columns, strict=True)
        ]

    def without(self, skipped: Array) -> "Beside":
        if not len(skipped):
            return self
        text, batch, own = self.text, self.batch, self.map
        return replace(
            self,
            text=None if text is None else text.iloc[np.delete(np.arange(len(text)), skipped)],
            batch=batch and replace(batch, codes=np.delete(np.asarray(batch.codes), skipped)),
            map=own and own._replace(points=np.delete(own.points, skipped, axis=0)),
        )


def column_names(spec: Any, n_rows: int) -> list[Any]:
    """The columns that ``describe`` or ``map`` names, if it does not hold values."""
    if isinstance(spec, str):
        return [spec]
    are_names = isinstance(spec, list | tuple) and all(isinstance(name, str | int) for name in spec)
    return list(spec) if are_names and len(spec) != n_rows and len(spec) <= _MOST_SORTED else []


def describers(
    spec: Any, table: pd.DataFrame | None, spare: pd.DataFrame | None, cells: Annotated | None, n_rows: int
) -> Beside:
    """What the user gave comes first, then an AnnData's genes and the columns that are not measured."""
    texts, prose, features = list[pd.DataFrame](), list[int](), list[Features]()
    if spec is not None:
        side, features = _side_of(spec, table, n_rows)
        text, amounts = _sorted_out(side, given=True)
        texts, prose, features = [text], _prose_in(text, True, side.shape[1] == 1), features + amounts
        if not text.shape[1] and not features:
            raise InputError(
                f"Nothing in {_DESCRIBE} can describe a cluster: it holds only ids, dates, gaps or the "
                "numbered columns of an embedding. Pass texts, categories or named amounts."
            )
    if cells is not None and cells.expression is not None and not any(each.are_many for each in features):
        features.append(cells.expression)
    if spare is not None:
        text, amounts = _sorted_out(
            spare if spec is None else spare.loc[:, ~spare.columns.isin(side.columns)], False
        )
        prose = prose or [sum(each.shape[1] for each in texts) + at for at in _prose_in(text, given=False)]
        texts, features = [*texts, text], features + amounts
    joined = pd.concat([each.reset_index(drop=True) for each in texts], axis=1) if texts else None
    return Beside(joined, prose, features, is_given=spec is not None or cells is not None)


def _side_of(spec: Any, table: pd.DataFrame | None, n_rows: int) -> tuple[pd.DataFrame, list[Features]]:
    """What the user gave to describe the rows."""
    side, features = pd.DataFrame(index=range(n_rows)), []
    names = column_names(spec, n_rows)
    if names and table is not None and (len(names) == 1 or any(name in table.columns for name in names)):
        side = table.iloc[:, positions_of(table, names, ())]
    elif isinstance(spec, str):
        raise InputError(f"{_DESCRIBE} is {spec[:60]!r}, but the data has no named columns. Pass the texts.")
    elif is_anndata(spec):
        side, features = spec.obs, list(filter(None, [expression_of(spec, [])]))
    elif isinstance(spec, tuple) and len(spec) == 2 and len(getattr(spec[0], "shape", ())) == 2:
        if spec[0].shape[1] != len(spec[1]):
            raise InputError(
                f"The matrix in {_DESCRIBE} has {spec[0].shape[1]:,} columns and {len(spec[1]):,} names. "
                "Give one name for each."
            )
        if spec[0].dtype.kind not in "fiub":
            raise InputError(f"The matrix in {_DESCRIBE} must hold numbers. Pass texts as a DataFrame.")
        side, features = (
            pd.DataFrame(index=range(spec[0].shape[0])),
            [Features(list(map(str, spec[1])), spec[0])],
        )
    else:
        side = _as_table(spec)
    _check_rows(_DESCRIBE, len(side), n_rows)
    return side, features


def _as_table(spec: Any) -> pd.DataFrame:
    if isinstance(spec, Mapping):
        with borrowing(f"{_DESCRIBE} is a dict that makes no table: "):
            return pd.DataFrame(spec)
    shape = getattr(spec, "shape", None) or ((len(spec),) if isinstance(spec, Sequence) else None)
    if shape is None:
        raise OptionError(
            f"{_DESCRIBE} must be texts, a table or a column's name, not {type(spec).__name__}."
        )
    is_table = hasattr(spec, "columns") or getattr(getattr(spec, "dtype", None), "names", None)
    if not is_table and not is_sparse(spec) and shape[1:] in ((), (1,)):
        name = getattr(spec, "name", None) or "text"
        if isinstance(spec, list | tuple):  # NumPy would pad every text to the longest
            if any(isinstance(item, list | tuple | np.ndarray) for item in spec[:1]):
                raise InputError(
                    f"{_DESCRIBE} holds a list for each row. Join the words, or pass a DataFrame."
                )
            return pd.Series(spec, name=name).to_frame()
        return pd.Series(
            spec if isinstance(spec, pd.Series) else native(as_vector(spec, _DESCRIBE))
        ).to_frame(name)
    if isinstance(table := adapt(spec) if is_table or hasattr(spec, "dims") else None, pd.DataFrame):
        return table
    raise InputError(
        f"The columns of {_DESCRIBE} have no names, so they would describe nothing. Pass a DataFrame, or the "
        "pair (matrix, names)."
    )


def _check_rows(option: str, count: int, n_rows: int) -> None:
    if count != n_rows:
        raise InputError(
            f"{option} has {count:,} entries but the data has {n_rows:,} rows. Give one for each row, in the "
            "same order."
        )


def _sorted_out(table: pd.DataFrame, given: bool) -> tuple[pd.DataFrame, list[Features]]:
    """A table's columns of text, and its amounts. Ids, dates and anonymous columns describe nothing."""
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], bool)
    is_text, amounts = np.zeros(table.shape[1], bool), np.flatnonzero(is_number)
    for place in np.flatnonzero(~is_number).tolist():
        is_text[place] = kind_of_cells(table.iloc[:, place]) in ("text", "flags", *["code", "number"] * given)
    amounts = amounts[~are_anonymous(list(map(str, table.columns[amounts])), given=given)]
    if len(amounts) <= _MOST_SORTED:
        kinds = [kind_of_numbers(table.columns[at], to_values(table.iloc[:, at])) for at in amounts.tolist()]
        amounts = amounts[np.isin(kinds, ("number", *["date"] * given))]
    return table.loc[:, is_text], features_of(table.iloc[:, amounts]) if len(amounts) else []


def _prose_in(text: pd.DataFrame, given: bool, is_alone: bool = False) -> list[int]:
    """Where the free text is. One column that was given on its own counts, however short its cells."""
    places = []
    for place, (_, column) in enumerate(text.items()):
        cells = column.iloc[:: max(1, len(column) // _TRIED_CELLS)].dropna().astype(str)
        words = np.mean([len(_WORD.findall(cell[:_TRIED_LETTERS])) for cell in cells]) if len(cells) else 0
        is_varied = cells.nunique() > _MOST_CATEGORIES * len(cells)
        if (words >= _WORDS_IN_PROSE and (is_varied or given)) or is_alone:
            places.append(place)
    return places


def map_of(spec: Any, table: pd.DataFrame | None, cells: Annotated | None, n_rows: int) -> OwnMap | None:
    if spec is None and (cells is None or USUAL_MAP not in cells.obsm):
        return None
    names, titles = column_names(spec, n_rows), ("your first coordinate", "your second coordinate")
    if cells is not None and (spec is None or isinstance(spec, str)):
        key, matrix = entry_of(cells.obsm, spec or USUAL_MAP, _MAP)
        spec, titles = matrix[:, :2], (f"{key} 1", f"{key} 2")
    elif names:
        if table is None:
            raise InputError(f"{_MAP} names columns, but the data is not a table. Pass the coordinates.")
        spec = table.iloc[:, positions_of(table, names, ())]
    with borrowing(f"{_MAP} must be two numbers for each row: "):
        points = adapt(spec) if hasattr(spec, "columns") else spec
        if isinstance(points, pd.DataFrame):
            columns = [to_values(column) for _, column in points.items()]
            titles = (str(points.columns[0]), str(points.columns[1])) if len(columns) == 2 else titles
            points = np.column_stack(columns)
        points = np.array(filled(points) if is_masked(points) else points, np.float64)
    if points.ndim != 2 or points.shape[1] != 2:
        held = list_names(names) if names else f"the shape {points.shape}"
        raise InputError(
            f"{_MAP} takes two coordinates for each row, but has {held}. Give exactly two columns."
        )
    _check_rows(_MAP, len(points), n_rows)
    points[~(np.abs(points) < 1e150).all(axis=1)] = np.nan
    return OwnMap(points, titles)
