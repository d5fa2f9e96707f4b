"""Which clusters are linked, and whether each is the same, split, merged, mixed, new or gone.

Two clusters are *linked* if most of one lies in the other, or if each has a large part in the other. The
relation of a cluster follows from how many earlier and later clusters its links connect.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from .._base.types import Array, Matrix
from .flows import Flows

Relation = Literal["same", "split", "merged", "mixed", "new", "gone"]
RELATIONS: tuple[Relation, ...] = get_args(Relation)
SAME, SPLIT, MERGED, MIXED, NEW, GONE = range(len(RELATIONS))
MOST, _LARGE_PART = 0.5, 0.3
# A flow counts only if the other side saw at least this part of it. A few old rows among many new ones, or
# new rows that are merely nearest to an old cluster, do not make a cluster a part of that one.
_CONFIRMED = 0.3


class Lines(NamedTuple):
    """A line for each link, and for each cluster that has none. The side that a line lacks is -1."""

    before: Array
    after: Array
    relations: Array
    groups: Array  # Lines that are connected through their clusters have the same number.
    rows: Array
    before_shares: Array
    after_shares: Array


def lines_of(flows: Flows, before_sizes: Array, after_sizes: Array) -> Lines:
    """Return the lines, group by group and the largest first. The sizes have the noise last."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    n_before, n_after = len(before_sizes) - 1, len(after_sizes) - 1
    down, across, *figures = _links(flows, before_sizes, after_sizes)
    edges = sparse.coo_array((np.ones(len(down)), (down, n_before + across)), (n_before + n_after,) * 2)
    count, groups = connected_components(edges, directed=False)
    earlier, later = groups[:n_before], groups[n_before:]
    merges, splits = (np.bincount(each, minlength=count) > 1 for each in (earlier, later))
    relations = np.select([merges & splits, merges, splits], [MIXED, MERGED, SPLIT], SAME)
    links = Lines(down, across, relations[earlier[down]], earlier[down], *figures)
    gone = _unlinked(flows.shared, before_sizes, earlier, down, GONE)
    after, before, *shared, after_shares, before_shares = _unlinked(
        flows.shared.T, after_sizes, later, across, NEW
    )
    new = before, after, *shared, before_shares, after_shares
    lines = Lines(*map(np.concatenate, zip(links, gone, new, strict=True)))
    order = np.lexsort((-lines.rows, lines.groups))
    return Lines(*(column[order] for column in lines._replace(rows=np.rint(lines.rows).astype(np.int64))))


def _links(flows: Flows, before_sizes: Array, after_sizes: Array) -> list[Array]:
    """Return each link's two codes, its rows, and its share of the earlier and of the later cluster."""
    both = (flows.sent + 1j * flows.received)[:-1, :-1].tocoo()  # A complex table holds both for each cell.
    down, across, sent, received = both.row, both.col, both.data.real, both.data.imag
    before_shares, after_shares = sent / before_sizes[down], received / after_sizes[across]
    is_mutual = np.minimum(before_shares, after_shares) >= _LARGE_PART
    # All the clusters may have grown or shrunk together, as when one month has more rows.
    growth = np.median(received[is_mutual] / sent[is_mutual]) if is_mutual.any() else 1.0
    goes_into = (before_shares > MOST) & (received >= _CONFIRMED * growth * sent)
    comes_from = (after_shares > MOST) & (growth * sent >= _CONFIRMED * received)
    is_link = is_mutual | goes_into | comes_from
    return [each[is_link] for each in (down, across, received, before_shares, after_shares)]


def _unlinked(shared: Matrix, sizes: Array, groups: Array, linked: Array, relation: int) -> Lines:
    """Return a line for each cluster down the table that has no link, as if it were an earlier one.

    It is mixed if its rows are spread over the other side's clusters. If they are absent there, or are
    noise, it has the given ``relation``.
    """
    alone = np.setdiff1d(np.arange(len(sizes) - 1), linked)
    expected = np.maximum(shared.sum(axis=1), sizes * shared.sum() / sizes.sum())
    is_spread = (shared[:, :-1].sum(axis=1) > MOST * expected)[alone]
    none, whole = np.full(len(alone), -1), np.ones(len(alone))
    return Lines(
        alone, none, np.where(is_spread, MIXED, relation), groups[alone], sizes[alone], whole, whole * np.nan
    )
