"""The arrays of PyTorch, CuPy and JAX, on any device, as NumPy arrays. Nothing here imports those."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ..._base.libraries import is_a, loaded
from ..._base.types import Array
from ...compute import blocks

_PACKED_VALUES = 2**17
_CLASSES = (
    ("torch", "Tensor"),
    ("jax", "Array"),
    ("cupy", "ndarray"),
    ("cupyx.scipy.sparse", "spmatrix"),
    ("cupyx.scipy.sparse", "sparray"),
)


def is_tensor(X: object) -> bool:
    return has_tensors((X,))


def has_tensors(items: Iterable[Any]) -> bool:
    classes = tuple(filter(None, (loaded(*name) for name in _CLASSES)))
    return bool(classes) and any(isinstance(item, classes) for item in items)


def hashable(items: Collection[Any]) -> list[Any]:
    """Return labels or ids with each tensor of one value as a number.

    PyTorch hashes a tensor by its identity, so equal ones would be different labels.
    """
    if not has_tensors(items):
        return list(items)
    return [each.item() if is_tensor(each) and math.prod(each.shape) == 1 else each for each in items]


def without_tensors(X: Any) -> Any:
    """Convert a tensor, or a list or tuple of them, to NumPy or SciPy. Leave anything else unchanged.

    NumPy has no bfloat16 or 8-bit floats. They become float32, which holds each of them exactly.
    """
    if isinstance(X, list | tuple) and len(X) and is_tensor(X[0]):
        return (list if isinstance(X, list) else tuple)(map(without_tensors, X))
    if is_tensor(X):
        X = _converted(X)
    # JAX and CuPy take these types from the package ml_dtypes, and so do NumPy's copies of their arrays.
    is_narrow = isinstance(X, np.ndarray | np.generic) and X.dtype.type.__module__ == "ml_dtypes"
    return X.astype(np.float32) if is_narrow else X


def _converted(X: Any) -> Any:
    if is_a(X, "torch", "Tensor"):
        return _from_torch(X.detach())
    if is_a(X, "cupyx.scipy.sparse", "spmatrix", "sparray"):
        return X.get()
    return (_from_cupy(X) if is_a(X, "cupy", "ndarray") else np.asarray(X))[()]


def _from_torch(tensor: Any) -> Any:
    tensor = _off_the_device(tensor)
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if tensor.layout == loaded("torch", "strided") or tensor.ndim != 2:
        return tensor.to_dense().numpy(force=True)[()]
    from scipy import sparse

    cells = tensor.to_sparse_coo().coalesce()
    return sparse.csr_array((cells.values().numpy(), tuple(cells.indices().numpy())), tuple(cells.shape))


def _off_the_device(tensor: Any) -> Any:
    try:
        return tensor.cpu()
    except loaded("torch.cuda", "OutOfMemoryError"):
        # A view with gaps is packed on the device first. Copying it with its gaps needs no memory there.
        span = 1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
        return tensor.as_strided((span,), (1,)).cpu().as_strided(tensor.shape, tensor.stride())


def _from_cupy(array: Any) -> Array:
    if array.flags.forc:
        return array.get(order="A")
    # CuPy packs a view with gaps on the device first, so this takes a few rows at a time.
    spans = blocks.spans(len(array), max(1, _PACKED_VALUES * len(array) // array.size))
    return np.concatenate([array[low:high].get() for low, high in spans])
