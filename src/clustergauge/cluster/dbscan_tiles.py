"""DBSCAN from all pairs, for many columns, sparse rows and distances that have no tree.

Three passes count neighbours, join core rows and label borders. Usually only the first computes
distances, and the others reuse the pairs that it kept.
"""

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.forest import find, unite
from ..compute.jit import kernel
from ..compute.simd import first_bit
from ..geometry.space import Space
from ..pairwise.backends import reductions_of
from ..pairwise.near_pairs import Stripe, unpacked
from .numbering import number_clusters


def on_tiles(space: Space, eps_rdist: float, min_samples: float, weights: Array) -> tuple[Array, Array]:
    """Return DBSCAN's labels and core mask. ``eps_rdist`` is ``eps`` as a reduced distance."""
    n_rows, pairs = space.n_rows, reductions_of(space).pairs_within(eps_rdist)

    def count(stripe: Stripe) -> Array:
        found = np.zeros(n_rows - stripe[0])
        for links in pairs.keeping(stripe, pairs.links(stripe)):
            _add_weights(links, weights, stripe[0], found)
        return found

    totals = np.zeros(n_rows)
    for found in blocks.run(count, pairs.stripes, "DBSCAN: counting neighbours"):
        totals[-len(found) :] += found
    core, parents = totals >= min_samples, np.arange(n_rows)
    if not core.any():
        return np.full(n_rows, -1, np.intp), core

    def join(stripe: Stripe) -> None:
        borders = (links[: _join(links, core, parents)].copy() for links in pairs.links(stripe))
        for _ in pairs.keeping(stripe, borders):
            blocks.checkpoint()

    blocks.each(join, pairs.stripes, "DBSCAN: joining")
    labels = np.where(core, number_clusters(parents, np.arange(n_rows), core), n_rows)

    def claim(stripe: Stripe) -> Array:
        best = np.full(n_rows - stripe[0], n_rows)
        for links in pairs.links(stripe):
            _label_borders(links, core, labels, stripe[0], best)
        return best

    for best in blocks.run(claim, pairs.stripes, "DBSCAN: borders"):  # This reads only core rows' labels.
        np.minimum(labels[-len(best) :], best, out=labels[-len(best) :])
    return np.where(labels < n_rows, labels, -1), core


@kernel
def _add_weights(links: Array, weights: Array, first: int, found: Array) -> None:
    for at in range(len(links)):
        row, column, word = unpacked(links, at)
        while word:
            other = column + first_bit(word)
            word &= word - 1
            found[row - first] += weights[other]
            if other != row:
                found[other - first] += weights[row]


@kernel
def _join(links: Array, core: Array, parents: Array) -> int:
    """Unite linked core rows, move the core-to-border links to the front, and return their count."""
    count = 0
    for at in range(len(links)):
        row, column, word = unpacked(links, at)
        root, borders = find(parents, row), 0
        while word:
            other = column + first_bit(word)
            if core[row] != core[other]:
                borders |= word & -word
            elif core[row] and parents[other] != root:
                root = unite(parents, root, other)
            word &= word - 1
        links[count, 0], links[count, 1] = links[at, 0], borders
        count += borders != 0
    return count


@kernel
def _label_borders(links: Array, core: Array, labels: Array, first: int, best: Array) -> None:
    for at in range(len(links)):
        row, column, word = unpacked(links, at)
        while word:
            other = column + first_bit(word)
            word &= word - 1
            if core[row] != core[other]:
                source, border = (row, other) if core[row] else (other, row)
                best[border - first] = min(best[border - first], labels[source])
