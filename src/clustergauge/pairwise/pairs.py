"""The distances within clusters, or between them, as a stream that visits each pair of rows once."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import Choice, choice, frozen, kernel
from ..compute.simd import WIDTH, element, load, multiply_add, splat, store
from ..data.labels.codes import Partition
from ..geometry.distances.base import Packed
from ..geometry.distances.panels import SAME, linked
from ..geometry.space import Space
from ..sampling import evenly_spaced

Result = TypeVar("Result")
Run = tuple[Array, Array | None]  # some pairs' lengths, and their weights if they have any
_TRIED_ROWS = 32
_DRAWN_AT_ONCE = 64  # Drawn pairs are the diagonal of a tile, so the tile is kept small.


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some pairs of ``rows``, in which row i is paired with those from ``starts[i]`` up to ``stops[i]``.

    A length is a distance times ``scale``, a power of two that keeps sums of squares in a float's range.
    """

    space: Space
    rows: Packed
    starts: Array
    stops: Array
    scale: float
    typical: float  # one of the lengths of the whole data, near their median

    @property
    def count(self) -> int:
        return int((self.stops - self.starts).sum())

    def fold(
        self, visit: Callable[[Iterator[Run]], Result], weights: Array | None = None
    ) -> Iterator[Result]:
        """Yield ``visit(runs)`` for each block of the pairs. Each run overwrites the one before it."""
        spans = blocks.spans(len(self.rows), self.space.distance.rows_per_block(len(self.rows), 128))
        return blocks.run(lambda span: visit(self._runs(slice(*span), weights)), spans, "Comparing all pairs")

    def _runs(self, block: slice, weights: Array | None) -> Iterator[Run]:
        starts, stops = frozen(self.starts[block], np.int64), frozen(self.stops[block], np.int64)
        if (starts == stops).all():
            return
        distance, ids, room = self.space.distance, self.rows.ids, np.empty((2, 0))
        for low, tile in distance.tiles(
            self.space.pack(ids[block]), self.rows, int(starts[0]), int(stops[-1])
        ):
            if room.shape[1] < tile.size:
                room = np.empty((1 if weights is None else 2, tile.size))
            count = _gather(frozen(tile), low, starts, stops, choice(distance.link), self.scale, room[0])
            if weights is not None:
                products = np.outer(weights[ids[block]], weights[ids[low : low + tile.shape[1]]])
                _gather(frozen(products), low, starts, stops, choice(SAME), 1.0, room[1])
            yield room[0, :count], None if weights is None else room[1, :count]

    def drawn(self, rng: np.random.Generator, count: int) -> Array:
        """Return the lengths of ``count`` pairs, each drawn from all of these with equal chance."""
        ends = (self.stops - self.starts).cumsum()
        tickets = rng.integers(ends[-1], size=count)
        first = ends.searchsorted(tickets, "right")
        one, other = self.rows.ids[first], self.rows.ids[self.stops[first] - (ends[first] - tickets)]
        parts = (slice(*span) for span in blocks.spans(count, _DRAWN_AT_ONCE))
        rdists = np.concatenate(
            [self.space.rdists(one[part], other[part]).diagonal().copy() for part in parts]
        )
        return self.space.distance.lengths(rdists) * self.scale


def within_and_between(space: Space, partition: Partition) -> tuple[Pairs, Pairs]:
    """Return the pairs of clustered rows that share a cluster, and those that do not."""
    order, n_rows = partition.order, partition.n_members
    tried = np.sort(
        space.distance.lengths(space.rdists(order[evenly_spaced(n_rows, _TRIED_ROWS)])), axis=None
    )
    scale = math.ldexp(1.0, min(-math.frexp(tried[-1])[1], 1000))
    rows, typical = space.pack(order), float(tried[len(tried) // 2]) * scale
    ends = np.repeat(partition.starts[1:], partition.sizes)
    return (
        Pairs(space, rows, np.arange(1, n_rows + 1), ends, scale, typical),
        Pairs(space, rows, ends, np.full(n_rows, n_rows), scale, typical),
    )


@kernel
def _gather(
    tile: Array, low: int, starts: Array, stops: Array, link: Choice, scale: float, out: Array
) -> int:
    """Write the lengths of the tile's wanted pairs one after another in ``out``, and return their number."""
    # Adding 0 turns -0 into 0, so that bits sort as values do.
    count, factor, zero = 0, splat(scale), splat(0.0)
    for i in range(len(tile)):
        start, stop = max(starts[i] - low, 0), min(stops[i] - low, tile.shape[1])
        if stop - start >= WIDTH:
            for step in range(start, stop, WIDTH):
                j = min(step, stop - WIDTH)
                store(out, (count + j - start,), multiply_add(linked(load(tile, (i, j)), link), factor, zero))
        else:
            for j in range(start, stop):
                out[count + j - start] = element(
                    multiply_add(linked(splat(tile[i, j]), link), factor, zero), 0
                )
        count += max(stop - start, 0)
    return count
