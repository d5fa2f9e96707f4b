"""Put the user's own titles in a table of clusters."""

import pandas as pd

from ..._base.alerts import alert
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import list_names
from ...data.labels.titles import key_of


def with_names(table: pd.DataFrame, titles: dict[str, str], former: Array | None) -> pd.DataFrame:
    """Return the table with these titles, and a column ``named``. A title may be for a ``former`` label."""
    keys = list(map(key_of, table["label"].tolist()))
    known = {*keys, *map(key_of, [] if former is None else former.tolist()), "-1"}
    if unknown := [key for key in titles if key not in known]:
        message = f"No cluster has the label {list_names(unknown)} that names= (--names) lists."
        alert(Note("unknown_names", f"{message} Check that the names belong to these labels."))
    own = [titles.get(key, title) for key, title in zip(keys, table["title"], strict=True)]
    return table.assign(title=own, named=pd.array([key in titles for key in keys], bool))
