"""The checks that stand between a public function and a score."""

from collections.abc import Sequence
from typing import Any

from .._base.errors import Undefined
from .._base.types import Metric, Noise, Scale
from ..data import distance_matrices
from ..data.adapters import labels_for, refuse_swapped
from ..data.label_spellings import RELABEL, warn_of_other_noise
from ..data.labels import Partition
from ..geometry.space import Space


def scorable_space(
    X: Any,
    metric: Metric,
    options: dict[str, Any],
    scale: Scale = "none",
    columns: Sequence[str] | None = None,
) -> Space:
    space = Space.of(X, metric, scale, options, columns)
    if space.matrix is not None:
        distance_matrices.check_full_distances(space.matrix)
    return space


def space_for_scores(X: Any, metric: Metric = "euclidean", options: dict[str, Any] | None = None) -> Space:
    """For the functions that keep scikit-learn's conventions."""
    # scikit-learn passes this one on to its chunker; our blocks size themselves.
    space = scorable_space(X, metric, {k: v for k, v in (options or {}).items() if k != "working_memory"})
    if space.matrix is not None:
        distance_matrices.refuse_lone_speck(space.matrix)
    return space


def prepare(
    X: Any, labels: Any, noise: Noise, metric: Metric = "euclidean", options: dict[str, Any] | None = None
) -> tuple[Space, Partition]:
    refuse_swapped(X, labels)
    space = space_for_scores(X, metric, options)
    return space, partition_for(space, labels, noise)


def partition_for(space: Space, labels: Any, noise: Noise) -> Partition:
    encoded = labels_for(space.source, labels)
    if noise != "cluster":
        warn_of_other_noise(encoded.names, "labels", RELABEL)
    return encoded.partition(noise)


def require_two_clusters(partition: Partition) -> None:
    count = partition.n_clusters
    if count < 2:
        aside = " once noise is left out" if partition.n_left_out else ""
        raise Undefined(
            f"This score compares clusters, so it needs at least 2, but the labels name {count}{aside}."
        )


def require_comparable(partition: Partition) -> None:
    """The classic scores also need a cluster with something inside to measure."""
    require_two_clusters(partition)
    if partition.n_clusters == partition.n_members:
        raise Undefined(
            f"Each of the {partition.n_members} rows has a label of its own, so no cluster has a spread to "
            "measure. Were row ids passed as labels?"
        )
