"""Helpers for kernels: vector arithmetic, sixteen values at a time, and a binary search."""

from .._base.types import Array
from .jit import helper
from .simd import WIDTH, load, multiply_add, splat, store, total


@helper
def dot(a: Array, b: Array) -> float:
    whole = len(a) - len(a) % WIDTH
    sums = splat(0.0)
    for j in range(0, whole, WIDTH):
        sums = multiply_add(load(a, (j,)), load(b, (j,)), sums)
    result = total(sums) if whole else 0.0
    for j in range(whole, len(a)):
        result += a[j] * b[j]
    return result


@helper
def add_scaled(target: Array, values: Array, factor: float) -> None:
    whole = len(target) - len(target) % WIDTH
    for j in range(0, whole, WIDTH):
        store(target, (j,), multiply_add(load(values, (j,)), splat(factor), load(target, (j,))))
    for j in range(whole, len(target)):
        target[j] += values[j] * factor


@helper
def first_at_least(values: Array, low: int, high: int, wanted: int) -> int:
    """Return the first index in [low, high) whose value is >= ``wanted``, by binary search."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low
