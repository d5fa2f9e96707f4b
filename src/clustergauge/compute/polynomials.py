"""Evaluate a polynomial in several variables at sixteen points, by Horner's rule with every loop unrolled.

The loops would be short and of varying length, so they would cost more than the multiply-adds in them.
"""

import functools
import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import intrinsic
from .simd import SIMD, WIDTH, address_of, call_llvm


@functools.cache
def monomials(n_variables: int, degree: int) -> dict[tuple[int, ...], int]:
    """Map the exponents of each term to its place among the coefficients. Lower degrees come first."""
    terms = (each for each in itertools.product(range(degree + 1), repeat=n_variables) if sum(each) <= degree)
    return {exponents: place for place, exponents in enumerate(sorted(terms, key=sum))}


@intrinsic
def polynomial(_: Any, coefficients: Any, degrees: Any, variables: Any) -> Any:
    """Return the sum of the terms whose degree lies in the half-open range ``degrees``, two ``choice``s.

    ``variables`` is a tuple of vectors. The arithmetic is in float32 if the coefficients are.
    """
    lowest, highest, is_narrow = len(degrees[0]), len(degrees[1]) - 1, coefficients.dtype == types.float32
    terms = [exponents for exponents in monomials(len(variables), highest) if sum(exponents) >= lowest]
    places = {exponents: place for place, exponents in enumerate(terms)}
    vector = ir.VectorType(ir.FloatType() if is_narrow else ir.DoubleType(), WIDTH)
    multiply_add = call_llvm(f"llvm.fmuladd.v{WIDTH}f{32 if is_narrow else 64}")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, first = cgutils.unpack_tuple(builder, arguments[2]), ir.VectorType(ir.IntType(32), WIDTH)(None)
        values = [builder.fptrunc(each, vector) if is_narrow else each for each in wide]

        def coefficient(exponents: tuple[int, ...]) -> Any:
            at = address_of(context, builder, coefficients, arguments[0], [cgutils.intp_t(places[exponents])])
            held = builder.insert_element(vector(ir.Undefined), builder.load(at), cgutils.int32_t(0))
            return builder.shuffle_vector(held, held, first)

        @functools.cache
        def last_to_the(exponent: int) -> Any:
            return values[-1] if exponent == 1 else builder.fmul(last_to_the(exponent - 1), values[-1])

        def factor_of(head: tuple[int, ...]) -> Any:
            """Return what multiplies these powers of the leading variables."""
            if len(head) == len(values):
                return coefficient(head)
            least = max(lowest - sum(head), 0) if len(head) == len(values) - 1 else 0
            result = factor_of((*head, highest - sum(head)))
            for exponent in reversed(range(least, highest - sum(head))):
                result = multiply_add(builder, result, values[len(head)], factor_of((*head, exponent)))
            return builder.fmul(result, last_to_the(least)) if least else result

        result = factor_of(())
        return builder.fpext(result, wide[0].type) if is_narrow else result

    return SIMD(coefficients, degrees, variables), generate
