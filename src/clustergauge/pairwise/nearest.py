"""The nearest targets to each query, from tiles of all their distances."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..compute.jit import kernel
from ..geometry.distances.base import Distance, Packed
from ..geometry.distances.screening import Window


class Neighbors(NamedTuple):
    """One row for each query, nearest first. Where there are too few targets, the last are at infinity."""

    rdists: Array  # reduced distances
    rows: Array


def nearest_by_tiles(distance: Distance, data: Matrix, rows: Array, targets: Packed, count: int) -> Neighbors:
    found = Neighbors(np.full((len(rows), count), np.inf), np.zeros((len(rows), count), np.int32))

    def search(span: tuple[int, int]) -> None:
        part = slice(*span)
        queries, rdists = distance.pack_rows(data, rows[part]), found.rdists[part]
        for low, tile in distance.tiles(queries, targets, window=lambda: Window(rdists[:, -1].copy())):
            _keep_nearest(tile, low, rdists, found.rows[part])

    blocks.each(search, blocks.spans(len(rows), distance.rows_per_search(targets)), "Finding neighbours")
    return found


@kernel
def _keep_nearest(tile: Array, first: int, rdists: Array, rows: Array) -> None:
    last = rdists.shape[1] - 1
    for i in range(len(tile)):
        worst = rdists[i, last]
        for j in range(tile.shape[1]):
            if tile[i, j] < worst:
                slot = last
                while slot and rdists[i, slot - 1] > tile[i, j]:
                    rdists[i, slot], rows[i, slot] = rdists[i, slot - 1], rows[i, slot - 1]
                    slot -= 1
                rdists[i, slot], rows[i, slot] = tile[i, j], first + j
                worst = rdists[i, last]
