"""The sums from the rows of a batch to one cluster, within a given error. A batch is sixteen panels in a row.

The cluster's tree is visited level by level, for all panels together, so that a cell's coefficients are used
while they are in the cache. At each level, a panel gives each cell an allowance from the error that it has
not yet spent. A cell whose bound is within that counts as a whole, and the others are opened. The bounds hold
for any rows, so their total limits the error whatever the data.
"""

from typing import Any

import numpy as np

from ..._base.types import Array
from ...compute.jit import helper, subroutine
from ...compute.simd import WIDTH, first_bit, greater, lesser, load, multiply_add, root, select, splat, store
from ...compute.stack import on_stack
from ..powers import whole_power
from . import flat, sphere
from .flat import ORDER, SMALL
from .forest import MASS, NOISE, RADIUS, RIGHT, SLOT, START, STOP, TAIL, Forest
from .laws import PLANE, SPHERE, offsets_from, point_in, sum_by_pairs, term_at

TOLERANCE = 4.5e-11  # the most by which a sum may err, as a share of itself
BLOCK_BATCHES = 8
_NEAREST = 0.75  # With a greater ratio of radius to distance, a polynomial's terms would cancel too much.
# A cell may use twice its equal share of the unspent error, since most use far less than they may. But it
# may never use over a tenth of that error, so that some is left for the deeper levels.
_SHARES, _MOST_SPENT = 2.0, 0.1
# This near to an antipode, an arc from a chord has lost digits. Pairs then give the direct route's rounding.
_ANTIPODE = 1e-4

new_batch, new_vector = on_stack(WIDTH, WIDTH), on_stack(WIDTH)


def new_queue(forest: Forest) -> Array:
    return np.empty((len(forest.cells), 2), np.int64)


@helper
def _distances(forest: Forest, batch: int, centre: Array) -> Any:
    """Return each panel's least distance to a cell's centre or, on the sphere, to that or its antipode."""
    width = 2 if len(forest.law.shape) == PLANE else 3
    near = opposite = zero = splat(0.0)
    for j in range(width):
        low, high = load(forest.boxes, (batch, j, 0)), load(forest.boxes, (batch, width + j, 0))
        outside = greater(greater(low - splat(centre[j]), splat(centre[j]) - high), zero)
        beyond = greater(greater(low + splat(centre[j]), splat(-centre[j]) - high), zero)
        near, opposite = multiply_add(outside, outside, near), multiply_add(beyond, beyond, opposite)
    if len(forest.law.shape) == SPHERE:
        return greater(lesser(root(near) - splat(sphere.ROUGHNESS), root(opposite) - splat(_ANTIPODE)), zero)
    return root(near)


@helper
def _error_bounds(forest: Forest, ball: Array, distances: Any) -> Any:
    """Return the most by which a cell's expansion errs at these distances, or infinity if too near."""
    ratios = splat(ball[RADIUS]) / distances
    room = splat(1.0) - splat(forest.growth) * ratios
    errors = splat(ball[TAIL]) * whole_power(ratios, ORDER + 1 - SMALL) / room + splat(ball[NOISE])
    errors = errors * whole_power(ratios, SMALL - forest.law.power)
    if len(forest.law.shape) == SPHERE:
        errors = errors + splat(ball[MASS] * sphere.ROUGHNESS**2) / distances
    return select(splat(1 - _NEAREST) <= room, errors, splat(np.inf))


@helper
def _whole_cell(points: Any, ball: Array, slot: int, forest: Forest) -> Any:
    law = forest.law
    offsets, rdists = offsets_from(points, ball, law.shape)
    if len(law.shape) == SPHERE:
        return sphere.summed_arcs(offsets, rdists, ball[RADIUS], forest.large[slot])
    # A branch after the series would make LLVM load every coefficient before it uses any.
    whole = term_at(rdists, law) * splat(ball[MASS])
    large, small = forest.large[slot], forest.small[slot]
    return whole * flat.series(offsets, rdists, ball[RADIUS], large, small, law.shape)


@subroutine
def sum_to_cluster(
    forest: Forest, batch: int, panels: int, top: int, budgets: Array, queue: Array, sums: Array
) -> None:
    """Set ``sums[i]`` for each panel i in the mask ``panels``, with an error of at most ``budgets[i]``.

    ``top`` is the cell at the root of the cluster's tree.
    """
    cells, law, zero, one = forest.cells, forest.law, splat(0.0), splat(1.0)
    unspent, n_waiting, level, end = load(budgets, (0,)), one, 0, 1
    queue[0, 0], queue[0, 1] = top, panels
    while panels:
        store(sums, (first_bit(panels), 0), zero)
        panels &= panels - 1
    while level < end:
        allowed = unspent * splat(_SHARES) / n_waiting
        n_waiting, visited, level = zero, level, end
        for place in range(visited, level):
            cell, asking = queue[place, 0], queue[place, 1]
            ball, rows = forest.balls[cell], (cells[cell, START], cells[cell, STOP])
            errors = _error_bounds(forest, ball, _distances(forest, batch, ball))
            far = asking & (errors < lesser(allowed, unspent * splat(_MOST_SPENT)))
            unspent = select(far, unspent - errors, unspent)
            if cells[cell, RIGHT] and asking != far:
                queue[end, 0], queue[end + 1, 0] = cell + 1, cells[cell, RIGHT]
                queue[end, 1] = queue[end + 1, 1] = asking & ~far
                n_waiting, end, asking = n_waiting + select(asking & ~far, splat(2.0), zero), end + 2, far
            while asking:
                i, asking = first_bit(asking), asking & (asking - 1)
                points = point_in(forest.points[batch * WIDTH + i], law.shape)
                if far >> i & 1:
                    part = _whole_cell(points, ball, cells[cell, SLOT], forest)
                elif ball[RADIUS] == 0:  # The cell's rows are copies.
                    part = term_at(offsets_from(points, ball, law.shape)[1], law) * splat(ball[MASS])
                else:
                    part = sum_by_pairs(points, forest.points, forest.weights, rows, law)
                store(sums, (i, 0), load(sums, (i, 0)) + part)
