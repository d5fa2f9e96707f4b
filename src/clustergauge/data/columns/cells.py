"""What the cells of one column hold, and those cells as numbers."""

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.types import Array
from ..containers.schema import TO_USE_GOWER
from ..containers.vector_cells import are_vectors, holds_lists, to_vectors
from .kinds import is_date_text, name_words

_FLAGS = {"true": "1", "false": "0"}
_CODE = r"0\d+|\d{19,}|\+\d{7,}"


def kind_of_cells(series: pd.Series) -> str:
    """Return the kind of a column: number, flags, vectors, text, code, id, date, empty or other.

    A column of numbers with a few stray words counts as numbers.
    """
    if series.dtype.kind in "iuf":
        return "number"
    present = series.dropna()
    if present.empty:
        return "empty"
    if series.dtype.kind == "b":
        return "flags"
    if is_categorical(series):
        return "text"
    sample = thinned(present).astype(object)
    if are_vectors(sample):
        return "vectors"
    inferred = pd.api.types.infer_dtype(sample)
    if inferred.startswith(("date", "time", "period")):
        return "date"
    if inferred in ("bytes", "complex", "interval") or not all(map(pd.api.types.is_scalar, sample)):
        return "other"
    cells = sample.astype(str).str.strip()
    cells = cells[cells != ""]
    if len(cells) and cells.str.lower().isin(_FLAGS).all():
        return "flags" if _spellings(present).str.lower().isin([*_FLAGS, ""]).all() else "text"
    if is_date_text(cells):
        return "date"
    if name_words(series.name)[-1] == "id":
        return "id" if cells.is_unique else "text"
    is_number = pd.to_numeric(cells, errors="coerce").notna()
    share = is_number.mean() if len(cells) else 0.0
    if share < 0.9 and (share <= 0.5 or cells[~is_number].nunique() > 5):
        return "text"
    return "code" if _spellings(present).str.fullmatch(_CODE).any() else "number"


def is_categorical(series: pd.Series) -> bool:
    return str(series.dtype).startswith(("category", "dictionary"))  # Arrow calls it a dictionary.


def thinned(series: pd.Series, count: int = 1000) -> pd.Series:
    """Return evenly spaced cells: all of a short column, and at least ``count`` of a long one."""
    return series.iloc[:: max(1, len(series) // count)]


def _spellings(present: pd.Series) -> pd.Series:
    """Return a column's distinct cells as text. All are read, since a single cell can decide its kind."""
    return present.astype(str).drop_duplicates().str.strip()


def to_values(series: pd.Series, is_needed: bool = False) -> Array:
    """Return a column as a vector of floats, or as a matrix if its cells are vectors.

    With ``is_needed``, errors do not advise leaving the column out.
    """
    kind = series.dtype.kind
    if holds_lists(series) or (kind in "OU" and are_vectors(thinned(series.dropna()).astype(object))):
        return to_vectors(series)
    if kind in "iufb":
        dtype = np.float32 if str(series.dtype).lower() == "float32" else np.float64
        if isinstance(series.dtype, np.dtype):
            return series.to_numpy(dtype)
        return series.to_numpy(dtype, na_value=np.nan)
    if kind in "mMc" or isinstance(series.dtype, pd.PeriodDtype):
        raise InputError(
            f"Column {str(series.name)!r} holds {series.dtype} values. Convert it to plain numbers"
            + ("." if is_needed else ", or leave it out with ignore= (--ignore).")
        )
    cells = series.astype(object).astype(str).str.strip()
    lower = cells.str.lower()
    present = (series.notna() & (cells != "") & (lower != "nan")).to_numpy()
    if lower[present].isin(_FLAGS).all():
        cells = lower.map(_FLAGS)
    stray = present & pd.to_numeric(cells, errors="coerce").isna().to_numpy()
    if stray.any():
        first, count = int(stray.argmax()), int(stray.sum())
        word = cells.iloc[first][:60]
        others = f" ({count:,} rows hold no number)" if count > 1 else ""
        remedy = (
            f"To measure it as a category, use {TO_USE_GOWER}. Otherwise leave it out."
            if count == present.sum() and not is_needed
            else f"Correct it{'' if is_needed else ', leave the column out with ignore= (--ignore),'} or, if "
            f"it marks a missing value in a file, add --missing {word!r}."
        )
        if word == str(series.name):
            remedy = "That row repeats the header, as when files are joined end to end. Delete it."
        raise InputError(
            f"Column {str(series.name)!r} has {word!r} in row {series.index[first]}, where a number "
            f"belongs{others}. {remedy}"
        )
    values = np.full(len(series), np.nan)
    values[present] = cells[present].to_numpy(object).astype(np.float64)  # to_numeric can be an ulp off
    return values


def all_as_numbers(frame: pd.DataFrame) -> Array:
    """Return every column as numbers, for the scores and DBSCAN, which do not choose columns."""
    columns = []
    for key, series in frame.items():
        try:
            columns.append(to_values(series))
        except InputError as error:
            raise InputError(
                f"The data must be numbers, or vectors of one length, but column {str(key)!r} holds others. "
                "Pass only the measurements, or metric='gower' for categories, or use evaluate, which "
                "chooses the columns."
            ) from error
    return np.column_stack(columns)
