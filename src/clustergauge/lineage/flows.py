"""How many rows each earlier cluster has in common with each later one."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..metrics.contingency import contingency_of
from .sides import UNLABELLED, Side


class Flows(NamedTuple):
    """Sparse tables with the earlier clusters down and the later ones across. The noise is last in each.

    Where only some rows are in both labelings, each side has its own estimate of every flow.
    """

    shared: Matrix  # the rows that are known to be in both
    sent: Matrix  # where all of each earlier cluster's rows are now, or would be
    received: Matrix  # where all of each later cluster's rows were, or would have been


def table_of_codes(down: Array, across: Array, shape: tuple[int, int]) -> Matrix:
    """Count the rows that have each pair of codes, and leave out those that lack either."""
    from scipy import sparse

    table = contingency_of(down, across)
    down, across = table.row_names[table.rows], table.column_names[table.columns]
    known = (down != UNLABELLED) & (across != UNLABELLED)
    places = down[known] % shape[0], across[known] % shape[1]
    return sparse.csr_array((table.counts[known].astype(np.float64), places), shape)


def scaled_to(table: Matrix, totals: Array) -> Matrix:
    """Return the table with each row scaled to its total. An empty row stays empty."""
    sums = table.sum(axis=1)
    return table.multiply((totals / np.where(sums > 0, sums, 1))[:, None]).tocsr()


def shared_flows(before: Side, after: Side, earlier: Array) -> Flows:
    """Return the flows that the shared rows show. ``earlier`` is each later row's earlier code."""
    assert after.codes is not None
    shared = table_of_codes(earlier, after.codes, (len(before.sizes), len(after.sizes)))
    return Flows(shared, scaled_to(shared, before.sizes), scaled_to(shared.T, after.sizes).T.tocsr())
