"""Lower bounds on a row's mean distance to a cluster, from the centroids of the cluster or of its cells.

Distance is convex, so the mean distance to a cell's rows is at least the distance to their centroid. An arc
is a convex function of its chord, so that holds on the sphere too.
"""

from typing import Any

from ..._base.types import Array
from ...compute.jit import helper, subroutine
from ...compute.simd import WIDTH, absolute, first_bit, greater, multiply_add, root, splat, store
from .forest import CENTROID, MASS, RADIUS, RIGHT, Forest
from .laws import SPHERE, Law, offsets_from, point_in, term_at

ROUNDING = 1e-9  # A centroid errs by less than this share of its cell's radius, besides its last digits.
_MARGIN = 1e-7  # A bound is lowered by this share, which covers the rounding of an arc near an antipode.


@helper
def slack_of(points: Any) -> Any:
    """Return how far the last digits of a centroid near these points can move it."""
    return (absolute(points[0]) + absolute(points[1]) + absolute(points[2])) * splat(2.0**-50)


@helper
def at_least(rdists: Any, slack: Any, law: Law) -> Any:
    """Return a lower bound on the mean distance to rows whose centroid is this far away, within ``slack``."""
    lengths = greater(root(rdists) * splat(1 - _MARGIN) - slack, splat(0.0))
    return term_at(lengths * lengths, law) if len(law.shape) == SPHERE else lengths


@helper
def to_cell(points: Any, slack: Any, ball: Array, law: Law) -> Any:
    rdists = offsets_from(points, ball[CENTROID:], law.shape)[1]
    return at_least(rdists, slack + splat(ROUNDING * ball[RADIUS]), law)


@subroutine
def to_cluster(
    forest: Forest, batch: int, panels: int, top: int, depth: int, queue: Array, out: Array
) -> None:
    """Set ``out[i]`` for each panel i in the mask ``panels``, from the cells this deep under ``top``."""
    queue[0, 0], count, whole = top, 1, forest.balls[top, MASS]
    for _ in range(depth):
        for place in range(count):
            cell = queue[place, 0]
            if forest.cells[cell, RIGHT]:
                queue[place, 0], queue[count, 0] = cell + 1, forest.cells[cell, RIGHT]
                count += 1
    while panels:
        i, panels = first_bit(panels), panels & (panels - 1)
        points, sums = point_in(forest.points[batch * WIDTH + i], forest.law.shape), splat(0.0)
        slack = slack_of(points)
        for place in range(count):
            ball = forest.balls[queue[place, 0]]
            sums = multiply_add(to_cell(points, slack, ball, forest.law), splat(ball[MASS]), sums)
        store(out, (i, 0), sums / splat(whole))
