"""A union-find (disjoint-set forest) that many threads may share.

A root is always linked under a lower-numbered root, with one atomic compare-and-swap. So each set's root is
its lowest member, whatever the order in which the threads run.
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
        parents[node] = grandparent  # Path halving is safe in a race: any ancestor is a valid parent.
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


@helper
def renumber(parents: Array) -> int:
    """Replace each node's parent with the number of its set, counted from 0, and count the sets."""
    count = 0
    for node in range(len(parents)):  # A parent is lower than its child, so it is renumbered already.
        is_root = parents[node] == node
        parents[node] = count if is_root else parents[parents[node]]
        count += is_root
    return count
