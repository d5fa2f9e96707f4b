"""DBSCAN from distance tiles, for many columns, sparse rows and distances that have no tree."""

from collections.abc import Iterator

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.forest import find, unite
from ..compute.jit import kernel
from ..geometry.distances.base import Packed
from ..geometry.distances.screening import Window
from ..geometry.space import Space
from .numbering import number_clusters


def on_tiles(space: Space, reach: float, min_samples: float, weights: Array) -> tuple[Array, Array]:
    core = _neighbour_weights(space, reach, weights) >= min_samples
    labels = np.full(space.n_rows, -1, np.intp)
    if not core.any():
        return labels, core
    cores, others = space.pack(np.flatnonzero(core)), np.flatnonzero(~core)
    parents, step = np.arange(len(cores)), space.distance.rows_per_search(cores)

    def join(span: tuple[int, int]) -> None:
        for low, tile in _tiles(space, reach, cores.ids[slice(*span)], cores, 0, span[1]):
            _join(tile, reach, span[0], low, parents)

    blocks.each(join, blocks.spans(len(cores), step), "DBSCAN: joining")
    numbers = number_clusters(parents, cores.ids, np.ones(len(cores), bool))
    labels[core] = numbers

    def claim(span: tuple[int, int]) -> None:
        rows = others[slice(*span)]
        best = np.full(len(rows), len(cores))
        for low, tile in _tiles(space, reach, rows, cores):
            _lower_to_offers(tile, reach, numbers[low : low + tile.shape[1]], best)
        labels[rows] = np.where(best < len(cores), best, -1)

    blocks.each(claim, blocks.spans(len(others), step), "DBSCAN: borders")
    return labels, core


def _tiles(
    space: Space, reach: float, rows: Array, targets: Packed, start: int = 0, stop: int | None = None
) -> Iterator[tuple[int, Array]]:
    """Tiles whose keys are on the right side of ``reach``."""
    window = Window(np.full(len(rows), reach), reach)
    return space.distance.tiles(space.pack(rows), targets, start, stop, lambda: window)


def _neighbour_weights(space: Space, reach: float, weights: Array) -> Array:
    """Each pair is measured once, by the block of its earlier row, and counts for both rows."""
    everything = space.pack(np.arange(space.n_rows))

    def count(span: tuple[int, int]) -> Array:
        start, stop = span
        found = np.zeros(space.n_rows - start)
        for low, tile in _tiles(space, reach, np.arange(start, stop), everything, start):
            _add_weights(tile, reach, low - start, weights[start:], found)
        return found

    totals, step = np.zeros(space.n_rows), space.distance.rows_per_search(everything)
    for found in blocks.run(count, blocks.spans(space.n_rows, step), "DBSCAN: counting neighbours"):
        totals[-len(found) :] += found
    return totals


@kernel
def _add_weights(tile: Array, reach: float, first: int, weights: Array, found: Array) -> None:
    for i in range(len(tile)):
        for j in range(max(0, i - first), tile.shape[1]):
            if tile[i, j] <= reach:
                found[i] += weights[first + j]
                if first + j != i:
                    found[first + j] += weights[i]


@kernel
def _join(tile: Array, reach: float, first_row: int, first_column: int, parents: Array) -> None:
    for i in range(len(tile)):
        root = find(parents, first_row + i)
        for j in range(tile.shape[1]):
            if parents[first_column + j] != root and tile[i, j] <= reach:
                root = unite(parents, root, first_column + j)


@kernel
def _lower_to_offers(tile: Array, reach: float, offered: Array, best: Array) -> None:
    for i in range(len(tile)):
        lowest = best[i]
        for j in range(len(offered)):
            lowest = min(lowest, offered[j] if tile[i, j] <= reach else lowest)
        best[i] = lowest
