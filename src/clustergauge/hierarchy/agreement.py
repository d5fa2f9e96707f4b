"""How far one labeling agrees with another, or with many."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from ..metrics.contingency import contingency_of
from ..metrics.pairs import adjusted_rand

SAME_CLUSTERING = 0.9  # two labelings whose ``match`` reaches this give one answer


def match(a: Array, b: Array) -> float:
    """The adjusted Rand index with each noise row alone, so that discarding rows gains nothing."""
    return adjusted_rand(contingency_of(a, b).with_noise_alone())


class Ensemble:
    """Labelings of the same rows, with no noise, each with its say."""

    def __init__(self, labelings: Sequence[Array], weights: Sequence[float]) -> None:
        from scipy import sparse

        counts = [int(codes.max()) + 1 for codes in labelings]
        groups = np.column_stack(labelings) + np.cumsum([0, *counts[:-1]])
        starts = np.arange(len(groups) + 1) * len(counts)
        self._members = sparse.csr_array((np.ones(groups.size), groups.ravel(), starts))
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._pairs = np.array([_pairs(np.bincount(codes)).sum() for codes in labelings])
        self._weights = np.array(weights) / sum(weights)

    def credits(self, codes: Array) -> Array:
        """``match`` with each, times its share of the say, from one table against all their groups."""
        from scipy import sparse

        rows, shape = np.flatnonzero(codes >= 0), (max(int(codes.max()), 0) + 1, len(codes))
        table = sparse.csr_array((np.ones(len(rows)), (codes[rows], rows)), shape) @ self._members
        both = np.bincount(self._owners[table.indices], _pairs(table.data), len(self._pairs))
        own = _pairs(np.bincount(codes[rows])).sum()
        by_chance = own * self._pairs / max(_pairs(np.array(len(codes))), 1)
        room = (own + self._pairs) / 2 - by_chance
        return self._weights * np.divide(both - by_chance, room, out=np.ones(len(room)), where=room > 0)


def _pairs(sizes: Array) -> Array:
    return sizes * (sizes - 1.0) / 2
