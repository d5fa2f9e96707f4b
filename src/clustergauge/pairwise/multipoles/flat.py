"""The multipole expansion of a power of Euclidean distance, in two or three columns.

Let y be a row and x a far point, both relative to the centre of the row's cell, and let u = x / |x|². Then

    |x − y|^ν = |x|^ν (1 − 2 u·y + |u|²|y|²)^(ν/2) = |x|^ν Σₙ Cₙ(cos γ) (|y| / |x|)ⁿ,

where γ is the angle between x and y, and Cₙ is Gegenbauer's polynomial for λ = −ν/2. Each term is a
polynomial of degree n in u. So the terms up to ``ORDER``, summed over the cell's rows, are one polynomial
in u, whose coefficients follow from the rows' moments. The cell's radius is the unit of y and of 1/u.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import HAS_AVX2, Choice, choice, frozen, helper
from ...compute.polynomials import monomials, polynomial
from ...compute.simd import WIDTH, load, multiply_add, shifted, splat, store, total
from ...compute.stack import on_stack
from ...compute.vectors import add_scaled
from ...geometry.distances.panels import panel_count
from .laws import PLANE

ORDER = 15  # A vector holds one column's powers up to this. It is odd, so the first omitted term is even.
SMALL = 7  # From this degree on, terms are so small that float32 serves. Its rounding is part of the bound.
_USUAL = 0.33  # the ratio of radius to distance, θ, at which the bound on that rounding is tightest
_LARGE_DEGREES, _SMALL_DEGREES = (choice(0), choice(SMALL)), (choice(SMALL), choice(ORDER + 1))
_CHUNK = 8  # The powers of this many panels fit in the first cache.
_new_powers, _new_factors = on_stack(ORDER + 1, _CHUNK, WIDTH), on_stack(4, _CHUNK, WIDTH)
_new_terms, _new_shifts = on_stack(math.comb(ORDER + 3, 3) + WIDTH), on_stack(ORDER + 2, WIDTH)
_BINOMIALS = np.array([[math.comb(n, k) for n in range(WIDTH)] for k in range(ORDER + 1)], np.float64)


class Terms(NamedTuple):
    """The tables that turn a cell's rows into the coefficients of its polynomial."""

    places: Array  # the term with each exponent of the first, the middle (if any) and the last column
    starts: Array  # the first term of each degree
    mixing: Array  # [p, i] is what moment i adds to the p-th sixteen coefficients of its degree.
    roundings: Array  # the error in float32 for each unit of a coefficient, over θ^SMALL and θ^(ORDER + 1)


@functools.cache
def terms_for(width: int, power: int) -> Terms:
    terms, lam = monomials(width, ORDER), -power / 2
    exponents = np.array(list(terms))
    places = np.zeros((ORDER + 1,) * width, np.int64)
    places[tuple(exponents.T)] = range(len(terms))
    starts = exponents.sum(axis=1).searchsorted(np.arange(ORDER + 2))
    mixing = np.zeros((len(terms), len(terms)))
    mixing[0, 0] = 1.0

    def raised(degree: int, by: int) -> list[Array]:
        """Return, for each column, the terms of ``degree`` once multiplied by that column's power ``by``."""
        lower = exponents[starts[degree - by] : starts[degree - by + 1]]
        return [places[tuple((lower + by * step).T)] for step in np.eye(width, dtype=int)]

    def block(degree: int) -> Array:
        return mixing[starts[degree] : starts[degree + 1], starts[degree] : starts[degree + 1]]

    for n in range(1, ORDER + 1):  # n Cₙ = 2 (n + λ − 1) (u·y) Cₙ₋₁ − (n + 2λ − 2) |u|²|y|² Cₙ₋₂
        for both in raised(n, 1):
            mixing[np.ix_(both, both)] += 2 * (n + lam - 1) / n * block(n - 1)
        for of_y in raised(n, 2) if n > 1 else ():
            for of_u in raised(n, 2):
                mixing[np.ix_(of_y, of_u)] -= (n + 2 * lam - 2) / n * block(n - 2)
    compact = np.zeros((len(terms), panel_count(starts[-1] - starts[-2]) * WIDTH))
    for n in range(ORDER + 1):
        compact[starts[n] : starts[n + 1], : len(block(n))] = block(n)
    # A term is rounded twice for each degree, or three times if multiply-adds are not fused, and four times
    # more. On the unit sphere, x^a y^b is at most √(a^a b^b / n^n).
    degrees = exponents.sum(axis=1)
    peaks = np.sqrt(((exponents / np.maximum(degrees, 1)[:, None]) ** exponents).prod(axis=1))
    usual = ((2 if HAS_AVX2 else 3) * degrees + 5) * 2.0**-24 * peaks * _USUAL**degrees
    # By convexity, θⁿ is at most a blend of θ^SMALL and θ^(ORDER + 1) that equals it at the usual θ.
    blend = (degrees - SMALL) / (ORDER + 1 - SMALL)
    roundings = np.array([usual * (1 - blend) / _USUAL**SMALL, usual * blend / _USUAL ** (ORDER + 1)])
    places = places.reshape(ORDER + 1, -1, ORDER + 1)
    return Terms(
        frozen(places, np.int64),
        frozen(starts, np.int64),
        frozen(compact.reshape(len(terms), -1, WIDTH).swapaxes(0, 1)),
        frozen(roundings),
    )


def omitted_terms(power: int) -> tuple[float, float]:
    """Return (c, g) such that |Cₙ| ≤ c·g^(n − ORDER − 1) for every omitted n. ``power`` is 1 or negative."""
    n = ORDER + 1
    if power == 1:  # For even n the greatest |Cₙ| is |Cₙ(0)|, and it falls with n (Szegő, Theorem 7.33.1).
        return math.comb(n, n // 2) / (2**n * (n - 1)), 1.0
    return math.comb(n - power - 1, n), (n - power) / (n + 1)  # Here the greatest is Cₙ(1).


@helper
def add_rows(
    points: Array, weights: Array, centre: Array, radius: float, terms: Terms, moments: Array
) -> None:
    """Add the moments of these panels about a centre."""
    places, width = terms.places, points.shape[1]
    powers, factors, scale = _new_powers(), _new_factors(), splat(1 / radius)
    for low in range(0, len(points), _CHUNK):
        count = min(_CHUNK, len(points) - low)
        for i in range(count):
            for j in range(2):
                store(factors, (j, i, 0), (load(points, (low + i, j, 0)) - splat(centre[j])) * scale)
            store(factors, (2, i, 0), load(weights, (low + i, 0)))
            last = (load(points, (low + i, width - 1, 0)) - splat(centre[width - 1])) * scale
            power = splat(1.0)
            for c in range(ORDER + 1):
                store(powers, (c, i, 0), power)
                power = power * last
        for a in range(ORDER + 1):
            for i in range(count):  # Rows 2 and 3 hold the weights times xᵃ, and times xᵃyᵇ.
                store(factors, (3, i, 0), load(factors, (2, i, 0)))
                store(factors, (2, i, 0), load(factors, (2, i, 0)) * load(factors, (0, i, 0)))
            for b in range(min(ORDER + 1 - a, places.shape[1])):
                for c in range(ORDER + 1 - a - b):
                    moment = splat(0.0)
                    for i in range(count):
                        moment = multiply_add(load(factors, (3, i, 0)), load(powers, (c, i, 0)), moment)
                    moments[places[a, b, c]] += total(moment)
                for i in range(count):
                    store(factors, (3, i, 0), load(factors, (3, i, 0)) * load(factors, (1, i, 0)))


@helper
def add_shifted(child: Array, offsets: Any, scale: float, terms: Terms, moments: Array) -> None:
    """Add a child's moments, which are overwritten. In its parent's units, y is ``offsets + scale * y``."""
    places, shifts, width = terms.places, _new_shifts(), 2 if terms.places.shape[1] == 1 else 3
    moved = shifts[ORDER + 1]
    for j in range(width):
        moved[0] = 1.0
        for n in range(ORDER):
            moved[n + 1] = moved[n] * offsets[j]
        powers = load(moved, (0,))
        for k in range(ORDER + 1):  # Row k has what yᵏ adds to each power of offset + scale · y.
            store(shifts, (k, 0), powers * load(_BINOMIALS, (k, 0)))
            powers = shifted(powers) * splat(scale)
        # Each line of terms differs in the exponent of column j alone.
        for first in range(ORDER + 1):
            for second in range(min(ORDER + 1 - first, places.shape[1])):
                if j == width - 1:
                    line = places[first, second]
                else:
                    line = places[first, :, second] if j else places[:, second, first]
                sums = splat(0.0)
                for k in range(ORDER + 1 - first - second):
                    sums = multiply_add(splat(child[line[k]]), load(shifts, (k, 0)), sums)
                store(moved, (0,), sums)
                for n in range(ORDER + 1 - first - second):
                    child[line[n]] = moved[n]
    add_scaled(moments, child, 1.0)


@helper
def set_coefficients(moments: Array, mass: float, terms: Terms, large: Array, small: Array) -> Any:
    """Fill a cell's coefficients for each unit of mass. Return the two parts of their rounding's bound."""
    coefficients, low_part, high_part = _new_terms(), 0.0, 0.0
    for degree in range(ORDER + 1):
        low, high = terms.starts[degree], terms.starts[degree + 1]
        for start in range(0, high - low, WIDTH):  # The next degree overwrites what is stored past ``high``.
            sums = splat(0.0)
            for term in range(low, high):
                sums = multiply_add(splat(moments[term]), load(terms.mixing, (start // WIDTH, term, 0)), sums)
            store(coefficients, (low + start,), sums / splat(mass))
    for term in range(len(large)):
        large[term] = coefficients[term]
    for term in range(len(large), len(moments)):
        small[term - len(large)] = coefficients[term]
        low_part += abs(coefficients[term]) * terms.roundings[0, term]
        high_part += abs(coefficients[term]) * terms.roundings[1, term]
    return low_part, high_part


@helper
def series(offsets: Any, rdists: Any, radius: float, large: Array, small: Array, shape: Choice) -> Any:
    """Return a cell's mean |x − y|^ν over |x|^ν, for points at these offsets and squared distances."""
    scale = splat(radius) / rdists
    u = offsets[0] * scale, offsets[1] * scale, offsets[2] * scale
    if len(shape) == PLANE:
        return polynomial(large, _LARGE_DEGREES, u[:2]) + polynomial(small, _SMALL_DEGREES, u[:2])
    return polynomial(large, _LARGE_DEGREES, u) + polynomial(small, _SMALL_DEGREES, u)
