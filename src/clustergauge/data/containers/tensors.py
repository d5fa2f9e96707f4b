"""PyTorch's tensors as NumPy arrays. Nothing here imports PyTorch."""

from typing import Any

from ..._base.libraries import is_a, loaded


def is_tensor(X: object) -> bool:
    return is_a(X, "torch", "Tensor")


def without_tensors(X: Any) -> Any:
    """Convert a tensor, or a list of tensors, to NumPy or SciPy. Return anything else unchanged."""
    if isinstance(X, list | tuple) and len(X) and is_tensor(X[0]):
        return list(map(without_tensors, X))
    if not is_tensor(X):
        return X
    tensor = X.detach().cpu()
    # NumPy has no bfloat16 or 8-bit floats, and float32 holds each of them exactly.
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if tensor.layout == loaded("torch", "strided") or tensor.ndim != 2:
        return tensor.to_dense().numpy(force=True)[()]
    from scipy import sparse

    cells = tensor.to_sparse_coo().coalesce()
    return sparse.csr_array((cells.values().numpy(), tuple(cells.indices().numpy())), tuple(cells.shape))
