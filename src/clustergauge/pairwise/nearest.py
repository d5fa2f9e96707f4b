"""The nearest targets to each query, from tiles of all their distances."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..compute.jit import helper, kernel
from ..geometry.distances.base import Distance, Packed
from ..geometry.distances.screening import Window


class Neighbors(NamedTuple):
    """Each query's nearest targets, nearest first. If there are too few, the last distances are infinite."""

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


@helper
def insert_sorted(rdists: Array, rows: Array, query: int, rdist: float, row: int) -> float:
    """Insert a row into a query's sorted list, dropping the last entry, and return the new last distance."""
    slot = last = rdists.shape[1] - 1
    while slot and rdists[query, slot - 1] > rdist:
        rdists[query, slot], rows[query, slot] = rdists[query, slot - 1], rows[query, slot - 1]
        slot -= 1
    rdists[query, slot], rows[query, slot] = rdist, row
    return rdists[query, last]


@kernel
def _keep_nearest(tile: Array, first: int, rdists: Array, rows: Array) -> None:
    for i in range(len(tile)):
        worst = rdists[i, rdists.shape[1] - 1]
        for j in range(tile.shape[1]):
            if tile[i, j] < worst:
                worst = insert_sorted(rdists, rows, i, tile[i, j], first + j)
