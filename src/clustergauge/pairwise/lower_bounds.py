"""How near each wide row can be to each group, from one screened pass over the pairs that cross groups.

Groups only ever merge, so the table serves every later round of Borůvka's method.
"""

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import kernel
from ..compute.simd import WIDTH, greater, least, lesser, load, select, splat, store
from ..geometry.distances.panels import mask_between, padded
from ..geometry.distances.screen import SIDE, Tile, bracket_at
from ..geometry.space import Space

_LEAST_ROOM = 2**23  # values of the table; it may also be as large as the data


def lower_bounds_pay(space: Space, groups: Array, n_searching: int) -> bool:
    """Against searching from so many rows now, and from as many again in later rounds."""
    sizes, n_rows = np.bincount(groups).astype(np.float64), space.n_rows
    fits = n_rows * len(sizes) <= max(_LEAST_ROOM, n_rows * space.n_columns)
    return fits and float(n_rows**2 - sizes @ sizes) / 2 < 2 * n_searching * n_rows


class LowerBounds:
    """Weights are under mutual reachability, as in ``foreigners``."""

    def __init__(self, space: Space, groups: Array, cores: Array) -> None:
        self.order = np.argsort(groups, kind="stable")
        screen = space.screen(self.order)
        groups, cores = groups[self.order], padded(cores[self.order], np.inf)
        self.starts = starts = np.searchsorted(groups, np.arange(groups[-1] + 2))
        self.table = np.full((len(starts) - 1, len(groups)), np.inf)

        def measure(span: tuple[int, int]) -> tuple[Array, Array]:
            """Its rows' floors to the later groups, and all rows' floors to its groups."""
            first, last = groups[span[0]], groups[span[1] - 1]
            forth = np.full((len(starts) - 1, span[1] - span[0]), np.inf)
            back = np.full((last + 1 - first, len(cores)), np.inf)
            for tile in screen.tiles(span, (starts[first + 1], len(groups))):
                _lower(tile, groups, starts, cores, forth, back)
            return forth, back[:, : len(groups)]

        spans = blocks.spans(len(groups), SIDE // 2)
        for (low, high), (forth, back) in zip(spans, blocks.run(measure, spans, "Linking rows"), strict=True):
            for part, found in (
                (self.table[:, low:high], forth),
                (self.table[groups[low] :][: len(back)], back),
            ):
                np.minimum(part, found, out=part)

    def among(self, groups: Array) -> Array:
        """For each row, a weight that no row of another of these groups is under."""
        groups, lower_bounds = groups[self.order], np.full(len(groups), np.inf)
        for start, to_group in zip(self.starts, self.table, strict=False):
            np.minimum(lower_bounds, to_group, out=lower_bounds, where=groups != groups[start])
        by_row = np.empty(len(groups))
        by_row[self.order] = lower_bounds
        return by_row


@kernel
def _lower(tile: Tile, groups: Array, starts: Array, cores: Array, forth: Array, back: Array) -> None:
    far = splat(np.inf)
    for i in range(tile.top, tile.top + len(tile.products)):
        own = groups[i] - groups[tile.top]
        for group in range(max(groups[i] + 1, groups[tile.left]), groups[tile.right - 1] + 1):
            start, stop, best = max(starts[group], tile.left), min(starts[group + 1], tile.right), far
            for j in range(start - start % WIDTH, stop, WIDTH):
                weights = greater(greater(bracket_at(tile, i, j)[0], load(cores, (j,))), splat(cores[i]))
                if j < start or j + WIDTH > stop:
                    weights = select(mask_between(0, start - j, stop - j), weights, far)
                best = lesser(best, weights)
                store(back, (own, j), lesser(load(back, (own, j)), weights))
            forth[group, i - tile.top] = min(forth[group, i - tile.top], least(best))
