"""The decorators that own Numba's flags.

Kernels are serial and release the GIL; ``blocks.run`` supplies the threads. Fast-math is off
everywhere, so NaN checks, comparisons with ``eps`` and tie-breaks are strict. Code that wants
vectors says so through ``simd``.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba import extending

from .._base.errors import InputError
from .._base.types import Array
from . import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiles_for_avx512() -> bool:
    chosen = getattr(numba.config, "CPU_FEATURES", None)  # set when compiling for another processor
    if chosen is not None:
        return "+avx512f" in chosen
    try:
        return bool(
            getattr(numba.config, "ENABLE_AVX", True) and binding.get_host_cpu_features().get("avx512f")
        )
    except RuntimeError:  # LLVM cannot list this processor's features
        return False


HAS_AVX512 = _compiles_for_avx512()


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code between processes."""
    if getattr(numba.config, "DISABLE_JIT", False):
        return cast(Function, _refuse_to_interpret)
    compiled = _njit(function, nogil=True)
    kernel_cache.attach(compiled, function)
    return cast(Function, compiled)


def _refuse_to_interpret(*_: Any) -> None:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but clustergauge's kernels use vector instructions that only run "
        "compiled. Unset it, or set it to 0."
    )


def helper(function: Function) -> Function:
    """Inline into kernels. A helper cannot allocate, which spares it reference counting."""
    return cast(Function, _njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))


def also_in_kernels(function: Function) -> Function:
    """Leave a function as plain Python, but let kernels call it too."""
    register: Any = extending.register_jitable
    return cast(Function, register(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Write an operation in LLVM. Kernels call it without its first argument, the typing context."""
    return extending.intrinsic(function)


def frozen(array: Array, dtype: type = np.float64) -> Array:
    """A C-ordered, read-only view, so that a kernel compiles once whatever the user passed."""
    view = np.ascontiguousarray(array, dtype=dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def _njit(function: Callable[..., Any], **options: bool) -> Any:
    decorator: Any = numba.njit  # its stubs lack the options that we need
    return decorator(fastmath=False, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
