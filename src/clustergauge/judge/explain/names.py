"""Put the user's own titles in a table of clusters."""

import pandas as pd

from ..._base.alerts import alert
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import list_names
from ...data.labels.titles import key_of


def checked_titles(titles: dict[str, str], labels: Array, former: Array | None) -> dict[str, str]:
    """Return the user's titles, and warn of any that is for neither a label nor a ``former`` one."""
    known = {*map(key_of, labels.tolist()), *map(key_of, [] if former is None else former.tolist()), "-1"}
    if unknown := [key for key in titles if key not in known]:
        message = f"No cluster has the label {list_names(unknown)} that names= (--names) lists."
        alert(Note("unknown_names", f"{message} Check that the names belong to these labels."))
    return titles


def with_names(table: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """Return the table with these titles, and a column ``named``."""
    keys = list(map(key_of, table["label"].tolist()))
    own = [titles.get(key, title) for key, title in zip(keys, table["title"], strict=True)]
    return table.assign(title=own, named=pd.array([key in titles for key in keys], bool))
