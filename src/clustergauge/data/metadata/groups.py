"""Split a data set into groups, such as frames, sites or days, for ``evaluate_by``."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..._base.errors import InputError, as_input_error
from ..._base.types import Array
from ..columns.choosing import refuse_infinity
from ..containers.arrays import are_whole_floats
from ..containers.schema import MixedSource
from ..containers.sources import ArraySource
from ..dataset import Dataset
from ..labels.codes import Partition
from ..labels.spellings import warn_of_lookalikes
from .record import Metadata

MOST_GROUPS = 200_000  # Each group takes some milliseconds.


@dataclass(frozen=True)
class Groups:
    keys: pd.Index  # sorted
    rows: Partition  # the group of each input row; a row with no key is left out

    @classmethod
    def of(cls, dataset: Dataset) -> "Groups":
        if not isinstance(dataset.source, ArraySource):
            raise InputError("by= (--by) needs all rows in memory. Load them, or some groups at a time.")
        table = pd.DataFrame({place: key.array for place, key in enumerate(dataset.by)})
        with as_input_error("by= (--by) must give each row one number, text or date: "):
            grouped = table.groupby(list(table.columns), observed=True)
            codes = grouped.ngroup().fillna(-1).to_numpy(np.int32)
        if not 0 < (count := int(codes.max()) + 1) <= MOST_GROUPS:
            raise InputError(
                f"by= (--by) makes {count:,} groups, and the limit is {MOST_GROUPS:,}. Check that it names "
                "the frame, site or day, or take fewer at a time."
                if count
                else "No row has a value in by= (--by). Fill them in, or name another column."
            )
        rows = Partition.of_codes(codes, count)
        keys = pd.MultiIndex.from_frame(
            table.iloc[rows.order[rows.starts[:-1]]], names=[each.name for each in dataset.by]
        )
        for level in keys.levels:
            if level.inferred_type in ("string", "mixed-integer", "categorical"):
                warn_of_lookalikes(level.to_numpy(object), "by= (--by)", "group")
        return cls(keys if keys.nlevels > 1 else _plain(keys.get_level_values(0)), rows)


def _plain(keys: pd.Index) -> pd.Index:
    """Return the keys without a categorical dtype, and as integers if a missing value made them floats."""
    keys = keys.astype(keys.categories.dtype) if isinstance(keys, pd.CategoricalIndex) else keys
    return keys.astype(np.int64) if are_whole_floats(np.asarray(keys)) else keys


def part_of(dataset: Dataset, rows: Array, is_square: bool, is_described: bool) -> Dataset:
    """Return the data set of the sorted input ``rows``. It keeps its metadata only if ``is_described``."""
    source, whole = dataset.source, dataset.unskipped
    assert isinstance(source, ArraySource) and isinstance(whole, ArraySource)
    before = dataset.skipped.searchsorted(rows)
    is_skipped = dataset.skipped.searchsorted(rows, "right") > before
    if not len(used := (rows - before)[~is_skipped]):
        raise InputError("Each of its rows lacks a value or a label.")
    array = source.array[np.ix_(used, used) if is_square else used]
    if dataset.frame is not None and dataset.columns:
        refuse_infinity(array, dataset.columns, dataset.index[rows[~is_skipped]])
    part = MixedSource(array, source.schema) if isinstance(source, MixedSource) else ArraySource(array)
    return replace(
        dataset,
        source=part,
        unskipped=ArraySource(whole.array[rows]) if is_skipped.any() and not is_square else part,
        index=dataset.index[rows],
        ids=None if dataset.ids is None else dataset.ids.iloc[rows],
        metadata=dataset.metadata.of_rows(used, rows) if is_described else Metadata(),
        labels={name: labels.take(used) for name, labels in dataset.labels.items()},
        truth=dataset.truth and dataset.truth.take(used),
        weights=None if dataset.weights is None else dataset.weights[used],
        skipped=np.flatnonzero(is_skipped),
        skipped_weights=dataset.skipped_weights[before[is_skipped & (dataset.weights is not None)]],
        frame=dataset.frame.iloc[rows] if dataset.frame is not None and is_described else None,
        streamed=False,
        by=(),
    )
