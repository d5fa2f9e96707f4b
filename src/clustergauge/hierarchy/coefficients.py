"""The hierarchy's coefficients. ``benchmarks/fit_hierarchy.py`` fits this table to labelled sets."""

from typing import Any, NamedTuple


class OfLevel(NamedTuple):
    """The figures of a level, or their coefficients. A level weighs exp(Σ coefficient × figure)."""

    silhouette: Any  # the rows' mean of their cluster's silhouette
    modularity: Any  # the rows' mean of their cluster's share of weight inside, less its share by chance
    near_persistence: Any  # the clusters' overlap with those of the level two steps coarser
    far_persistence: Any  # the same, four steps coarser
    unevenness: Any  # the variance of the logarithm of a row's cluster's size


class OfCluster(NamedTuple):
    """The figures of a cluster, or their coefficients, which adjust its level's weight for its rows."""

    silhouette: Any
    log_conductance: Any  # Conductance is the share of a cluster's link weight that leaves it.
    log_size: Any


class OfRow(NamedTuple):
    """The figures of a row, or their coefficients. It is noise if Σ coefficient × figure is above 0."""

    constant: Any
    inside: Any  # the share of its link weight that stays in its cluster
    log_sparseness: Any  # Sparseness is its distance to its nearest rows, over the median in its cluster.


class Coefficients(NamedTuple):
    level: OfLevel
    cluster: OfCluster
    row: OfRow


FITTED = Coefficients(
    OfLevel(silhouette=8.32, modularity=6.64, near_persistence=1.67, far_persistence=1.99, unevenness=-1.42),
    OfCluster(silhouette=1.49, log_conductance=-0.46, log_size=-0.56),
    OfRow(constant=1.12, inside=-4.09, log_sparseness=1.37),
)
