"""Test for a batch effect: clusters that follow the sample, site or source that the rows came from."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.notes import Finding
from ..._base.types import Array
from ...data.labels.codes import Labels, Partition
from ...metrics.contingency import Contingency
from ...metrics.information import adjusted_mutual_info
from ..scoring import contingency_of_known

_FOLLOWS = 0.25  # two clusters that each take 80% of one of two batches reach this strength
_NEARLY_ALL = 0.75  # a cluster follows some batches if (inside - overall) / (1 - overall) reaches this
_FEW_BATCHES = 0.5  # batches with more than this share of all rows are too many to be a cluster's source
_BY_CHANCE = 0.01  # the probability that shuffled batches give any cluster such a finding
_SURE = 6  # the least strength × entropy × rows that counts; chance moves that product by about 1


@dataclass(frozen=True)
class MainBatches:
    """The batches that most of one cluster's rows come from."""

    cluster: object
    batches: list[Any]
    share: float
    overall: float
    is_shared: bool  # whether a report without rows may name the cluster and those batches


@dataclass(frozen=True)
class FollowsBatch(Finding):
    code = "follows_batch"
    name: str
    strength: float | None  # None unless the labeling as a whole follows the batch
    sources: list[MainBatches]


@dataclass(frozen=True)
class BatchCheck:
    """The test for a batch effect, as a result's ``batch``, columns for its clusters, and findings."""

    record: dict[str, Any]
    columns: dict[str, Any]
    findings: list[Finding]


def check_batches(
    batch: Labels, name: str, clusters: Partition, are_shared: Array, hidden: Container[int] = ()
) -> BatchCheck:
    """Test whether the clusters follow the batch, on the rows that have both a cluster and a batch.

    A report without rows names only the batches that ``are_shared``, and no cluster whose code is ``hidden``.
    """
    count, table = clusters.n_clusters, contingency_of_known(clusters.codes, batch.codes)
    follows, shares, mains = np.zeros(count, bool), np.full(count, np.nan), np.full(count, None, object)
    sources, strength = [], _strength(table)
    if len(table.counts):
        order = np.lexsort((table.columns, -table.counts, table.rows))
        enriched, n_rows = _are_enriched(table), table.counts.sum()
        for cells in np.split(order, np.flatnonzero(np.diff(table.rows[order])) + 1):
            code, size = table.row_names[table.rows[cells[0]]], table.counts[cells].sum()
            names = batch.names[table.column_names[table.columns[cells]]]
            mains[code], shares[code] = names[:1].tolist()[0], table.counts[cells[0]] / size
            rich = enriched[cells]
            inside = np.cumsum(table.counts[cells[rich]]) / size
            overall = np.cumsum(table.column_totals[table.columns[cells[rich]]]) / n_rows
            are_few = (overall <= _FEW_BATCHES) | (np.arange(len(overall)) == 0)
            if (enough := are_few & (inside - overall >= _NEARLY_ALL * (1 - overall))).any():
                last, follows[code] = int(enough.argmax()), True
                found = names[rich][: last + 1].tolist(), float(inside[last]), float(overall[last])
                is_shared = bool(are_shared[table.column_names[table.columns[cells[rich][: last + 1]]]].all())
                sources.append(MainBatches(clusters.names[code], *found, is_shared and code not in hidden))
    is_whole = bool(strength and strength >= _FOLLOWS and _is_sure(table, strength))
    record = {"name": name, "n_batches": table.shape[1], "strength": strength, "follows": is_whole}
    columns = {"follows_batch": follows, "main_batch": mains, "main_batch_share": shares}
    finding = FollowsBatch(name, strength if is_whole else None, sources)
    return BatchCheck(record, columns, [finding] if is_whole or sources else [])


def _are_enriched(table: Contingency) -> Array:
    """Return, for each cell, whether chance would seldom put so many rows of that batch in that cluster."""
    from scipy.special import bdtrc

    sizes, shares = table.row_totals[table.rows], table.column_totals[table.columns] / table.counts.sum()
    return bdtrc(table.counts - 1, sizes, shares) < _BY_CHANCE / (table.shape[0] * table.shape[1])


def _strength(table: Contingency) -> float | None:
    """Return the adjusted mutual information over the smaller entropy: 0 by chance, and at most 1.

    It is None unless the clusters and the batches both vary, and each has a group of two rows.
    """
    if min(table.shape) < 2 or table.counts.sum() in table.shape:
        return None
    return max(adjusted_mutual_info(table, "min"), 0.0)


def _is_sure(table: Contingency, strength: float) -> bool:
    """Return whether enough rows support ``_strength``'s value, which a tiny batch can raise by chance."""
    n_rows, margins = table.counts.sum(), (table.row_totals, table.column_totals)
    information = min(-(totals * np.log(totals / n_rows)).sum() for totals in margins)
    return bool(strength * information >= _SURE)
