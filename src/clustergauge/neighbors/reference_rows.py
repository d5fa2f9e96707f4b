"""The sample of labelled rows against which every row is checked, when comparing all pairs would be slow."""

import math

import numpy as np

from .._base.types import Array
from ..geometry.space import Sample, Space
from ..sampling import Stream, stratified
from .index import LISTED, NeighborIndex
from .searches.cells import EXACT_UP_TO, has_cells

# Work is counted in operations. It exceeds the usual amount only to give each cluster enough reference rows.
_USUAL_WORK, _MOST_WORK = 1.92e11, 9.6e11
_ROWS_A_CLUSTER, _WANTED_ROWS = 60, (2000, 12_000)
_MOST_IN_CELLS = 200_000  # Up to this many rows, their approximate graph takes no longer than a sample does.
_FEWEST_A_CLUSTER = 20  # With fewer sampled rows for each cluster, that graph is worth a longer wait.
MOST_FOR_MANY = 2_000_000  # The graph of this many rows takes about 5 GB.
_NEARLY_ALL = 0.98  # With fewer rows in common, too many lists would have to be searched again.
_FEWEST_ROWS = 300  # This many are drawn even if each pair takes a call of the user's function.


def reference_count(space: Space, n_clusters: int) -> int:
    """Return how many reference rows to draw, which is all the rows if searching them all is affordable."""
    work = space.n_rows * space.distance.search_work
    wanted = min(np.clip(_ROWS_A_CLUSTER * n_clusters, *_WANTED_ROWS), _MOST_WORK / work)
    count = math.ceil(max(_USUAL_WORK / work, wanted, _FEWEST_ROWS))
    # In too small a sample, most neighbours of a cluster's rows are in other clusters, however far those are.
    most = MOST_FOR_MANY if count < _FEWEST_A_CLUSTER * n_clusters else _MOST_IN_CELLS
    return space.n_rows if has_cells(space) and space.n_rows <= most else min(space.n_rows, count)


def draw_reference_rows(
    space: Space, among: Array, codes: Array, count: int, fewest: int, seed: int
) -> tuple[Sample, Array]:
    """Draw about ``count`` of the rows ``among``, and up to ``count`` more so each cluster has ``fewest``.

    Also return the share of each cluster that was drawn. The last share is that of the noise.
    """
    sizes = np.roll(np.bincount(codes[among] + 1, minlength=max(int(codes.max()), 0) + 2), -1)
    if count >= len(among):
        return sample_of(space, among), np.ones(len(sizes))
    quota = min(fewest, count / np.count_nonzero(sizes))
    shares = np.clip(quota / np.maximum(sizes, 1), count / len(among), 1)
    rows = among[stratified(seed, Stream.REFERENCE_ROWS, codes[among] % len(shares), shares)]
    return Sample(rows, space.subset(rows)), shares


def sample_of(space: Space, rows: Array) -> Sample:
    """Return these rows as a sample. The latest sample is cached, so its labelings share its neighbours."""
    if len(rows) == space.n_rows:
        return Sample(rows, space)
    latest: dict[bytes, Sample] = space.keep("latest sample", dict)
    if (found := latest.get(key := rows.tobytes())) is None:
        latest.clear()
        found = latest[key] = Sample(rows, space.subset(rows))
    return found


def lend_neighbours(lender: Sample, other: Sample) -> None:
    """Spare ``other`` a long search of its own, if it has nearly the same rows of one space as ``lender``."""
    if other.space is lender.space or min(len(lender.rows), len(other.rows)) <= EXACT_UP_TO:
        return
    _, own, theirs = np.intersect1d(lender.rows, other.rows, True, return_indices=True)
    if has_cells(other.space) and len(own) >= _NEARLY_ALL * max(len(lender.rows), len(other.rows)):
        places = np.full(len(lender.rows), -1, np.int32)
        places[own] = theirs
        NeighborIndex(lender.space).lend(other.space, places, LISTED, exact=False)
