"""The decorators that compile code with Numba, and the flags that they set.

Kernels are serial and release the GIL; ``blocks.run`` supplies the threads. Fast-math is off everywhere, so
NaN checks, comparisons with ``eps`` and tie-breaks are exact. Vector instructions come from ``simd``.
Compiled code neither allocates nor counts references: the caller passes scratch arrays, or it uses
``on_stack``.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba import extending

from .._base.errors import InputError
from .._base.types import Array
from . import blocks, kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])
Choice: TypeAlias = tuple[int, ...]
KERNELS: list[Any] = []  # every kernel in the modules imported so far


def _compiles_for(feature: str) -> bool:
    chosen = getattr(numba.config, "CPU_FEATURES", None)  # set when compiling for another processor
    if chosen is not None:
        return f"+{feature}" in chosen.split(",")
    try:
        return bool(
            getattr(numba.config, "ENABLE_AVX", True) and binding.get_host_cpu_features().get(feature)
        )
    except RuntimeError:  # LLVM cannot list this processor's features
        return False


HAS_AVX512, HAS_AVX2 = _compiles_for("avx512f"), _compiles_for("avx2") and _compiles_for("fma")


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code between processes."""
    if getattr(numba.config, "DISABLE_JIT", False):
        return cast(Function, _refuse_to_interpret)
    compiled = _njit(function, nogil=True)
    kernel_cache.attach(compiled, function)
    _shield_compiler(compiled)
    KERNELS.append(compiled)
    return cast(Function, compiled)


def _shield_compiler(compiled: Any) -> None:
    """Compile off the main thread. A Ctrl-C inside Numba's compiler is lost, or breaks later compiles.

    The public ``compile`` cannot be wrapped: Numba also calls it while holding the compiler's lock.
    """
    if original := getattr(compiled, "_compile_for_args", None):
        compiled._compile_for_args = lambda *args, **options: blocks.off_main_thread(
            lambda: original(*args, **options)
        )


def _refuse_to_interpret(*_: Any) -> None:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but clustergauge's kernels use vector instructions that only run "
        "compiled. Unset it, or set it to 0."
    )


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it into them."""
    return cast(Function, _njit(function, forceinline=True, no_cpython_wrapper=True))


def subroutine(function: Function) -> Function:
    """Compile a large function that only kernels call, once, and not again at each place that calls it."""
    return cast(Function, _njit(function, no_cpython_wrapper=True))


def choice(number: int) -> Choice:
    """Encode a small number as a tuple's length, so that Numba compiles a kernel for each value."""
    return (0,) * number


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Write an operation in LLVM. Kernels call it without its first argument, the typing context."""
    return extending.intrinsic(function)


def frozen(array: Array, dtype: type = np.float64) -> Array:
    """Return a C-ordered, read-only view, so that a kernel compiles once whatever the user passed."""
    view = np.ascontiguousarray(array, dtype=dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def _njit(function: Callable[..., Any], **options: bool) -> Any:
    decorator: Any = numba.njit  # its stubs lack the options that we need
    options |= {"fastmath": False, "no_cfunc_wrapper": True, "_nrt": False}
    return decorator(error_model="numpy", **options)(function)
