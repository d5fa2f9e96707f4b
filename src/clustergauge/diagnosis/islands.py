"""Find the clusters that are too small for the hierarchy to show, but stand far apart from all other rows.

Seen from a row of such an *island*, its cluster ends well before any other row begins. Among random points
on a line, where gaps come most easily, the next point is r times as far as the m-th with probability r ** -m.
"""

import numpy as np

from .._base.types import Array
from ..neighbors.graph import RANKED, links_of
from ..separation import tuned
from .structure import Structure


def islands_of(structure: Structure, codes: Array, sizes: Array) -> Array:
    """Return whether each cluster is an island. ``sizes`` counts each cluster's rows with their copies."""
    is_island = _islands(structure, codes, sizes)
    # One mass can have a few outliers together, which do not make it clustered.
    own, usual_copies = sizes[is_island], sizes.sum() / max(np.sum(codes >= 0), 1)
    are_groups = (
        own.sum() > tuned.REAL_PART * sizes.sum() or own.max(initial=0) >= tuned.FAR_OFF_ROWS * usual_copies
    )
    return is_island & (structure.has_groups or are_groups)


def _islands(structure: Structure, codes: Array, sizes: Array) -> Array:
    counts = np.bincount(codes + 1, minlength=len(sizes) + 1)[1:]
    if len(codes) < 2:
        return np.zeros(len(sizes), bool)
    links = links_of(structure.linked, RANKED, exact=False)
    is_small = (counts > 0) & (counts <= links.rows.shape[1])
    if not len(rows := np.flatnonzero(np.append(is_small, False)[codes])):
        return is_small
    own = codes[rows]
    others, lengths, each = counts[own] - 1, links.lengths[rows], np.arange(len(rows))
    are_nearest = np.cumsum(codes[links.rows[rows]] == own[:, None], axis=1)[each, others - 1] == others
    extents, gaps = lengths[each, others - 1] * (others > 0), lengths[each, others]
    # A few copies of one row have no extent, so they are given that of the wider clusters. Many are a group.
    are_few_copies = (extents == 0) & (sizes[own] < tuned.FEWEST_JUDGED)
    extents[are_few_copies] = np.quantile(extents, 1 - tuned.REAL_PART)
    n_distinct = counts[own] / (1 + (lengths == 0).sum(axis=1))
    with np.errstate(all="ignore"):
        odds = np.nan_to_num((gaps / extents) ** np.maximum(n_distinct - 1, 1))
    odds *= (are_nearest | (others == 0)) & (sizes[own] > 1)
    odds[are_few_copies] = odds[are_few_copies].clip(max=tuned.ISLAND_ODDS)
    # Noise counts against them, or any method could pick out the rows that bunch up by chance.
    share = np.sum(odds >= tuned.ISLAND_ODDS) / (len(rows) + np.sum(codes < 0))
    are_enough = is_small.sum() * np.log(tuned.ISLAND_ODDS) >= np.log(tuned.LONE_ISLAND_ODDS)
    are_usual = are_enough and share >= tuned.MOSTLY
    is_apart = odds >= (tuned.ISLAND_ODDS if are_usual else tuned.LONE_ISLAND_ODDS)
    return is_small & (2 * np.bincount(own, is_apart, len(sizes)) > counts)
