"""The adjusted Rand index of one labeling with another, or with a weighted ensemble of them."""

import numpy as np

from .._base.types import Array
from ..metrics.contingency import contingency_of
from ..metrics.pairs import adjusted_rand

SAME_CLUSTERING = 0.9  # Two labelings count as the same clustering if their ``match`` reaches this.


def match(a: Array, b: Array) -> float:
    """Return the adjusted Rand index with noise rows as singletons, so that discarding rows gains nothing."""
    return adjusted_rand(contingency_of(a, b).with_noise_alone())


class Ensemble:
    """Labelings of the same rows, without noise, each with a weight. The weights are scaled to sum to 1."""

    def __init__(self, members: list[tuple[Array, float]]) -> None:
        from scipy import sparse

        labelings, weights = zip(*members, strict=True)
        counts = [int(codes.max()) + 1 for codes in labelings]
        groups = np.column_stack(labelings) + np.cumsum([0, *counts[:-1]])
        starts = np.arange(len(groups) + 1) * len(counts)
        self._one_hot = sparse.csr_array((np.ones(groups.size), groups.ravel(), starts))
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._pairs = np.array([_pairs(np.bincount(codes)).sum() for codes in labelings])
        self._weights = np.array(weights) / sum(weights)

    def credits(self, codes: Array) -> Array:
        """Return weight × ``match`` of ``codes`` with each labeling, from one joint contingency table."""
        from scipy import sparse

        rows, shape = np.flatnonzero(codes >= 0), (max(int(codes.max()), 0) + 1, len(codes))
        table = sparse.csr_array((np.ones(len(rows)), (codes[rows], rows)), shape) @ self._one_hot
        both = np.bincount(self._owners[table.indices], _pairs(table.data), len(self._pairs))
        own = _pairs(np.bincount(codes[rows])).sum()
        by_chance = own * self._pairs / max(_pairs(np.array(len(codes))), 1)
        most = (own + self._pairs) / 2 - by_chance
        return self._weights * np.divide(both - by_chance, most, out=np.ones(len(most)), where=most > 0)


def _pairs(sizes: Array) -> Array:
    return sizes * (sizes - 1.0) / 2
