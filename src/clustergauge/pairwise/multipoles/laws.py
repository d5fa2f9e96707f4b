"""The functions of distance that multipoles can sum, and their sums over near rows, taken pair by pair."""

from typing import Any, NamedTuple

from ..._base.types import Array
from ...compute.jit import Choice, choice, helper
from ...compute.simd import WIDTH, load, multiply_add, other_root, root, select, splat
from ...geometry.distances.panels import ARC, ROOT, linked
from ...geometry.space import Space
from ..powers import half_power, two_ratios

PLANE, SPACE, SPHERE = 2, 3, 4  # Rows on the sphere have three columns, and their distance is the arc.
_ARC = choice(ARC)


class Law(NamedTuple):
    """What a row at distance r adds to a sum: r if ``power`` is 1, and else (r² / unit)^(power / 2).

    A negative power adds nothing at distance 0.
    """

    shape: Choice
    power: int = 1
    unit: float = 1.0


def shape_of(space: Space) -> int | None:
    """Return which expansions serve these dense rows, if any do. One column is a line in the plane."""
    if space.distance.link == ARC:
        return SPHERE
    return max(space.n_columns, PLANE) if space.distance.link == ROOT and space.n_columns <= SPACE else None


@helper
def point_in(panel: Array, shape: Choice) -> Any:
    """Return a panel's columns as three vectors. In the plane the third is never read."""
    return load(panel, (0, 0)), load(panel, (1, 0)), load(panel, (1 if len(shape) == PLANE else 2, 0))


@helper
def offsets_from(points: Any, other: Array, shape: Choice) -> Any:
    """Return the offsets of sixteen points from one other, and their squared lengths."""
    x, y = points[0] - splat(other[0]), points[1] - splat(other[1])
    if len(shape) == PLANE:
        return (x, y, y), multiply_add(y, y, x * x)
    z = points[2] - splat(other[2])
    return (x, y, z), multiply_add(z, z, multiply_add(y, y, x * x))


@helper
def term_at(rdists: Any, law: Law) -> Any:
    if len(law.shape) == SPHERE:
        return linked(rdists, _ARC)
    if law.power == 1:
        return root(rdists)
    return half_power(select(splat(0.0) < rdists, splat(law.unit) / rdists, splat(0.0)), -law.power)


@helper
def _two_terms(points: Any, panel: Array, row: int, law: Law) -> Any:
    r0 = offsets_from(points, panel[:, row], law.shape)[1]
    r1 = offsets_from(points, panel[:, row + 1], law.shape)[1]
    if len(law.shape) == SPHERE:
        return linked(r0, _ARC), linked(r1, _ARC)
    if law.power == 1:  # The two kinds of root run side by side, in different parts of the processor.
        return root(r0), other_root(r1)
    r0, r1 = two_ratios(splat(law.unit), r0, r1)
    return half_power(r0, -law.power), half_power(r1, -law.power)


@helper
def sum_by_pairs(points: Any, panels: Array, weights: Array, rows: tuple[int, int], law: Law) -> Any:
    """Return the sums from sixteen points to a range of rows, which starts a panel. It may read one more."""
    even = odd = splat(0.0)
    for row in range(rows[0], rows[1], 2):
        panel, i = row // WIDTH, row % WIDTH
        t0, t1 = _two_terms(points, panels[panel], i, law)
        even = multiply_add(t0, splat(weights[panel, i]), even)
        odd = multiply_add(t1, splat(weights[panel, i + 1]), odd)
    return even + odd
