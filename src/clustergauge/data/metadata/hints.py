"""The few rows whose class the user knows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted
from ..containers.arrays import are_whole_floats
from ..labels.codes import as_vector, encode
from ..labels.titles import key_of
from .row_ids import as_series, ids_meant, places_by_id
from .row_names import aligned

HINTS = "hints= (--hints)"
_UNKNOWN = ("", "-1", "-1.0")


class Hints(NamedTuple):
    rows: Array  # sorted positions among the rows that are used
    codes: Array  # each one's class
    names: Array  # by code


def hints_of(
    given: Any, index: pd.Index, table: pd.DataFrame | None, ids: pd.Series | None, skipped: Array
) -> tuple[Hints, list[Note]]:
    """Read a hint for every row of the input, or hints by id. Blanks and -1 mean that a class is unknown."""
    series, notes = as_series(given), list[Note]()
    if isinstance(given, pd.Series) and len(given) == len(index) and _is_a_column(given, index):
        given, series = aligned(given, index, "hints", notes), None
    if series is None:
        values = as_vector(given, HINTS)
        if len(values) != len(index):
            raise InputError(
                f"{HINTS} has {len(values):,} entries but the data has {len(index):,} rows. Leave the "
                "unknown ones blank, or give the hints by id, as a Series or a dict."
            )
        rows = np.arange(len(index))
    else:
        series = series[_are_known(as_vector(series, HINTS))]
        rows = values = np.empty(0, int)
        if len(series):
            # A row that was labelled twice alike, as when two lists are joined, is not ambiguous.
            series = series[~pd.MultiIndex.from_arrays([series.index.to_flat_index(), series]).duplicated()]
            keyed = series if isinstance(given, pd.Series | pd.DataFrame) else series.to_dict()
            own, notes = ids_meant(keyed, index, table, ids, "the hints")
            places = places_by_id(series.index, own, "the hints", "the data")
            rows = np.flatnonzero(places >= 0)
            values = as_vector(series, HINTS)[places[rows]]
        if (lost := len(series) - len(rows)) > 0:
            notes.append(
                Note("unmatched_hints", f"Left out {counted(lost, 'hint')} whose id is not in the data.")
            )
    is_kept = _are_known(values) & ~np.isin(rows, skipped)
    if not is_kept.any():
        raise InputError(f"No row that is used has a label in {HINTS}. Label a few rows, or omit it.")
    labels, rows = encode(values[is_kept], HINTS), rows[is_kept]
    names = labels.names.astype(np.int64) if are_whole_floats(labels.names) else labels.names
    return Hints(rows - skipped.searchsorted(rows), labels.codes, names), notes


def _is_a_column(series: pd.Series, index: pd.Index) -> bool:
    """Return whether a Series as long as the data is indexed as the data is, and not by a column of ids."""
    return series.index.name in (None, index.name)


def _are_known(values: Array) -> Array:
    codes, distinct = pd.factorize(values)
    return np.array([*(key_of(each) not in _UNKNOWN for each in distinct.tolist()), False])[codes]
