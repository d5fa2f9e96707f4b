"""Inverse powers of sixteen squared distances at once, for DBCV's densities."""

from typing import Any

from ..compute.jit import helper
from ..compute.simd import ALL, root, select, splat

IN_RANGE = 1e250  # A sum within this factor of 1 has lost nothing to overflow or underflow.


@helper
def whole_power(base: Any, exponent: int) -> Any:
    result = base if exponent & 1 else splat(1.0)
    while exponent > 1:
        base, exponent = base * base, exponent >> 1
        result = result * base if exponent & 1 else result
    return result


@helper
def two_ratios(unit: Any, k0: Any, k1: Any) -> tuple[Any, Any]:
    """Return unit / k0 and unit / k1, mostly from one division. A k of 0 or infinity gives 0."""
    both, zero = k0 * k1, splat(0.0)
    if (splat(1 / IN_RANGE) < both) & (both < splat(IN_RANGE)) == ALL:
        inverse = unit / both
        return inverse * k1, inverse * k0
    return select(zero < k0, unit / k0, zero), select(zero < k1, unit / k1, zero)


@helper
def half_power(ratios: Any, power: int) -> Any:
    if power == 4:  # This is the default in two columns, where the loop of ``whole_power`` would be felt.
        return ratios * ratios
    return whole_power(ratios, power >> 1) * root(ratios) if power & 1 else whole_power(ratios, power >> 1)
