"""The texts by which the user knows single rows."""

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..study import Study
from .named_columns import MOST_TEXT_COLUMNS

_LETTERS = 300  # this much of a text is enough to show its subject
_NAME_ROWS, _MOSTLY_DISTINCT = 2000, 0.5  # names seldom repeat among the first rows; categories do


def texts_of(study: Study, rows: Array) -> list[str]:
    """Return each row's free text, or else its cell in a column of names, or else an empty string."""
    metadata = study.dataset.metadata
    if metadata.prose:
        texts = metadata.texts(rows, _LETTERS + 1)
        return [text if len(text) <= _LETTERS else f"{text[: _LETTERS - 1]}…" for text in texts]
    table = metadata.text
    if table is None or (place := study.space.keep("name column", lambda: _name_column(table))) is None:
        return [""] * len(rows)
    return [str(name) for name in table.iloc[rows, place].astype(object).fillna("")]


def _name_column(text: pd.DataFrame) -> int | None:
    """Return the position of the text column that most likely holds the rows' names, or None."""
    head = text.iloc[:_NAME_ROWS, :MOST_TEXT_COLUMNS]
    varied = np.flatnonzero(head.nunique().to_numpy() > _MOSTLY_DISTINCT * len(head)).tolist()
    # Names and places have spaces more often than codes do.
    return max(varied, key=lambda at: head.iloc[:, at].astype(str).str.contains(" ").mean(), default=None)
