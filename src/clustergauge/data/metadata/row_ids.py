"""Matching labels that cover only some rows, or other rows too, to the data by each row's id."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..columns.kinds import is_id_name, is_key_name
from ..columns.lookup import keys_meant
from ..containers.tensors import hashable
from .row_names import comparable


class Keyed(NamedTuple):
    """Labels by id, with the ids of the data's rows, as the command line reads them from two files."""

    labels: pd.Series
    rows: pd.Index


def as_series(given: Any) -> pd.Series | None:
    """Return a mapping, a Series, or a table of labels and perhaps ids as a Series. Anything else is None."""
    if isinstance(given, pd.DataFrame):
        ids = [name for name in given.columns if is_id_name(name) or is_key_name(name)]
        given = given.set_index(ids) if (given.shape[1], len(ids)) == (2, 1) else given
        return given.iloc[:, 0] if given.shape[1] == 1 else None
    if isinstance(given, Mapping):
        return pd.Series(hashable(given.values()), hashable(given), object)
    return given if isinstance(given, pd.Series) else None


def places_by_id(own: pd.Index, rows: pd.Index, what: str, other: str) -> Array:
    """Return the position in ``own`` of each of ``rows``, or -1. The other two name them in errors."""
    if own.equals(rows):
        return np.arange(len(rows))
    if isinstance(own.dtype, pd.StringDtype) and own.dtype == rows.dtype:
        # A look-up of text is slow. Codes follow first appearance, so unique ids get their own places.
        codes = pd.factorize(own.append(rows))[0]
        if (codes[: len(own)] == np.arange(len(own))).all():
            return np.where(codes[len(own) :] < len(own), codes[len(own) :], -1)
    own, rows = comparable(_whole(own), _whole(rows))
    present = np.flatnonzero(own.notna()) if own.hasnans else None
    own = own if present is None else own[present]
    if not own.is_unique:
        raise InputError(
            f"Several rows of {what} have the id {own[own.duplicated()].tolist()[0]!r}, so they "
            f"cannot be matched to {other}. Keep one row for each id."
        )
    places = own.get_indexer(rows)
    return places if present is None else np.append(present, -1)[places]


def in_order_of_ids(given: Any, table: pd.DataFrame | None, what: str, decisions: list[Note]) -> Any:
    """Return a Series whose index is named after a column of ``table`` in that order, or else None."""
    if not isinstance(given, pd.Series) or table is None or given.index.name in (None, *table.index.names):
        return None
    if list(table.columns).count(name := given.index.name) != 1 or not given.index.is_unique:
        return None
    ids = pd.Index(table[name])
    if not ids.is_unique or ((places := places_by_id(given.index, ids, what, "the data")) < 0).any():
        return None
    if not np.array_equal(places, np.arange(len(given))):
        decisions.append(Note("matched_by_id", f"Matched {what} to the rows by {str(name)!r}."))
    return given.iloc[places].set_axis(table.index)


def _whole(ids: pd.Index) -> pd.Index:
    """Return ids as integers if a missing value made them floats."""
    return pd.Index(pd.Series(ids).convert_dtypes()) if ids.dtype.kind == "f" else ids


def ids_meant(
    given: Any, index: pd.Index, table: pd.DataFrame | None, ids: pd.Series | None, what: str
) -> tuple[pd.Index, list[Note]]:
    """Return the data's ids that the keys of a Series or mapping refer to, with any note on the choice.

    Those are the column that has the name of its index, or else whichever of the data's index and its column
    of ``ids`` holds more of the keys. If both hold all, an unnamed Series means the index, as in pandas.
    """
    series = as_series(given)
    assert series is not None
    name, choices = series.index.name, [index] if ids is None else [pd.Index(ids), index]
    if name is not None and name != index.name and table is not None and (keys := keys_meant(table, name)):
        choices = [pd.Index(table[keys[0]])]
    elif name in (None, index.name) and not isinstance(given, Mapping):
        choices.reverse()
    counts = [np.count_nonzero(places_by_id(series.index, each, what, "the data") >= 0) for each in choices]
    if not max(counts):
        theirs, ours = (each[:1].tolist() for each in (series.index, choices[0]))
        raise InputError(
            f"No id of {what} is among the data's rows: it starts with {theirs}, and they start with {ours}. "
            "Give both the same ids, as their index or with --key."
        )
    found = choices[int(np.argmax(counts))]
    if found is not index:
        also = " The index holds these too; to match by that, give a Series." * (counts[1:] == counts[:1])
        return found, [
            Note(
                "matched_by_id",
                f"Matched {what} to the rows by {str(found.name)!r}.{also * isinstance(given, Mapping)}",
            )
        ]
    if isinstance(index, pd.RangeIndex) and not index.equals(series.index):
        message = f"Matched {what} to the rows by their numbers, counting from {index.start}."
        return found, [Note("matched_by_id", message)]
    return found, []
