"""The few rows whose class the user knows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted
from ..labels.codes import as_vector, encode
from ..labels.spellings import normalised_label
from ..labels.titles import key_of
from .row_ids import as_series, ids_meant, places_by_id
from .row_names import aligned, is_row_numbers

HINTS = "hints= (--hints)"
NO_HINTS = f"No row that is used has a label in {HINTS}. Label a few rows, or omit it."
_UNKNOWN = ("", "-1", "-1.0")


class Hints(NamedTuple):
    rows: Array  # sorted
    codes: Array  # each one's class
    names: Array  # by code

    def without(self, skipped: Array) -> "Hints":
        """Return the hints of the rows that are used, numbered among those."""
        is_kept = ~np.isin(self.rows, skipped)
        if not is_kept.any():
            raise InputError(NO_HINTS)
        rows, (used, codes) = self.rows[is_kept], np.unique(self.codes[is_kept], return_inverse=True)
        return Hints(rows - skipped.searchsorted(rows), codes, self.names[used])


def hints_of(
    given: Any, index: pd.Index, table: pd.DataFrame | None, ids: pd.Series | None, noise: Sequence[Any]
) -> tuple[Hints, list[Note]]:
    """Read a hint for each row of the input, or hints by id. Blanks, -1 and ``noise`` mean unknown."""
    series, notes, unknown = as_series(given), list[Note](), {*_UNKNOWN, *map(key_of, noise)}
    if series is not None and not isinstance(given, Mapping) and _is_a_column(series, index, table, ids):
        given, series = aligned(series, None if table is None else index, "hints", notes), None
    if series is None:
        values, rows = as_vector(given, HINTS), np.arange(len(index))
        if len(values) != len(index):
            raise InputError(
                f"{HINTS} has {len(values):,} entries but the data has {len(index):,} rows. Leave the "
                "unknown ones blank, or give the hints by id, as a Series or a dict."
            )
    elif (is_known := _are_known(values := as_vector(series, HINTS), unknown)).any():
        keys = series[~series.index.duplicated()]  # The blank ones too show which ids are meant.
        own, notes = ids_meant(given if isinstance(given, Mapping) else keys, index, table, ids, "the hints")
        # A row that was labelled twice alike, as when two lists are joined, is not ambiguous.
        series, values = series[is_known], values[is_known]
        series = series[~pd.MultiIndex.from_arrays([series.index.to_flat_index(), values]).duplicated()]
        rows, values = _by_id(series, own, notes)
    else:
        raise InputError(NO_HINTS)
    is_known = _are_known(values, unknown)
    labels = encode(_in_one_spelling(values[is_known], notes), HINTS).without_floats()
    return Hints(rows[is_known], labels.codes, labels.names), notes


def _is_a_column(
    series: pd.Series, index: pd.Index, table: pd.DataFrame | None, ids: pd.Series | None
) -> bool:
    """Return whether a Series has an entry for each row, and is not indexed by one of the data's columns."""
    if len(series) != len(index):
        return False
    if ids is None:
        return table is None or series.index.name in (None, index.name) or series.index.name not in table
    return series.index.name in (None, index.name) and (
        is_row_numbers(series.index) or series.index.isin(index).all()
    )


def _by_id(series: pd.Series, ids: pd.Index, notes: list[Note]) -> tuple[Array, Array]:
    """Return the rows that have a hint, and their hints."""
    places = places_by_id(series.index, ids, "the hints", "the data")
    rows = np.flatnonzero(places >= 0)
    if len(repeated := ids[rows][ids[rows].duplicated()]):
        raise InputError(
            f"Several rows of the data have the id {repeated.tolist()[0]!r}, so its hint could mean any of "
            "them. Give each row an id of its own, as reset_index(drop=True) does."
        )
    if lost := len(series) - len(rows):
        notes.append(
            Note("unmatched_hints", f"Left out {counted(lost, 'hint')} whose id is not in the data.")
        )
    return rows, as_vector(series, HINTS)[places[rows]]


def _in_one_spelling(values: Array, notes: list[Note]) -> Array:
    """Return the hints with each class in its commonest spelling, since hints are often typed by hand."""
    if values.dtype.kind not in "OU":
        return values
    usual, spellings = dict[str, Any](), [each for each, _ in Counter(values.tolist()).most_common()]
    renamed = {each: usual.setdefault(normalised_label(each), each) for each in spellings}
    if count := len(renamed) - len(usual):
        message = (
            f"Merged {counted(count, 'spelling')} of the hints' classes that differed in case or spacing."
        )
        notes.append(Note("hint_spellings", message))
    return np.fromiter(map(renamed.get, values.tolist()), object, len(values))


def _are_known(values: Array, unknown: set[str]) -> Array:
    codes, distinct = pd.factorize(values)
    return np.array([*(key_of(each) not in unknown for each in distinct.tolist()), False])[codes]
