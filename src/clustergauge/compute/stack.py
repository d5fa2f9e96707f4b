"""Small arrays that a kernel keeps on its stack."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils

from .._base.types import Array
from .jit import intrinsic


def on_stack(*shape: int, dtype: type = np.float64) -> Callable[[], Array]:
    """Return an intrinsic that gives a kernel an uninitialised array of this shape, aligned to 64 bytes."""
    kind, size = types.Array(numba.from_dtype(dtype), len(shape), "C"), math.prod(shape)
    model: Array = np.empty(shape, dtype)

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        values = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size)
        values.align = 64
        array = context.make_array(kind)(context, builder)
        lengths, strides = ([cgutils.intp_t(n) for n in each] for each in (shape, model.strides))
        context.populate_array(
            array, data=values, shape=lengths, strides=strides, itemsize=model.itemsize, meminfo=None
        )
        return array._getvalue()

    return intrinsic(lambda context: (kind(), generate))
