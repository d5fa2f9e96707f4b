"""The hierarchy's coefficients. ``benchmarks/fit_hierarchy.py`` fits this table to labelled sets."""

from typing import Any, NamedTuple


class OfLevel(NamedTuple):
    """The figures of a level, or their coefficients. A level weighs exp(Σ coefficient × figure)."""

    silhouette: Any  # the rows' mean of their cluster's silhouette, up to 0.5
    modularity: Any  # the rows' mean of their cluster's share of weight inside, less its share by chance
    near_persistence: Any  # the clusters' overlap with those of the level two steps coarser
    far_persistence: Any  # the same, four steps coarser
    unevenness: Any  # the variance of the logarithm of a row's cluster's size, up to 1


class OfRow(NamedTuple):
    """The figures of a row, or their coefficients. It is noise if Σ coefficient × figure is above 0."""

    constant: Any
    inside: Any  # the share of its link weight that stays in its cluster
    log_sparseness: Any  # Sparseness is its distance to its nearest rows, over the median in its cluster.


class Coefficients(NamedTuple):
    level: OfLevel
    log_size: float  # Within a level, a cluster weighs its size to this power.
    row: OfRow


FITTED = Coefficients(
    level=OfLevel(
        silhouette=10.09, modularity=6.88, near_persistence=1.59, far_persistence=2.06, unevenness=-0.81
    ),
    log_size=-0.6,
    row=OfRow(constant=1.04, inside=-4.12, log_sparseness=1.44),
)
