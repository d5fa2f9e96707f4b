"""Reduced distances from one row to a panel, in the precision of the arrays.

This is written in LLVM because ``simd`` has no float32, of which twice as many fit a register and the cache.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from ...compute.jit import intrinsic
from ...compute.simd import SIMD, WIDTH, address_of, call_llvm
from .panels import ABSOLUTES, LARGEST

AT_ONCE = 2  # This many columns are summed separately, to hide the adder's latency. Pad widths to a multiple.


@intrinsic
def row_rdists(_: Any, panels: Any, row: Any, norm: Any) -> Any:
    """Return the reduced distances from ``row`` to sixteen rows, or to sixteen boxes.

    ``panels`` is a tuple of one panel of rows, or of two that hold the boxes' lower and upper corners.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = ir.VectorType(context.get_value_type(row.dtype), WIDTH), cgutils.intp_t
        suffix, zero = f"v{WIDTH}f{row.dtype.bitwidth}", vector([0.0] * WIDTH)
        first = ir.VectorType(ir.IntType(32), WIDTH)([0] * WIDTH)

        def greater(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        def differences(column: Any) -> Any:
            value = builder.load(address_of(context, builder, row, arguments[1], [column]))
            x = builder.shuffle_vector(builder.insert_element(zero, value, index(0)), zero, first)
            starts = (
                address_of(context, builder, panels.dtype, panel, [column, index(0)])
                for panel in cgutils.unpack_tuple(builder, arguments[0])
            )
            low, *high = (builder.load(builder.bitcast(at, vector.as_pointer()), align=4) for at in starts)
            below = builder.fsub(low, x)
            return greater(greater(below, builder.fsub(x, high[0])), zero) if high else below

        combine = greater if len(norm) == LARGEST else builder.fadd
        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(AT_ONCE)]
        width = builder.extract_value(context.make_array(row)(context, builder, arguments[1]).shape, 0)
        with cgutils.for_range_slice(builder, index(0), width, index(AT_ONCE)) as (start, _):
            for step, held in enumerate(sums):
                delta, rdists = differences(builder.add(start, index(step))), builder.load(held)
                if len(norm) in (ABSOLUTES, LARGEST):
                    builder.store(combine(rdists, call_llvm(f"llvm.fabs.{suffix}")(builder, delta)), held)
                else:
                    builder.store(call_llvm(f"llvm.fmuladd.{suffix}")(builder, delta, delta, rdists), held)
        return builder.fpext(functools.reduce(combine, map(builder.load, sums)), context.get_value_type(SIMD))

    return SIMD(panels, row, norm), generate
