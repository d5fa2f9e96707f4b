"""The inner step of a matrix product, for kernels that use each product while it is in the cache.

It is as fast as BLAS, and does not repack the same rows for every tile as BLAS would. It is written in LLVM
at the width of the machine's registers, because with ``simd``'s sixteen-wide values LLVM runs out of
registers.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import HAS_AVX512, intrinsic
from .simd import WIDTH, address_of, call_llvm, repeated

# Twelve accumulators keep both multiply-add units busy, and leave AVX2 four registers for the factors.
_LANES, ROWS = (8, 6) if HAS_AVX512 else (4, 3)
_REGISTER, _PARTS = ir.VectorType(ir.DoubleType(), _LANES), WIDTH // _LANES
_multiply_add = call_llvm(f"llvm.fmuladd.v{_LANES}f64")


@intrinsic
def multiply(_: Any, rows: Any, panel: Any, out: Any) -> Any:
    """Set ``out`` to ``rows[:ROWS] @ panel``, adding the terms of each sum in column order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def at(argument: int, row: Any, column: Any) -> Any:
            index = [cgutils.intp_t(each) if isinstance(each, int) else each for each in (row, column)]
            return address_of(context, builder, signature.args[argument], arguments[argument], index)

        def register(argument: int, row: Any, part: int) -> Any:
            return builder.bitcast(at(argument, row, part * _LANES), _REGISTER.as_pointer())

        places = itertools.product(range(ROWS), range(_PARTS))
        sums = {place: cgutils.alloca_once_value(builder, _REGISTER(None)) for place in places}
        width = builder.extract_value(context.make_array(panel)(context, builder, arguments[1]).shape, 0)
        with cgutils.for_range(builder, width) as loop:
            factors = [repeated(builder, builder.load(at(0, i, loop.index)), _LANES) for i in range(ROWS)]
            for part in range(_PARTS):
                column = builder.load(register(1, loop.index, part), align=8)
                for i, factor in enumerate(factors):
                    held = sums[i, part]
                    builder.store(_multiply_add(builder, factor, column, builder.load(held)), held)
        for (i, part), held in sums.items():
            builder.store(builder.load(held), register(2, i, part), align=8)
        return context.get_dummy_value()

    fits = all((each.dtype, each.ndim, each.layout) == (types.float64, 2, "C") for each in (rows, panel, out))
    return (types.none(rows, panel, out), generate) if fits else None
