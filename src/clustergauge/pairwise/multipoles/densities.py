"""Each row's sum of an inverse power of its distances to the other rows of its cluster, for DBCV.

A sum errs by at most ``TOLERANCE`` of itself. Two equal core distances therefore still tie in ``prim``.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import choice, helper, kernel
from ...compute.simd import WIDTH, least, splat
from ...geometry.distances.panels import panel_count
from ...geometry.space import Space
from ...sampling import evenly_spaced
from .forest import RADIUS, RIGHT, START, Forest, forest_of
from .laws import Law, point_in, sum_by_pairs, term_at
from .sums import BLOCK_BATCHES, TOLERANCE, new_batch, new_queue, new_vector, sum_to_cluster

_TRIED_ROWS = 256


def inverse_power_sums(space: Space, rows: Array, shape: int, power: int) -> tuple[Array, float]:
    """Return each row's Σ (unit / rdist)^(power / 2) over the rows that differ from it, and that unit."""
    # A unit that outliers do not move keeps most rows' sums within the range of a float.
    tried = space.distance.embed(space.data[rows[evenly_spaced(len(rows), _TRIED_ROWS)]])
    extent = np.ptp(np.quantile(tried, [0.1, 0.9], axis=0), axis=0).max()
    unit = float(extent or np.ptp(space.pack(rows).values, axis=(0, 2)).max()) ** 2 / len(rows)
    forest = forest_of(space, rows, None, np.array([0, len(rows)]), Law(choice(shape), -power, unit))
    sums = np.empty(len(rows) + 1)  # The padding writes to the last place.
    spans = blocks.spans(panel_count(len(forest.points)), BLOCK_BATCHES)
    blocks.each(lambda span: _measure(forest, span, new_queue(forest), sums), spans, "DBCV: densities")
    return sums[:-1], unit


@helper
def _least_sum(forest: Forest, panel: int) -> float:
    """Return a lower bound on the sums of a panel's rows, from the rows around them."""
    rows = WIDTH * max(panel - 1, 0), WIDTH * min(panel + 2, len(forest.points))
    points = point_in(forest.points[panel], forest.law.shape)
    around = least(sum_by_pairs(points, forest.points, forest.weights, rows, forest.law))
    # Those may all be copies. But any cell of the panel's that has a radius holds a row that differs.
    cell, radius = 0, forest.balls[0, RADIUS]
    while forest.cells[cell, RIGHT]:
        right = forest.cells[cell, RIGHT]
        cell = right if forest.cells[right, START] <= WIDTH * panel else cell + 1
        radius = forest.balls[cell, RADIUS] or radius
    return max(around, least(term_at(splat(4 * radius**2), forest.law)))


@kernel
def _measure(forest: Forest, span: tuple[int, int], queue: Array, out: Array) -> None:
    sums, budgets = new_batch(), new_vector()
    for batch in range(span[0], span[1]):
        n_panels = min(WIDTH, len(forest.points) - WIDTH * batch)
        for i in range(WIDTH):
            budgets[i] = TOLERANCE * _least_sum(forest, WIDTH * batch + i) if i < n_panels else 0.0
        sum_to_cluster(forest, batch, (1 << n_panels) - 1, forest.roots[0], budgets, queue, sums)
        for i in range(n_panels):
            for j in range(WIDTH):
                out[forest.rows[(WIDTH * batch + i) * WIDTH + j]] = sums[i, j]
