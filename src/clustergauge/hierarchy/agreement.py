"""The adjusted Rand index of one labeling with another, or with a weighted ensemble of them."""

import numpy as np

from .._base.types import Array
from ..compute.jit import frozen, kernel
from ..data.labels.codes import Partition
from ..metrics.contingency import contingency_of
from ..metrics.pairs import adjusted_rand

SAME_CLUSTERING = 0.9  # Two labelings count as the same clustering if their ``match`` reaches this.


def match(a: Array, b: Array) -> float:
    """Return the adjusted Rand index with noise rows as singletons, so that discarding rows gains nothing."""
    return adjusted_rand(contingency_of(a, b).with_noise_alone())


class Ensemble:
    """Labelings of the same rows, each with a weight. The weights are scaled to sum to 1. Noise is -1."""

    def __init__(self, members: list[tuple[Array, float]]) -> None:
        labelings, weights = zip(*members, strict=True)
        self._labelings = [frozen(codes, np.int32) for codes in labelings]
        self._pairs = np.array([_pairs(np.bincount(codes + 1)[1:]).sum() for codes in self._labelings])
        self._weights = np.array(weights) / sum(weights)

    def credits(self, codes: Array) -> Array:
        """Return weight × ``match`` of ``codes`` with each labeling."""
        clusters = Partition.of_codes(codes.astype(np.int32), max(int(codes.max()), 0) + 1)
        order, starts = frozen(clusters.order, np.int64), frozen(clusters.starts, np.int64)
        counts = np.zeros(max(int(each.max()) for each in self._labelings) + 2, np.int64)
        both = np.array([_shared_pairs(order, starts, each, counts) for each in self._labelings], float)
        own = _pairs(clusters.sizes).sum()
        by_chance = own * self._pairs / max(_pairs(np.array(len(codes))), 1)
        most = (own + self._pairs) / 2 - by_chance
        return self._weights * np.divide(both - by_chance, most, out=np.ones(len(most)), where=most > 0)


def _pairs(sizes: Array) -> Array:
    return sizes * (sizes - 1.0) / 2


@kernel
def _shared_pairs(order: Array, starts: Array, others: Array, counts: Array) -> int:
    """Return how many pairs of rows share both a span of ``order`` and a cluster of ``others``."""
    found = 0
    for cluster in range(len(starts) - 1):
        for row in order[starts[cluster] : starts[cluster + 1]]:
            if others[row] >= 0:
                found += counts[others[row]]
                counts[others[row]] += 1
        for row in order[starts[cluster] : starts[cluster + 1]]:
            counts[others[row]] = 0
    return found
