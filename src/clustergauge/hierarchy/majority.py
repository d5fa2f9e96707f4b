"""The majority cut: the clusters, from any level, whose pairs of rows share a cluster in most of the weight.

Each part of the data thus takes its own level, so large and small groups can stand in one answer. Rows that
are only weakly linked to their cluster are noise.
"""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array, Matrix
from ..cluster.numbering import by_size, without_small_clusters
from ..compute import blocks
from .coefficients import Coefficients, OfRow
from .figures import Level

MAJORITY = 0.5
_NEGLIGIBLE = 0.01  # A cluster with less of its rows' weight is left out, which keeps the tables small.
_MOSTLY_FREE = 0.7  # Levels do not nest exactly, so a cluster is taken if this share of its rows is left.
# A cluster gains weight as its silhouette passes that of groups that touch. A well separated one then stands
# even if its level is light, as a small group's is beside a giant.
_TOUCHING, _STANDING_OUT = 0.25, 13.0
_FAR = 0.6  # The gain ends here, or a far family of separate groups would be taken as one cluster.
# A giant in pieces makes a level far lighter than this, which says nothing of its separate clusters.
_LEAST_WEIGHT = 0.005
_FEWEST_ROWS = 3
_AT_ONCE = 2**15  # rows
_FLOOR = 0.05  # This share of the mean distance is added to each, since near copies are almost at 0.


def level_weights(levels: Sequence[Level], fitted: Coefficients) -> Array:
    """Return the weights of the levels, which sum to 1."""
    scores = np.array([level.figures for level in levels]) @ fitted.level
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def cluster_weights(levels: Sequence[Level], fitted: Coefficients) -> list[Array]:
    """Return the weight of each cluster of each level. The weights of one row's clusters sum to about 1."""
    raw = []
    for level, weight in zip(levels, level_weights(levels, fitted), strict=True):
        sizes = np.bincount(level.codes)
        scores = _STANDING_OUT * level.silhouettes.clip(_TOUCHING, _FAR) + fitted.log_size * np.log(sizes)
        of_level = np.where(level.silhouettes > _TOUCHING, max(weight, _LEAST_WEIGHT), weight)
        raw.append((level.codes, of_level * np.exp(scores - np.average(scores, weights=sizes))))
    inverses = 1 / sum(weights[codes] for codes, weights in raw)
    return [weights * np.bincount(codes, inverses) / np.bincount(codes) for codes, weights in raw]


def cuts_of(
    levels: Sequence[Level], fitted: Coefficients, graph: Matrix, shares: Sequence[float]
) -> list[Array]:
    """Return, for each share, the clusters whose pairs are together in more than that share of the weight.

    A row that is in no such cluster, and has no link to one, gets -1.
    """
    from scipy import sparse

    weights = cluster_weights(levels, fitted)
    heavy = [np.flatnonzero(each > min(_NEGLIGIBLE, 1 / len(levels) / 2)) for each in weights]
    members = sparse.vstack(
        [one_hot(level.codes).T.tocsr()[at] for level, at in zip(levels, heavy, strict=True) if len(at)]
    )
    kept = np.concatenate([each[at] for each, at in zip(weights, heavy, strict=True)])
    # Rows i and j are together with probability Σ (weights of their shared clusters) / √(total i × total j).
    members.data = np.maximum(kept @ members, 1e-300)[members.indices] ** -0.5
    sizes = np.diff(members.indptr).astype(float)
    of_rows, spans = members.T.tocsr(), blocks.spans(graph.shape[0], _AT_ONCE)
    shared: Matrix = sum(blocks.run(lambda span: (part := of_rows[slice(*span)]).T @ part, spans))
    together = (shared.power(2) @ kept - sizes) / np.maximum(sizes * (sizes - 1), 1)
    return [_claimed(members, (together - share) * sizes, graph) for share in shares]


def _claimed(members: Matrix, gains: Array, graph: Matrix) -> Array:
    """Let the clusters claim their rows in order of gain. A row that is left follows its links."""
    codes = np.full(graph.shape[0], -1)
    for cluster in np.argsort(-gains, kind="stable").tolist():
        rows = members.indices[members.indptr[cluster] : members.indptr[cluster + 1]]
        free = rows[codes[rows] < 0]
        if len(free) >= max(_MOSTLY_FREE * len(rows), _FEWEST_ROWS):
            codes[free] = cluster
    if len(left := np.flatnonzero(codes < 0)):
        votes = graph[left] @ one_hot(codes)
        codes[left] = np.where(np.diff(votes.indptr) > 0, np.ravel(votes.argmax(axis=1)), -1)
    return by_size(codes)


def row_figures(codes: Array, graph: Matrix, reach: Array) -> Array:
    """Return a line of figures for each row, in the order of ``OfRow``. ``reach`` is from ``reach_of``."""
    import pandas as pd

    own = one_hot(codes)
    inside = ((graph @ own) * own).sum(axis=1) / np.maximum(graph.sum(axis=1), 1e-300)
    logs = np.log(reach + (_FLOOR * reach.mean() or 1.0))
    usual = pd.Series(logs).groupby(codes).transform("median").to_numpy()
    return np.column_stack(OfRow(np.ones(len(codes)), inside, logs - usual))


def without_strays(codes: Array, figures: Array, fitted: Coefficients) -> Array:
    """Return the codes with -1 for the rows that belong nowhere, and for clusters that are left tiny."""
    codes = np.where(figures @ fitted.row > 0, -1, codes)
    return by_size(without_small_clusters(codes, _FEWEST_ROWS))


def one_hot(codes: Array, count: int = 1) -> Matrix:
    """Return a sparse matrix of at least ``count`` columns, with a 1 for each row's cluster unless noise."""
    from scipy import sparse

    is_member = codes >= 0
    starts = np.r_[0, np.cumsum(is_member)].astype(np.int32)
    entries = np.ones(starts[-1]), codes[is_member].astype(np.int32), starts
    return sparse.csr_array(entries, (len(codes), max(int(codes.max(initial=0)) + 1, count)))
