"""CuPy needs a GPU, so stand-ins with its documented ``get`` take its place. Like it, they refuse NumPy."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hard_use import GROUPS, corners
from scipy import sparse

from clustergauge import metrics


class OnGpu:
    def __init__(self, values):
        self.values, self.shape, self.size = values, values.shape, values.size

    def __array__(self, *_, **__):
        raise TypeError("NumPy cannot read this array.")


class Dense(OnGpu):
    flags = property(lambda self: self.values.flags)

    def __len__(self):
        return len(self.values)

    def __getitem__(self, rows):
        return Dense(self.values[rows])

    def get(self, order="C"):
        assert self.flags.forc or self.size <= 64, "Packing so large a view could exhaust the GPU's memory."
        return np.array(self.values, order=order)


class Sparse(OnGpu):
    def get(self):
        return self.values


@pytest.mark.parametrize("sparse_class", ["spmatrix", "sparray"])
def test_arrays_in_any_layout_are_copied_to_the_processor(monkeypatch, sparse_class):
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=Dense))
    monkeypatch.setitem(sys.modules, "cupyx.scipy.sparse", SimpleNamespace(**{sparse_class: Sparse}))
    monkeypatch.setattr("clustergauge.data.containers.tensors._PACKED_VALUES", 64)
    X, labels = corners(), Dense(GROUPS.repeat(2)[::2])
    layouts = X, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2]
    for rows in (*map(Dense, layouts), Sparse(sparse.csr_array(X))):
        assert metrics.silhouette_score(rows, labels) == pytest.approx(metrics.silhouette_score(X, GROUPS))
