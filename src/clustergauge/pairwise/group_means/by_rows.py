"""The silhouette of a few narrow rows, with every sum taken in row order.

Each row is measured to every cluster, by one small kernel that NumPy can match bit for bit. A process's first
calls use NumPy and need not wait for Numba. Later calls use the kernel, and get the same answers.
"""

import itertools

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import Choice, choice, kernel
from ...compute.simd import WIDTH, load, store
from ...data.labels.codes import Partition
from ...geometry.distances.base import TEXTBOOK_COLUMNS
from ...geometry.distances.panels import ABSOLUTES, LARGEST, ROOT, four_rdists, linked, pack, panel_count
from ...geometry.space import PLAIN_ROWS, Space
from .widths import Widths

_CALLS_BEFORE_COMPILING = 2  # Two calls may score one labeling and its rows, but a third suggests a loop.
# Work is pairs × (columns + _ROOT_COLUMNS for the square root). The most takes about 30 ms.
_MOST_WORK, _ROOT_COLUMNS = 5e8, 6
# Under Manhattan or Chebyshev distance, wider rows repay compiling the kernel that measures each pair once.
_MOST_COLUMNS = 64
_BLOCK_PAIRS, _TILE_PAIRS = 2**20, 2**15
_calls = itertools.count()


def suits_rows(space: Space, partition: Partition) -> bool:
    """Return whether ``widths_by_rows`` is the quickest method for these dense, unweighted rows."""
    if space.distance.norm in (ABSOLUTES, LARGEST):
        return space.n_rows <= PLAIN_ROWS and space.n_columns <= _MOST_COLUMNS
    return (
        rounds_like_numpy(space) and partition.n_members**2 * (space.n_columns + _ROOT_COLUMNS) <= _MOST_WORK
    )


def rounds_like_numpy(space: Space) -> bool:
    """Return whether the distance is Euclidean, in so few columns that NumPy and the kernel round alike."""
    return space.n_columns <= TEXTBOOK_COLUMNS and space.distance.link == ROOT


def widths_by_rows(space: Space, partition: Partition, is_plain: bool = False) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, adding up all distances in that order."""
    distance, norm = space.distance, space.distance.norm
    assert norm is not None
    rows, codes = distance.embed(space.data[partition.order]), partition.codes[partition.order]
    how = choice(norm), choice(distance.link)
    is_short = is_plain or (distance.link != ROOT and len(rows) * rows.size <= _MOST_WORK)
    panels = None if is_short and next(_calls) < _CALLS_BEFORE_COMPILING else pack(rows)

    def measure(span: tuple[int, int]) -> Widths:
        low, high = span
        sums = np.zeros((partition.n_clusters, panel_count(high - low) * WIDTH))
        if panels is None:
            _add_by_numpy(rows, codes, rows[low:high], norm, sums[:, : high - low])
        else:
            _add_by_kernel(panels, codes, low // WIDTH, how, sums)
        return Widths.of_all_sums(sums.T[: high - low], codes[low:high], partition.sizes)

    step = max(_BLOCK_PAIRS // len(rows), 1024 if panels is None else 512) // WIDTH * WIDTH
    return Widths.joined(blocks.run(measure, blocks.spans(len(rows), step), "Silhouette"))


def _add_by_numpy(rows: Array, codes: Array, targets: Array, norm: int, sums: Array) -> None:
    columns, is_euclidean = targets.T.copy(), norm not in (ABSOLUTES, LARGEST)
    term, combine = np.square if is_euclidean else np.abs, np.maximum if norm == LARGEST else np.add
    for start, stop in blocks.spans(len(rows), _TILE_PAIRS // len(targets)):
        blocks.checkpoint()
        rdists = np.zeros((stop - start, len(targets)))
        for own, column in zip(rows[start:stop].T, columns, strict=True):
            offsets = column - own[:, None]
            combine(rdists, term(offsets, out=offsets), out=rdists)
        tile = np.sqrt(rdists, out=rdists) if is_euclidean else rdists
        for code, lengths in zip(codes[start:stop].tolist(), tile, strict=True):
            sums[code] += lengths


@kernel
def _add_by_kernel(panels: Array, codes: Array, first: int, how: tuple[Choice, Choice], sums: Array) -> None:
    for place in range(0, sums.shape[1], WIDTH):
        for row in range(0, len(codes), 4):
            rdists = four_rdists(panels, row // WIDTH, row % WIDTH, panels, first + place // WIDTH, how[0])
            for i in range(min(4, len(codes) - row)):
                at = codes[row + i], place
                store(sums, at, load(sums, at) + linked(rdists[i], how[1]))
