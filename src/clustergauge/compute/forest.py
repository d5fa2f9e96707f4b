"""A union-find that many threads may share.

A root is always hooked under a lower one, with one atomic swap. So the sets, and the lowest member
that names each, do not depend on the order in which threads got there.
"""

from .._base.types import Array
from .atomics import swap_if_root
from .jit import helper, kernel


@helper
def find(parents: Array, node: int) -> int:
    while True:
        parent = parents[node]
        grandparent = parents[parent]
        if parent == grandparent:
            return parent
        parents[node] = grandparent  # safe in a race: any ancestor is a valid parent
        node = grandparent


@helper
def unite(parents: Array, a: int, b: int) -> int:
    """Join two sets and return their root."""
    while True:
        a, b = find(parents, a), find(parents, b)
        if a == b or swap_if_root(parents, max(a, b), min(a, b)):
            return min(a, b)


@kernel
def flatten(parents: Array) -> None:
    """Point every node at its root. No other thread may be uniting."""
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]
