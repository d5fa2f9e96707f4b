"""The rows whose labels would say most about which clustering is right."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from ..data.labels.codes import encode


def rows_to_ask(levels: Sequence[Array], hinted: Sequence[Array], weights: Array, count: int) -> Array:
    """Return up to ``count`` rows, the most useful first. ``hinted`` has each level's codes of the hints.

    A label tells about every group that its row is in, at any level. It is worth more the larger the group,
    and less the more labels the group has. Each pick is counted as a label, so the picks spread out.
    """
    sizes = [
        np.bincount(level, minlength=own.max(initial=0) + 1)
        for level, own in zip(levels, hinted, strict=True)
    ]
    counts = [np.bincount(own, minlength=len(size)) for own, size in zip(hinted, sizes, strict=True)]
    starts = np.cumsum([0, *map(len, sizes[:-1])])
    groups = np.array(levels, np.intp) + starts[:, None]
    size, known, weights, found = np.concatenate(sizes), np.concatenate(counts), weights.copy(), []
    for _ in range(min(count, int(np.count_nonzero(weights)))):
        found.append(row := int((weights * (size / (1 + known) ** 2)[groups].sum(axis=0)).argmax()))
        known[groups[:, row]] += 1
        weights[row] = 0
    return np.array(found, np.intp)


def disputes(first: Array, other: Array) -> Array:
    """Return 1 − the Jaccard index of each row's two clusters. A noise row is a cluster of its own."""
    cells = encode((first.astype(np.int64) + 1) * (int(other.max()) + 2) + other + 1)
    both = np.where((first < 0) | (other < 0), 1, cells.counts[cells.codes])
    one, two = (np.where(codes < 0, 1, np.bincount(codes + 1)[codes + 1]) for codes in (first, other))
    return 1 - both / (one + two - both)
