"""A union-find that many threads may share.

A root is always hooked under a lower one, with one atomic swap. So the sets, and the lowest member
that names each, do not depend on the order in which threads got there.
"""

from typing import Any

from numba import types

from .._base.types import Array
from .jit import helper, intrinsic, kernel


@intrinsic
def _swap_if_root(_: Any, parents: Any, node: Any, parent: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        slot = builder.gep(array.data, [arguments[1]])
        return builder.extract_value(builder.cmpxchg(slot, arguments[1], arguments[2], "seq_cst"), 1)

    return types.boolean(parents, types.int64, types.int64), generate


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
        if a == b or _swap_if_root(parents, max(a, b), min(a, b)):
            return min(a, b)


@kernel
def flatten(parents: Array) -> None:
    """Point every node at its root. No other thread may be uniting."""
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]
