"""The decorators that own Numba's flags and its cache.

Kernels are serial and release the GIL; ``blocks.run`` supplies the threads. Fast-math is off
everywhere, so NaN checks, comparisons with ``eps`` and tie-breaks are strict. Code that wants
vectors says so through ``lanes``.
"""

import contextlib
import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending
from numba.core import caching, codegen

from .types import Array

Function = TypeVar("Function", bound=Callable[..., Any])

_FEATURES = getattr(numba.config, "CPU_FEATURES", None)  # set when compiling for another processor
HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code between processes."""
    compiled = _njit(function, nogil=True)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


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


@functools.cache
def _shared_code_digest() -> str:
    """Numba watches only a kernel's own file, but kernels inline the engine's helpers."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    shared = [source for source in sources if b"@helper" in source or b"@intrinsic" in source]
    return hashlib.sha256(b"".join(shared)).hexdigest()


class _TemporaryFolder(caching.UserWideCacheLocator):
    """The last resort, for when the package and the home folder are both read-only."""

    def get_cache_path(self) -> str:
        user = os.getuid() if hasattr(os, "getuid") else None
        folder = Path(tempfile.gettempdir(), f"clustergauge-kernels-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        # The cache holds code that we run, so nobody else may be able to write to it.
        if user is not None and (status.st_uid != user or status.st_mode & 0o022):
            raise PermissionError(f"{folder} is not private")
        return str(folder / Path(super().get_cache_path()).name)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _TemporaryFolder]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        checks_bounds = os.environ.get("NUMBA_BOUNDSCHECK")
        return (*super()._index_key(signature, codegen), _shared_code_digest(), checks_bounds)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next process time, nothing more
            super().save_overload(signature, compiled)
