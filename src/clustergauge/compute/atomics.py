"""Atomic updates to one value of an array that several threads share."""

from typing import Any

from llvmlite import ir
from numba import types

from .jit import intrinsic


@intrinsic
def swap_if_root(_: Any, parents: Any, node: Any, parent: Any) -> Any:
    """Set ``parents[node]`` to ``parent`` if it still equals ``node``, and return whether it did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        slot = builder.gep(array.data, [arguments[1]])
        return builder.extract_value(builder.cmpxchg(slot, arguments[1], arguments[2], "seq_cst"), 1)

    return types.boolean(parents, types.int64, types.int64), generate


@intrinsic
def atomic_min(_: Any, values: Any, place: Any, value: Any) -> Any:
    """Set ``values[place]`` to the lesser of itself and ``value``. Both must be floats >= 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Non-negative floats sort as their bit patterns do, so an integer minimum works.
        array, bits = context.make_array(signature.args[0])(context, builder, arguments[0]), ir.IntType(64)
        slot = builder.bitcast(builder.gep(array.data, [arguments[1]]), bits.as_pointer())
        builder.atomic_rmw("umin", slot, builder.bitcast(arguments[2], bits), "monotonic")
        return context.get_dummy_value()

    return types.none(values, types.int64, types.float64), generate
