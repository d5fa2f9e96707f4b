"""The multipole expansion of great-circle distance.

Project the sphere stereographically, so that a cell's centre is 0 and a row at an angle ρ from it is the
complex number w, with |w| = tan(ρ/2). For a far point at the angle d along the real axis,

    ∂ arc / ∂w = −G(w)^(−1/2) G(w̄)^(1/2) / (1 + |w|²),  where G(w) = 1 − 2w cot d − w².

Let Aₐ and B_b be the Taylor coefficients of G^(−1/2) and G^(1/2). Integrating from 0 to w gives

    arc = d − 2 Re Σ Aₐ B_b w^(a+1) w̄^b ∫₀¹ t^(a+b) / (1 + t²|w|²) dt.

A and B depend on the far point alone, and the rest is a moment of the cell's rows. G's roots are tan(d/2)
and −cot(d/2), so the series is slow near the cell and near its antipode. The cell's radius is the greatest
2|w|, which is also the unit of 2w.
"""

import math
from typing import Any

from ..._base.types import Array
from ...compute.jit import choice, helper
from ...compute.simd import WIDTH, greater, load, multiply_add, root, splat, store, total
from ...compute.stack import on_stack
from ...geometry.distances.panels import ARC, linked
from .flat import ORDER

# A cell's coefficients are its two axes, its mass, and then the moments. With m = a + 1 − b and
# j = min(a + 1, b), each pair (|m|, j) has a real and an imaginary moment.
_MASS, _MOMENTS = 6, 7
N_COEFFICIENTS = _MOMENTS + 2 * sum((ORDER - m) // 2 + 1 for m in range(ORDER + 1))
# Scaled by G's nearer root, each |Aₐ| is at most 1 and the |B_b| add up to at most 4.
OMITTED_TERMS = 4 / (ORDER + 1), 1.0
WIDEST = 1.0  # No point is far enough from both a wider cell and its antipode.
# Rounded rows lie off the sphere. Their heights differ by less than this, which changes a chord of length R
# by less than its square over R.
ROUGHNESS = 1e-15
_EXTRA_STEPS = 48  # The integrals' recurrence loses three quarters of its starting error every two steps.
_ARC = choice(ARC)
_new_table = on_stack(2, ORDER + 2, WIDTH)


@helper
def projected(rdists: Any) -> Any:
    """Return (2|w|)² for rows at these squared chords from a cell's centre."""
    return rdists / greater(splat(1.0) - splat(0.25) * rdists, splat(0.25))  # The cap is far past WIDEST.


@helper
def _along(offsets: Any, axis: Array) -> Any:
    return offsets[0] * splat(axis[0]) + offsets[1] * splat(axis[1]) + offsets[2] * splat(axis[2])


@helper
def _set_axes(centre: Array, axes: Array) -> None:
    """Fill ``axes`` with two unit vectors at right angles to the centre and to each other."""
    x, y, z = centre[0], centre[1], centre[2]
    sign = math.copysign(1.0, z)
    k = 1 / (1 + abs(z))  # These are two columns of the reflection that takes the farther pole to the centre.
    axes[0], axes[1], axes[2] = 1 - k * x * x, -k * x * y, -sign * x
    axes[3], axes[4], axes[5] = -k * x * y, 1 - k * y * y, -sign * y


@helper
def expand(points: Array, weights: Array, centre: Array, radius: float, out: Array) -> None:
    """Set ``out`` to the cell's two axes, its total weight and its moments."""
    integrals, one = _new_table()[0], splat(1.0)
    for term in range(len(out)):
        out[term] = 0.0
    _set_axes(centre, out)
    for panel in range(len(points)):
        x, y = load(points, (panel, 0, 0)) - splat(centre[0]), load(points, (panel, 1, 0)) - splat(centre[1])
        z = load(points, (panel, 2, 0)) - splat(centre[2])
        scale = splat(1 / radius) / (one - splat(0.25) * (x * x + y * y + z * z))
        u, v = _along((x, y, z), out) * scale, _along((x, y, z), out[3:]) * scale
        square = u * u + v * v
        falling, later, latest = square * splat(-0.25 * radius * radius), splat(0.0), splat(0.0)
        for degree in range(ORDER + _EXTRA_STEPS, 0, -1):
            later, latest = multiply_add(falling, latest, splat(1 / degree)), later
            store(integrals, (min(degree, ORDER + 1), 0), later)
        store(integrals, (0, 0), splat(0.0))
        real, imaginary, term = load(weights, (panel, 0)), splat(0.0), _MOMENTS
        out[_MASS] += total(real)
        for m in range(ORDER + 1):
            power = one
            for degree in range(m, ORDER + 1, 2):
                radial = power * load(integrals, (degree, 0))
                out[term] += total(real * radial)
                out[term + 1] += total(imaginary * radial)
                power, term = power * square, term + 2
            real, imaginary = real * u - imaginary * v, real * v + imaginary * u


@helper
def summed_arcs(offsets: Any, rdists: Any, radius: float, coefficients: Array) -> Any:
    """Return a cell's summed distances to points at these offsets and squared chords from its centre."""
    table, zero = _new_table(), splat(0.0)
    u, v = _along(offsets, coefficients), _along(offsets, coefficients[3:])
    cosecant = splat(1.0) / root(u * u + v * v)
    u, v = u * cosecant, v * cosecant
    slope, bend = (splat(0.5) - splat(0.25) * rdists) * cosecant * splat(radius), 0.25 * radius * radius
    a, b, a_before, b_before = splat(1.0), splat(1.0), zero, zero
    store(table, (0, 0, 0), zero)  # Row 0 holds Aₖ at k + 1, and row 1 holds Bₖ at k.
    for k in range(ORDER + 1):
        store(table, (0, k + 1, 0), a)
        store(table, (1, k, 0), b)
        step = 1 / (k + 1)
        a, a_before = splat((2 * k + 1) * step) * slope * a + splat(k * step * bend) * a_before, a
        b, b_before = splat((2 * k - 1) * step) * slope * b + splat((k - 2) * step * bend) * b_before, b
    real, imaginary, term = zero, zero, len(coefficients)
    for m in range(ORDER, -1, -1):  # This is Horner's rule in the direction of the far point.
        real, imaginary = real * u + imaginary * v, imaginary * u - real * v
        for j in range((ORDER - m) // 2, -1, -1):
            factor, term = load(table, (0, m + j, 0)) * load(table, (1, j, 0)), term - 2
            if m:
                factor = multiply_add(load(table, (0, j, 0)), load(table, (1, m + j, 0)), factor)
            real = multiply_add(factor, splat(coefficients[term]), real)
            imaginary = multiply_add(factor, splat(coefficients[term + 1]), imaginary)
    return splat(coefficients[_MASS]) * linked(rdists, _ARC) - splat(radius) * real
