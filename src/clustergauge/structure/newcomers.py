"""Groups among the new rows that belong to no cluster."""

from dataclasses import replace

import numpy as np

from .._base.types import Array
from ..data.arrays import stack
from ..data.sources import ArraySource
from ..data.summaries import evenly_spaced
from ..geometry.graph import links_of
from ..geometry.space import Space
from .drift import squares_among
from .placing import Placer

MOST_SEARCHED = 2000  # rows, among which a group of the least share still has twenty
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.01  # of the batch, in a group
_LINKS = (3, 15)  # to a row's nearest; between these, as many as a fiftieth of the searched rows
_ROWS_A_LINK = 50
_DENSER = 4  # times as much of the batch lies around a row in a group, as of the first rows
_COMPARED = 100  # rows of a group, and of its nearest cluster
_APART = 1.1  # times the squares within a group; a ring around a cluster, or a scatter, has 1 or less
_MOST_GROUPS = 8


def new_groups(placer: Placer, strays: Space, weight: float) -> tuple[Placer, list[int]] | None:
    """The strays as voters for their groups, largest first, and each group's nearest cluster.

    ``weight`` is the share of the batch that each stray stands for.
    """
    from scipy.sparse import csgraph, csr_array

    n_rows, groups = strays.n_rows, np.full(strays.n_rows, -1)
    if n_rows < _FEWEST_ROWS:
        return None
    links = links_of(strays, int(np.clip(n_rows // _ROWS_A_LINK, *_LINKS)))
    kept = placer.lookup.nearest(strays.data)
    is_inside = strays.distance.lengths(kept.keys) <= links.lengths[:, -1:]
    shares = placer.say[placer.codes] / placer.say[placer.codes].sum()
    before = (shares[kept.rows] * is_inside).sum(axis=1)
    is_core = ~is_inside[:, -1] & (_DENSER * before < links.rows.shape[1] * weight)
    starts, ends = np.repeat(np.arange(n_rows), links.rows.shape[1]), links.rows.ravel()
    joined = is_core[starts] & is_core[ends]
    graph = csr_array((np.ones(joined.sum()), (starts[joined], ends[joined])), (n_rows, n_rows))
    parts = np.where(is_core, csgraph.connected_components(graph, directed=False)[1], -1)
    # Any other row follows its nearest neighbour, if that is nearer than the first rows.
    follows = ~is_core & (links.lengths[:, 0] < strays.distance.lengths(kept.keys[:, 0]))
    parts = np.where(follows, parts[links.rows[:, 0]], parts)

    sizes, nearest = np.bincount(parts + 1, minlength=2)[1:], list[int]()
    for part in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS].tolist():
        if sizes[part] < max(_FEWEST_ROWS, _LEAST_SHARE / weight):
            break
        members = np.flatnonzero(parts == part)
        near = placer.codes[kept.rows[members]].ravel()
        near = near[near < len(placer.say) - 1]
        cluster = int(np.bincount(near).argmax()) if len(near) else -1
        if cluster < 0 or _stands_apart(placer, strays, members, cluster):
            groups[members] = len(nearest)
            nearest.append(cluster)
    if not nearest:
        return None
    voters = Placer(
        strays, groups % (len(nearest) + 1), np.ones(len(nearest) + 1), np.zeros(len(nearest) + 1)
    )
    np.maximum.at(
        voters.reach, voters.codes, voters.lengths_of(strays.distance.keys_of(links.lengths[:, -1]))
    )
    return voters, nearest


def _stands_apart(placer: Placer, strays: Space, members: Array, cluster: int) -> bool:
    own, theirs = members[evenly_spaced(len(members), _COMPARED)], np.flatnonzero(placer.codes == cluster)
    rows = stack([strays.data[own], placer.space.data[theirs[:_COMPARED]]])
    squares, count = squares_among(replace(strays, source=ArraySource(rows))), len(own)
    return bool(
        squares[:count, count:].mean() > _APART * squares[:count, :count].sum() / (count * (count - 1))
    )
