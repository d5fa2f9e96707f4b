"""Validate the ``describe`` and ``map`` options, and convert each to one form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base.errors import InputError, OptionError, as_input_error
from ..._base.types import Array
from ..._base.words import list_names, without_surrogates
from ..columns.cells import to_values
from ..columns.kinds import is_id_name
from ..columns.lookup import positions_of
from ..containers import anndata
from ..containers.adapters import adapt
from ..containers.anndata import AnnDataParts
from ..containers.arrays import check_indices, filled, is_masked, is_sparse, native
from ..containers.tensors import without_tensors
from ..labels.codes import as_vector, check_length
from .features import Features

DESCRIBE, _MAP = "describe= (--describe)", "map= (--map)"
BARE_TEXTS = "text"  # the column name for a vector that has none
_MOST_NAMES = 200  # A longer list of strings holds texts, and not names of columns.


class UserMap(NamedTuple):
    points: Array  # NaN for a row that has no coordinates
    titles: tuple[str, str]


@dataclass(frozen=True)
class WithIds:
    """The ``describe`` option with the rows' ids, which the command line can find outside the data."""

    describe: Any
    ids: pd.Series


def without_ids(spec: Any) -> tuple[Any, pd.Series | None]:
    return (spec.describe, spec.ids) if isinstance(spec, WithIds) else (spec, None)


def column_names(spec: Any, n_rows: int) -> list[Any]:
    """Return the columns that ``describe`` or ``map`` names, or none if it holds values instead."""
    if isinstance(spec, str):
        return [spec]
    are_names = isinstance(spec, list | tuple) and all(isinstance(name, str | int) for name in spec)
    return list(spec) if are_names and len(spec) != n_rows and len(spec) <= _MOST_NAMES else []


def described_by(spec: Any, table: pd.DataFrame | None, n_rows: int) -> tuple[pd.DataFrame, list[Features]]:
    """Return the ``describe`` option as a table, and as any matrices of features."""
    side, features = pd.DataFrame(index=range(n_rows)), []
    names = column_names(spec, n_rows)
    if names and table is not None and (len(names) == 1 or any(name in table.columns for name in names)):
        side = table.iloc[:, positions_of(table, names, ())]
    elif isinstance(spec, str):
        raise InputError(f"{DESCRIBE} is {spec[:60]!r}, but the data has no named columns. Pass the texts.")
    elif anndata.is_anndata(spec):
        side, features = anndata.annotations_of(spec), list(filter(None, [anndata.expression_of(spec, [])]))
    elif isinstance(spec, tuple) and len(spec) == 2 and len(getattr(spec[0], "shape", ())) == 2:
        side, features = pd.DataFrame(index=range(spec[0].shape[0])), [_named_matrix(*spec)]
    elif names and all(isinstance(name, str) and " " not in name for name in names):
        raise InputError(
            f"{DESCRIBE} has {len(names):,} entries but the data has {n_rows:,} rows, and none names a "
            "column of its table. Give columns' names, or a text for each row."
        )
    else:
        side = _as_table(spec)
    check_length(DESCRIBE, len(side), n_rows)
    return side, features


def _named_matrix(matrix: Any, names: Any) -> Features:
    matrix = matrix.to_numpy() if hasattr(matrix, "columns") and hasattr(matrix, "to_numpy") else matrix
    check_indices(matrix := without_tensors(matrix))
    count = len(names) if hasattr(names, "__len__") else 0
    if matrix.shape[1] != count:
        raise InputError(
            f"The matrix in {DESCRIBE} has {matrix.shape[1]:,} columns and {count:,} names. Give one name "
            "for each."
        )
    if getattr(getattr(matrix, "dtype", None), "kind", "O") not in "fiub":
        raise InputError(f"The matrix in {DESCRIBE} must be an array of numbers. Pass a table on its own.")
    return Features(list(map(str, names)), matrix)


def _as_table(spec: Any) -> pd.DataFrame:
    spec = spec.to_pylist() if hasattr(spec, "to_pylist") and not hasattr(spec, "columns") else spec
    if isinstance(spec, Mapping):
        lists = {key: list(map(without_surrogates, v)) for key, v in spec.items() if isinstance(v, list)}
        with as_input_error(f"{DESCRIBE} is a dict that cannot be made into a table: "):
            return pd.DataFrame({**spec, **lists})
    shape = getattr(spec, "shape", None) or ((len(spec),) if isinstance(spec, Sequence) else None)
    if shape is None:
        raise OptionError(f"{DESCRIBE} must be texts, a table or a column's name, not {type(spec).__name__}.")
    is_table = hasattr(spec, "columns") or getattr(getattr(spec, "dtype", None), "names", None)
    if not is_table and not is_sparse(spec) and shape[1:] in ((), (1,)):
        name = getattr(spec, "name", None) or BARE_TEXTS
        if isinstance(spec, list | tuple):  # NumPy would pad every text to the longest
            if any(isinstance(item, list | tuple | np.ndarray) for item in spec[:1]):
                raise InputError(
                    f"{DESCRIBE} holds a list for each row. Join the words, or pass a DataFrame."
                )
            return pd.Series(list(map(without_surrogates, spec)), name=name).to_frame()
        if not isinstance(spec, pd.Series):
            spec = native(as_vector(spec, DESCRIBE))
            spec = list(map(without_surrogates, spec.tolist())) if spec.dtype.kind in "OU" else spec
        return pd.Series(spec).to_frame(name)
    if isinstance(table := adapt(spec) if is_table or hasattr(spec, "dims") else None, pd.DataFrame):
        return table
    raise InputError(
        f"The columns of {DESCRIBE} have no names, so they would describe nothing. Pass a DataFrame, or the "
        "pair (matrix, names)."
    )


def map_of(spec: Any, table: pd.DataFrame | None, cells: AnnDataParts | None, n_rows: int) -> UserMap | None:
    if spec is None and (cells is None or not _is_drawable(cells.obsm.get(anndata.USUAL_MAP))):
        return None
    names, titles = column_names(spec, n_rows), ("your first coordinate", "your second coordinate")
    if cells is not None and (spec is None or isinstance(spec, str)):
        key, entry = anndata.entry_of(cells.obsm, spec or anndata.USUAL_MAP, _MAP)
        spec, titles = anndata.in_memory(entry)[:, :2], (f"{key} 1", f"{key} 2")
    elif names:
        if table is None:
            raise InputError(f"{_MAP} names columns, but the data is not a table. Pass the coordinates.")
        spec = table.iloc[:, positions_of(table, names, ())]
    with as_input_error(f"{_MAP} must be two numbers for each row: "):
        points = adapt(spec) if hasattr(spec, "columns") else spec
        if isinstance(points, pd.DataFrame):
            if points.shape[1] > 2:
                points = points.loc[:, [not is_id_name(name) for name in points]]
            columns = [to_values(column) for _, column in points.items()]
            titles = (str(points.columns[0]), str(points.columns[1])) if len(columns) == 2 else titles
            points = np.column_stack(columns)
        points = np.array(filled(points) if is_masked(points) else points, np.float64)
    if points.ndim != 2 or points.shape[1] != 2:
        held = list_names(names) if names else f"the shape {points.shape}"
        raise InputError(
            f"{_MAP} takes two coordinates for each row, but has {held}. Give exactly two columns."
        )
    check_length(_MAP, len(points), n_rows)
    points[~(np.abs(points) < 1e150).all(axis=1)] = np.nan
    return UserMap(points, titles)


def _is_drawable(points: Any) -> bool:
    """Return whether ``points`` can be plotted: they are dense, with two columns free of missing values."""
    is_plane = len(getattr(points, "shape", ())) == 2 and points.shape[1] >= 2
    return is_plane and not is_sparse(points) and not pd.isna(np.asarray(points)[:, :2]).any()
