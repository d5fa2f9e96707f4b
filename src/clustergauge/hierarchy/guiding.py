"""Merge and split a labeling's clusters so that they follow a few hinted rows.

Clusters whose hints have the same class merge, and one with hints of several classes is split among them.
A cluster without hints is left alone, since it may be a class that the hints do not name.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..data.labels.codes import Partition
from .majority import one_hot

# A lone hint is outvoted, and may well be wrong, if another class in its cluster has three.
_ENOUGH_VOTES, _OUTVOTED = 2, 0.34
# A cluster with under this share of the hints that its size would give is mostly of a class that has none.
SPARSE = 0.3
_CELLS_AT_ONCE = 2**22


class Placed(NamedTuple):
    """Hints, and where rows lie in the hierarchy."""

    rows: Array  # the hinted rows
    classes: Array
    density: float  # the share of a hinted class's rows that have a hint
    levels: Sequence[Array]
    places: Array  # each row's position in the levels


def density_of(groups: Array, hinted: Array, copies: Array, caution: float) -> float:
    """Return the share of a hinted row's group that has hints too, less ``caution`` standard errors.

    Hints that cover only some classes share groups more often than their share of all rows would make them.
    ``hinted`` are places in ``groups``, and ``copies`` says how many rows each place stands for.
    """
    groups = groups.astype(np.intp) + 1
    sizes = np.bincount(groups, copies)[1:]
    counts = np.bincount(groups[hinted], minlength=len(sizes) + 1)[1:]
    pairs = (counts * (counts - 1)).sum() / 2
    return float(2 * (pairs - caution * np.sqrt(pairs)) / max((counts * (sizes - 1)).sum(), 1))


def votes_of(codes: Array, classes: Array, n_clusters: int) -> Matrix:
    """Return a sparse table of the hints in each cluster (down) that have each class (across)."""
    return (one_hot(codes, n_clusters).T @ one_hot(classes)).tocsr()


def guided(codes: Array, hints: Placed) -> Array:
    """Return the guided codes. A cluster that is left alone keeps its own, and the classes follow."""
    clusters = Partition.of_codes(codes, int(codes.max()) + 1)
    sizes = clusters.sizes
    votes, found = votes_of(codes[hints.rows], hints.classes, len(sizes)), codes.copy()
    affinities = None
    for cluster in np.flatnonzero(
        votes.sum(axis=1) >= np.maximum(SPARSE * hints.density * sizes, 1)
    ).tolist():
        own = votes[[cluster]]
        classes = np.sort(own.indices[own.data >= min(_ENOUGH_VOTES, _OUTVOTED * own.data.max())])
        rows = clusters.members(cluster)
        if len(classes) == 1:
            found[rows] = len(sizes) + classes[0]
            continue
        affinities = affinities or _affinities(hints)
        tables = [each[:, classes] for each in affinities]
        for low, high in blocks.spans(len(rows), max(_CELLS_AT_ONCE // len(classes), 1)):
            places = hints.places[rows[low:high]]
            totals = np.zeros((high - low, len(classes)))
            for level, table in zip(hints.levels, tables, strict=True):
                totals += table[level[places]].toarray()
            found[rows[low:high]] = len(sizes) + classes[totals.argmax(axis=1)]
    return found


def _affinities(hints: Placed) -> list[Matrix]:
    """Return, for each level, the share of each group's rows that are hinted to have each class.

    A row's affinity to a class is the sum of these over its groups, so a hint counts more the finer the
    level at which the two are still together.
    """
    found = []
    for level in hints.levels:
        sizes = np.bincount(level)
        votes = votes_of(level[hints.places[hints.rows]].astype(np.int32), hints.classes, len(sizes))
        found.append(votes.multiply(1 / sizes.clip(1)[:, None]).tocsr())
    return found
