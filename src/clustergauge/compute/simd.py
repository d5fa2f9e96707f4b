"""SIMD vectors of sixteen float64 values, which kernels treat as one number.

LLVM maps each operation onto the machine's vector registers, so vectorising depends neither on the optimiser
nor on fast-math, and every sum has one fixed order. Arithmetic uses ``+ - * /``. A comparison gives a *mask*:
an integer whose bit i is the result for element i.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import HAS_AVX2, HAS_AVX512, helper, intrinsic

WIDTH = 16
ALL = 2**WIDTH - 1

_VECTOR, _NARROW = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.FloatType(), WIDTH)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


SIMD, _BITS, _FLOAT = _VectorType(), types.int64, types.float64


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """Return an intrinsic of one to three arguments, whose body ``emit`` writes in LLVM."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    by_arity: list[Callable[..., Any]] = [
        lambda context, a: (signature, generate),
        lambda context, a, b: (signature, generate),
        lambda context, a, b, c: (signature, generate),
    ]
    return intrinsic(by_arity[len(signature.args) - 1])


def _operator(symbol: Any, result: Any, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda context: lambda a, b: result if a == b == SIMD else None)
    lower_builtin(symbol, SIMD, SIMD)(lambda context, builder, _, arguments: emit(builder, *arguments))


def call_llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *arguments: Any) -> Any:
        shape = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)

    return emit


def _compare(relation: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(relation, a, b), ir.IntType(WIDTH)), _INT64)

    return emit


def _shuffle(builder: Any, vector: Any, sources: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(sources)), sources))


def repeated(builder: Any, value: Any, count: int = WIDTH) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), value, _INT32(0)), [0] * count)


def _select(builder: Any, bits: Any, a: Any, b: Any) -> Any:
    flags = builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
    return builder.select(flags, a, b)


def _shift(builder: Any, vector: Any) -> Any:
    """Move element i to position i + 1, and put 0 first."""
    sources = ir.VectorType(_INT32, WIDTH)([WIDTH, *range(WIDTH - 1)])
    return builder.shuffle_vector(vector, _VECTOR([0.0] * WIDTH), sources)


def _keep(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) >= 1:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = combine(builder, _shuffle(builder, vector, low), _shuffle(builder, vector, high))
        return builder.extract_element(vector, _INT32(0))

    return emit


_operator(operator.add, SIMD, ir.IRBuilder.fadd)
_operator(operator.sub, SIMD, ir.IRBuilder.fsub)
_operator(operator.mul, SIMD, ir.IRBuilder.fmul)
_operator(operator.truediv, SIMD, ir.IRBuilder.fdiv)
_operator(operator.lt, _BITS, _compare("<"))
_operator(operator.le, _BITS, _compare("<="))
_operator(operator.eq, _BITS, _compare("=="))

splat = _operation(SIMD(_FLOAT), repeated)
select = _operation(SIMD(_BITS, SIMD, SIMD), _select)  # select(mask, a, b) is a where a bit is set, else b.
element = _operation(_FLOAT(SIMD, _BITS), ir.IRBuilder.extract_element)
root = _operation(SIMD(SIMD), call_llvm(f"llvm.sqrt.v{WIDTH}f64"))
absolute = _operation(SIMD(SIMD), call_llvm(f"llvm.fabs.v{WIDTH}f64"))
multiply_add = _operation(SIMD(SIMD, SIMD, SIMD), call_llvm(f"llvm.fmuladd.v{WIDTH}f64"))
lesser = _operation(SIMD(SIMD, SIMD), _keep("<"))
greater = _operation(SIMD(SIMD, SIMD), _keep(">"))
total = _operation(_FLOAT(SIMD), _fold(ir.IRBuilder.fadd))
least = _operation(_FLOAT(SIMD), _fold(_keep("<")))
most = _operation(_FLOAT(SIMD), _fold(_keep(">")))
bits_of = _operation(_BITS(_FLOAT), lambda builder, value: builder.bitcast(value, _INT64))
float_of = _operation(_FLOAT(_BITS), lambda builder, bits: builder.bitcast(bits, ir.DoubleType()))
shifted = _operation(SIMD(SIMD), _shift)
first_bit = _operation(_BITS(_BITS), lambda builder, bits: builder.cttz(bits, cgutils.false_bit))


def _inverse_root_to_14_bits(builder: Any, vector: Any) -> Any:
    vector = _keep(">")(builder, vector, _VECTOR([2.0**-1022] * WIDTH))

    def of_half(start: int) -> Any:
        half = _shuffle(builder, vector, list(range(start, start + 8)))
        return call_llvm("llvm.x86.avx512.rsqrt14.pd.512")(builder, half, half, ir.IntType(8)(-1))

    return builder.shuffle_vector(of_half(0), of_half(8), ir.VectorType(_INT32, WIDTH)(list(range(WIDTH))))


def _inverse_root_to_5_bits(builder: Any, vector: Any) -> Any:
    """Estimate 1 / sqrt(x) by halving and negating x's bits, which approximate log x (Robertson, 2012)."""
    whole = ir.VectorType(_INT64, WIDTH)
    halved = builder.lshr(builder.bitcast(vector, whole), whole([1] * WIDTH))
    return builder.bitcast(builder.sub(whole([0x5FE6EB50C7B537A9] * WIDTH), halved), _VECTOR)


_rough_inverse_root = _operation(
    SIMD(SIMD), _inverse_root_to_14_bits if HAS_AVX512 else _inverse_root_to_5_bits
)


@helper
def _newton_step(guess: Any, slope: Any) -> tuple[Any, Any]:
    """Refine ``guess`` ≈ sqrt(x) and ``slope`` ≈ -1 / (2 sqrt(x)), doubling their correct bits."""
    error = multiply_add(guess, slope, splat(0.5))
    return multiply_add(guess, error, guess), multiply_add(slope, error, slope)


@helper
def _root_by_newton(squares: Any) -> Any:
    inverse = _rough_inverse_root(squares)
    guess, slope = squares * inverse, inverse * splat(-0.5)
    guess, slope = _newton_step(guess, slope)
    if not HAS_AVX512:
        guess, slope = _newton_step(guess, slope)
        guess, slope = _newton_step(guess, slope)
    return multiply_add(multiply_add(guess, guess, splat(-0.0) - squares), slope, guess)


# This square root is accurate to one unit in the last place. It uses the processor's multipliers, so it can
# run in parallel with ``root``, which uses the divider.
other_root = _root_by_newton if HAS_AVX512 or HAS_AVX2 else root


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: list[Any]) -> Any:
    held = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, array_type, held, index, boundscheck=context.enable_boundscheck
    )


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    if context.enable_boundscheck:
        last_element = [*index[:-1], builder.add(index[-1], index[-1].type(WIDTH - 1))]
        address_of(context, builder, array_type, arguments[0], last_element)
    pointer = address_of(context, builder, array_type, arguments[0], index)
    return builder.bitcast(pointer, (_VECTOR if array_type.dtype == _FLOAT else _NARROW).as_pointer())


def _holds_vectors(array: Any, index: Any) -> bool:
    return array.dtype in (_FLOAT, types.float32) and array.layout == "C" and len(index) == array.ndim


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the sixteen values of a C-ordered array of floats that start at the tuple ``index``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, arguments), align=4)
        return vector if array.dtype == _FLOAT else builder.fpext(vector, _VECTOR)

    return (SIMD(array, index), generate) if _holds_vectors(array, index) else None


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """Write sixteen values where ``load`` would read them, rounded if the array is of float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[2] if array.dtype == _FLOAT else builder.fptrunc(arguments[2], _NARROW)
        builder.store(vector, _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, SIMD), generate) if _holds_vectors(array, index) else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Prefetch the sixteen float64 values that lie 4,096 bytes (one page) past ``index``.

    The processor's own prefetcher stops at each page boundary. An address past the array is harmless.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0i8")
        for offset in (4096, 4096 + 64):
            to_read, to_second_cache, as_data = _INT32(0), _INT32(2), _INT32(1)
            builder.call(function, [builder.gep(start, [_INT64(offset)]), to_read, to_second_cache, as_data])
        return context.get_dummy_value()

    return (types.none(array, index), generate) if _holds_vectors(array, index) else None
