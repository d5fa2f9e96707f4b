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
    """Say what a column holds. A column of numbers with a few stray words counts as numbers."""
    if series.dtype.kind in "iuf":
        return "number"
    present = series.dropna()
    if present.empty:
        return "empty"
    if series.dtype.kind == "b":
        return "flags"
    if is_categorical(series):
        return "text"
    sample = _some_of(present)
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
    return str(series.dtype).startswith(("category", "dictionary"))  # the second is Arrow's


def _some_of(present: pd.Series) -> pd.Series:
    return present.iloc[:: max(1, len(present) // 1000)].astype(object)


def _spellings(present: pd.Series) -> pd.Series:
    """Of every cell, so that a long column follows the rule that a short one does."""
    return present.astype(str).drop_duplicates().str.strip()


def to_values(series: pd.Series, is_needed: bool = False) -> Array:
    """A number for each row or, from a column of vectors, a row of numbers.

    No error advises leaving out a column that ``is_needed``.
    """
    may_be_text = series.dtype.kind in "OU"
    if holds_lists(series) or (may_be_text and are_vectors(_some_of(series.dropna()))):
        return to_vectors(series)
    return _to_numbers(series, is_needed)


def _to_numbers(series: pd.Series, is_needed: bool) -> Array:
    kind = series.dtype.kind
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
            f"To measure it as a category, use {TO_USE_GOWER}. Else leave it out."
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
    """Every column, for the functions that choose none."""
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
