"""Single rows as their owner knows them: by an id, and by a text or a name if the data has one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..study import Study
from .named_columns import MOST_TEXT_COLUMNS

_LETTERS = 300  # of an example; enough to tell its subject
_NAME_ROWS, _MOSTLY_DISTINCT = 2000, 0.5  # names seldom repeat among the first rows; categories do
_LISTED = 100  # misfiled rows, as many as a person checks


@dataclass(frozen=True)
class Rows:
    """Some rows, for a reader to look at."""

    names: pd.Index
    texts: list[str]  # empty where a row has none
    codes: Array
    suggested: Array
    confidence: Array


def names_of(study: Study, rows: Array) -> pd.Index:
    """Named after the column of ids, if that is where they come from."""
    ids = study.dataset.beside.ids
    return study.dataset.row_names(rows) if ids is None else pd.Index(ids.iloc[rows])


def texts_of(study: Study, rows: Array) -> list[str]:
    """Their free text, or what a column of names or places calls them. Empty where there is neither."""
    beside = study.dataset.beside
    if beside.prose:
        return [
            text if len(text) <= _LETTERS else f"{text[: _LETTERS - 1]}…"
            for text in beside.texts(rows, _LETTERS + 1)
        ]
    if (
        beside.text is None
        or (place := study.space.keep("name column", lambda: _name_column(beside.text))) is None
    ):
        return [""] * len(rows)
    return [str(name) for name in beside.text.iloc[rows, place].astype(object).fillna("")]


def _name_column(text: pd.DataFrame) -> int | None:
    head = text.iloc[:_NAME_ROWS, :MOST_TEXT_COLUMNS]
    varied = [
        at for at, (_, column) in enumerate(head.items()) if column.nunique() > _MOSTLY_DISTINCT * len(column)
    ]
    # Names and places have spaces more often than codes do.
    return max(varied, key=lambda at: head.iloc[:, at].astype(str).str.contains(" ").mean(), default=None)


def surest(confidence: Array, among: Array) -> Array:
    """The places, ``among`` those marked, whose own label has least support."""
    places = np.flatnonzero(among)
    return places[np.argsort(confidence[places], kind="stable")[:_LISTED]]
