"""A k-d tree for each cluster, with a multipole expansion in each of its larger nodes, called cells."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import helper, kernel
from ...compute.simd import WIDTH, greater, load, most, multiply_add, splat, total
from ...geometry.distances.panels import pack
from ...geometry.space import Space
from .. import kdtree
from ..powers import whole_power
from . import flat, sphere
from .flat import ORDER, SMALL, Terms
from .laws import PLANE, SPACE, SPHERE, Law, offsets_from, point_in, term_at

# It costs less to measure a cell of fewer panels than this pair by pair.
FEWEST_PANELS = {PLANE: 3, SPACE: 6, SPHERE: 2}
START, STOP, RIGHT, SLOT = range(4)  # the columns of ``Forest.cells``
# These are the columns of ``Forest.balls``, after the three of the centre. SPREAD is the rows' mean squared
# distance from their centroid, which takes three columns too.
RADIUS, MASS, TAIL, NOISE, SPREAD, CENTROID = range(3, 9)
_BLOCK_CELLS = 256
_NARROWEST = 1e-140  # The square of a smaller radius may have underflowed.


class Forest(NamedTuple):
    """The clusters' rows in tree order, and their cells in preorder, so that a left child follows its parent.

    Each cluster is padded to whole panels with repeats of its last row, which weigh 0.
    """

    points: Array  # panels
    weights: Array  # by panel
    boxes: Array  # each panel's least and then greatest coordinates, themselves packed in panels
    rows: Array  # each position's index among the given rows, or their count for padding
    roots: Array  # each cluster's first cell
    cells: Array  # each cell's range of positions, its right child or 0, and its row of coefficients or -1
    # At a distance of radius / θ from the centre, an expansion errs by at most
    # tail · θ^(ORDER + 1 − power) / (1 − growth · θ) + noise · θ^(SMALL − power).
    # Without an expansion, the tail is infinite.
    balls: Array
    large: Array  # the coefficients of each expansion that need float64
    small: Array  # the others
    growth: float
    law: Law


def forest_of(space: Space, rows: Array, weights: Array | None, starts: Array, law: Law) -> Forest:
    """Return the forest of these rows, of which cluster i has those from ``starts[i]`` to the next start."""
    shape, sizes = len(law.shape), np.diff(starts)
    tree, roots = _trees(space, rows, starts)
    lows, highs, n_panels = tree.boxes[:, 0], tree.boxes[:, 1], tree.stop - tree.first
    has_extent = (highs - lows).max(axis=1) > 0
    parents = np.flatnonzero(has_extent & (n_panels >= 2 * FEWEST_PANELS[shape]))
    rights, is_cell = parents + 2 * n_panels[parents + 1], np.zeros(len(lows), bool)
    is_cell[roots] = is_cell[parents + 1] = is_cell[rights] = True
    nodes, numbers = np.flatnonzero(is_cell), is_cell.cumsum() - 1
    expands = has_extent[nodes] & (n_panels[nodes] >= FEWEST_PANELS[shape])

    cells, balls = np.zeros((len(nodes), 4), np.int64), np.zeros((len(nodes), CENTROID + 3))
    cells[:, START], cells[:, STOP] = WIDTH * tree.first[nodes], WIDTH * tree.stop[nodes]
    # A cluster of one panel is never reordered, so its padding is last and can be skipped.
    cells[numbers[roots], STOP] -= np.maximum(WIDTH - sizes, 0)
    cells[numbers[parents], RIGHT] = numbers[rights]
    cells[:, SLOT] = np.where(expands, expands.cumsum() - 1, -1)
    balls[:, : lows.shape[1]] = lows[nodes] + (highs[nodes] - lows[nodes]) / 2
    terms = flat.terms_for(PLANE if shape == SPHERE else shape, law.power)
    largest, growth = sphere.OMITTED_TERMS if shape == SPHERE else flat.omitted_terms(law.power)
    n_large, n_small = terms.starts[SMALL], terms.starts[-1] - terms.starts[SMALL]
    large = np.empty((expands.sum(), sphere.N_COEFFICIENTS if shape == SPHERE else n_large))
    small = np.empty((expands.sum(), 0 if shape == SPHERE else n_small), np.float32)
    counted = tree.rows < len(rows) if weights is None else np.append(weights, 0.0)[tree.rows]
    by_panel = counted.astype(np.float64, copy=False).reshape(-1, WIDTH)
    boxes = pack(tree.boxes[tree.leaf_node].reshape(len(tree.points), -1))
    forest = Forest(
        tree.points, by_panel, boxes, tree.rows, numbers[roots], cells, balls, large, small, growth, law
    )

    def expand(span: tuple[int, int]) -> None:
        _expand(forest, span, terms, largest, np.zeros((span[1] - span[0], terms.starts[-1])))

    blocks.each(expand, blocks.spans(len(cells), _BLOCK_CELLS), "Summarising rows")
    return forest


def _trees(space: Space, rows: Array, starts: Array) -> tuple[kdtree.Tree, Array]:
    n_panels = -(-np.diff(starts) // WIDTH)
    ends = starts[1:].repeat(WIDTH * n_panels - np.diff(starts))
    points = space.pack(np.insert(rows, ends, rows[ends - 1])).values
    if points.shape[1] == 1:
        points = np.concatenate([points, np.zeros_like(points)], axis=1)
    return kdtree.forest(points, np.insert(np.arange(len(rows)), ends, len(rows)), n_panels, is_even=False)


@helper
def _panels_of(forest: Forest, cell: int) -> tuple[Array, Array]:
    """Return a cell's panels, and their weights."""
    first, stop = forest.cells[cell, START] // WIDTH, (forest.cells[cell, STOP] + WIDTH - 1) // WIDTH
    return forest.points[first:stop], forest.weights[first:stop]


@kernel
def _expand(forest: Forest, span: tuple[int, int], terms: Terms, largest: float, moments: Array) -> None:
    """Complete the balls of a range of cells, and fill their coefficients. Children go before parents."""
    law = forest.law
    for cell in range(span[1] - 1, span[0] - 1, -1):
        (points, weights), ball, slot = _panels_of(forest, cell), forest.balls[cell], forest.cells[cell, SLOT]
        if len(law.shape) == SPHERE and slot >= 0:
            length = math.sqrt(ball[0] ** 2 + ball[1] ** 2 + ball[2] ** 2)
            for j in range(3):
                ball[j] = ball[j] / length if length > 0.1 else points[0, j, 0]
        _describe(points, weights, ball, law)
        radius, tail = ball[RADIUS], splat(0.0)
        fits = _NARROWEST < radius < (sphere.WIDEST if len(law.shape) == SPHERE else np.inf)
        if slot < 0 or not fits:
            continue
        for panel in range(len(points)):
            shares = _squared_radii(points[panel], ball, law) * splat(1 / radius**2)
            tail = multiply_add(whole_power(shares, (ORDER + 1) // 2), load(weights, (panel, 0)), tail)
        scale = radius if law.power == 1 else most(term_at(splat(radius**2), law))
        ball[TAIL] = largest * scale * total(tail)
        if len(law.shape) == SPHERE:
            sphere.expand(points, weights, ball, radius, forest.large[slot])
            continue
        _add_moments(forest, cell, span, terms, moments)
        own, large, small = moments[cell - span[0]], forest.large[slot], forest.small[slot]
        low, high = flat.set_coefficients(own, ball[MASS], terms, large, small)
        ball[NOISE] = ball[MASS] * scale * low
        ball[TAIL] += ball[MASS] * scale * high


@helper
def _add_moments(forest: Forest, cell: int, span: tuple[int, int], terms: Terms, moments: Array) -> None:
    """Add up a cell's moments from those of its children that this block has, and else from their rows."""
    right, ball, own = forest.cells[cell, RIGHT], forest.balls[cell], moments[cell - span[0]]
    for side in range(2 if right else 1):
        part = cell if not right else right if side else cell + 1
        child, scale = forest.balls[part], 1 / ball[RADIUS]
        if cell < part < span[1] and child[TAIL] < np.inf:
            offsets = (child[0] - ball[0]) * scale, (child[1] - ball[1]) * scale, (child[2] - ball[2]) * scale
            flat.add_shifted(moments[part - span[0]], offsets, child[RADIUS] * scale, terms, own)
        else:
            points, weights = _panels_of(forest, part)
            flat.add_rows(points, weights, ball, ball[RADIUS], terms, own)


@helper
def _squared_radii(panel: Array, centre: Array, law: Law) -> Any:
    rdists = offsets_from(point_in(panel, law.shape), centre, law.shape)[1]
    return sphere.projected(rdists) if len(law.shape) == SPHERE else rdists


@helper
def _describe(points: Array, weights: Array, ball: Array, law: Law) -> None:
    """Fill in a cell's radius, mass, spread and centroid, given its centre."""
    farthest = mass = squares = x = y = z = splat(0.0)
    for panel in range(len(points)):
        offsets, rdists = offsets_from(point_in(points[panel], law.shape), ball, law.shape)
        weight = load(weights, (panel, 0))
        farthest = greater(farthest, _squared_radii(points[panel], ball, law))
        mass, squares = mass + weight, squares + weight * rdists
        x, y, z = x + weight * offsets[0], y + weight * offsets[1], z + weight * offsets[2]
    ball[RADIUS], ball[MASS], ball[TAIL] = math.sqrt(most(farthest)), total(mass), np.inf
    scale, sums = 1 / total(mass), (total(x), total(y), total(z))
    ball[SPREAD] = total(squares) * scale
    for j in range(points.shape[1]):
        ball[CENTROID + j] = ball[j] + sums[j] * scale
        ball[SPREAD] -= (sums[j] * scale) ** 2
