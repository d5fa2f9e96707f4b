"""Matrix products inside kernels, by SciPy's BLAS.

A kernel can then use each small product while it is in the cache, and never waits for the GIL between them.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from . import blas
from .jit import intrinsic


@functools.cache
def _address(name: str) -> int:
    return extending.get_cython_function_address("scipy.linalg.cython_blas", name)


@contextlib.contextmanager
def routine(name: str) -> Iterator[int]:
    """The address of "sgemm" or "dgemm", for ``multiply``, with BLAS held to one thread."""
    address = _address(name)  # first, since it loads the library that is to be held
    with blas.one_thread():
        yield address


@intrinsic
def multiply(_: Any, address: Any, a: Any, b: Any, out: Any) -> Any:
    """Set ``out[i, j]`` to the dot product of ``a[i]`` and ``b[j]``. ``out`` may have room to spare."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, result = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[1:], arguments[1:], strict=True)
        )

        def size(array: Any, axis: int) -> Any:
            length = builder.trunc(builder.extract_value(array.shape, axis), cgutils.int32_t)
            return cgutils.alloca_once_value(builder, length)

        def constant(kind: Any, value: float) -> Any:
            return cgutils.alloca_once_value(builder, context.get_constant(kind, value))

        # Fortran takes each argument by its address, and sees each of our arrays as its transpose.
        turns, width = (constant(types.int8, ord(letter)) for letter in "TN"), size(left, 1)
        factors = constant(out.dtype, 1), right.data, width, left.data, width, constant(out.dtype, 0)
        passed = (*turns, size(right, 0), size(left, 0), width, *factors, result.data, size(result, 1))
        shape = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(arguments[0], shape.as_pointer()), passed)
        return context.get_dummy_value()

    fits = all((array.dtype, array.ndim, array.layout) == (out.dtype, 2, "C") for array in (a, b, out))
    return (types.none(address, a, b, out), generate) if fits else None
