"""The two labelings that are matched, and which of their rows are the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.types import Array
from ..data.labels.codes import Labels
from ..data.metadata.row_ids import places_by_id

NOISE, UNLABELLED = -1, -2  # the codes of rows that are in no cluster


@dataclass(frozen=True, eq=False)
class Side:
    """The earlier or the later labeling. A saved model is one whose rows are not at hand."""

    names: Array  # by code, each cluster's label
    sizes: Array  # by code, with the noise last
    codes: Array | None = None  # each row's
    ids: pd.Index | None = None  # each row's, if it has more than a position
    titles: Mapping[str, str] = field(default_factory=dict)  # by ``key_of`` the label
    retired: frozenset[str] | None = None  # the keys of labels that were used earlier still, if known
    reserved: frozenset[str] = frozenset()  # the keys of labels that mean noise to the user

    @classmethod
    def of(cls, labels: Labels, ids: pd.Index | None = None) -> Self:
        clusters = labels.partition("exclude")
        codes = np.where(np.asarray(labels.codes) < 0, np.int32(UNLABELLED), np.asarray(clusters.codes))
        return cls(clusters.names, np.append(clusters.sizes, clusters.n_left_out), codes, ids)


def earlier_codes(before: Side, after: Side) -> Array:
    """Return each later row's earlier code, or ``UNLABELLED``. Rows without ids are matched by position."""
    assert before.codes is not None and after.codes is not None
    if before.ids is not None and after.ids is not None:
        places = places_by_id(before.ids, after.ids, "the earlier labels", "the later ones")
        return np.append(before.codes, np.int32(UNLABELLED))[places]
    if len(before.codes) != len(after.codes):
        raise InputError(
            f"There are {len(before.codes):,} earlier labels and {len(after.codes):,} later ones, and no ids "
            "say which rows are the same. Give both as Series that are indexed by id (--key). If the rows "
            "are all different, give the earlier clustering as a saved model."
        )
    return before.codes


def ids_of(labels: Any) -> pd.Index | None:
    """Return the index of a Series, unless it is the default one, which only counts the rows."""
    index = labels.index if isinstance(labels, pd.Series) else None
    is_default = isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None)
    return None if is_default else index
