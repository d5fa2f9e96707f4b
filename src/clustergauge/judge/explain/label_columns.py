"""Measured columns that are the labeling itself, or nearly: another run's labels, or a class code."""

from dataclasses import dataclass

import numpy as np

from ..._base.notes import Finding
from ..._base.types import Array
from ...data.containers.arrays import has_fractions
from ...data.labels.codes import Partition
from ...geometry.filling import filled_in
from ..study import Study

# These bound the share of pairs with equal values, within clusters and between them. Labelings that agree on
# 92% of the rows reach the first, and three classes that are each split in three stay under the second.
_EQUAL_WITHIN, _EQUAL_BETWEEN = 0.85, 0.3
_WORTH_COUNTING = 0.6  # a quick screen: the share of consecutive rows in a cluster that are equal
_MOST_COLUMNS = 4  # if more columns match the labels, they show the data's own structure


@dataclass(frozen=True)
class LabelsInColumn(Finding):
    code = "labels_in_column"
    columns: list[str]
    has_column_weights: bool


def labels_in_columns(study: Study, clusters: Partition) -> list[Finding]:
    sample = study.sample(study.multimodality_rows())
    space = filled_in(sample.space)
    members = Partition.of_codes(clusters.codes_at(sample.rows), clusters.n_clusters)
    codes = members.codes[members.order]
    together = codes[1:] == codes[:-1]
    has_columns = space.matrix is None and not space.is_sparse and space.n_columns > 1
    if not has_columns or not 0 < together.sum() < len(together):
        return []
    rows = space.data[members.order]
    likely = np.flatnonzero((rows[1:] == rows[:-1])[together].mean(axis=0) >= _WORTH_COUNTING)
    found = [column for column in likely.tolist() if _is_the_labeling(rows[:, column], codes)]
    if not 0 < len(found) <= min(_MOST_COLUMNS, space.n_columns - 1):
        return []
    return [LabelsInColumn([study.column_name(column) for column in found], space.kind.is_mixed)]


def _is_the_labeling(values: Array, codes: Array) -> bool:
    if has_fractions(values.astype(np.float64)):
        return False
    own = np.unique(values, return_inverse=True)[1]
    both, within, equal = (_equal_pairs(each) for each in (own * (codes.max() + 1) + codes, codes, own))
    between = len(codes) * (len(codes) - 1) // 2 - within
    return both >= _EQUAL_WITHIN * within and equal - both <= _EQUAL_BETWEEN * between


def _equal_pairs(values: Array) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2
