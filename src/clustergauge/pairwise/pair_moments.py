"""The number, the sum and the sum of squares of the lengths of some pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute.jit import kernel
from ..compute.simd import WIDTH, load, multiply_add, splat, total
from .pairs import Pairs, Run


class Moments(NamedTuple):
    """Weighted sums over pairs. Offsets are from the typical length, so that a variance loses no digits."""

    weight: float
    lengths: float
    offsets: float
    squared_offsets: float


def moments_of(pairs: Pairs, weights: Array | None, copies: float = 0.0) -> Moments:
    """Return the pairs' moments. ``copies`` is the weight of further pairs, whose length is 0."""
    typical = pairs.typical

    def add_up(runs: Iterator[Run]) -> Array:
        sums = np.zeros(4)
        for lengths, counted in runs:
            if counted is None:
                _add_moments(lengths, typical, sums)
            else:
                weighted = counted * (offsets := lengths - typical)
                sums += counted.sum(), (counted * lengths).sum(), weighted.sum(), (weighted * offsets).sum()
        return sums

    return Moments(
        *sum(pairs.fold(add_up, weights), copies * np.array([1, 0, -typical, typical**2])).tolist()
    )


@kernel
def _add_moments(lengths: Array, typical: float, sums: Array) -> None:
    whole = len(lengths) - len(lengths) % WIDTH
    plain = shifted = squared = splat(0.0)
    for i in range(0, whole, WIDTH):
        values = load(lengths, (i,))
        offsets = values - splat(typical)
        plain, shifted, squared = plain + values, shifted + offsets, multiply_add(offsets, offsets, squared)
    sums[0] += len(lengths)
    sums[1] += total(plain)
    sums[2] += total(shifted)
    sums[3] += total(squared)
    for i in range(whole, len(lengths)):
        sums[1] += lengths[i]
        sums[2] += lengths[i] - typical
        sums[3] += (lengths[i] - typical) ** 2
