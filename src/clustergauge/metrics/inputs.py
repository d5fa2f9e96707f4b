"""Check the arguments of a public score function, and turn them into a space and a partition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import OptionError, Undefined
from .._base.types import Metric, Noise, Scale, Vector
from .._base.words import listed
from ..data.containers import distance_matrices
from ..data.containers.adapters import labels_for, refuse_swapped
from ..data.labels.codes import LEFT_OUT, Partition
from ..data.labels.spellings import RELABEL, warn_of_other_noise
from ..geometry.space import Space
from .registry import SCORES, without_weights


def scorable_space(
    X: Any,
    metric: Metric,
    options: dict[str, Any],
    scale: Scale = "none",
    columns: Sequence[str] | None = None,
    weights: Any = None,
) -> Space:
    """Return the space of ``X``, and refuse precomputed distances that do not cover every pair of rows."""
    space = Space.of(X, metric, scale, options, columns, weights)
    if space.matrix is not None:
        distance_matrices.check_full_distances(space.matrix)
    return space


def refuse_weights(options: dict[str, Any]) -> None:
    """Raise if the ``**kwds`` of a score that has no ``sample_weight`` hold some weights."""
    if options.get("sample_weight") is not None:
        unable = listed(without_weights(SCORES), len(SCORES))
        raise OptionError(f"This score cannot use sample_weight. Every score can, except {unable}.")


def space_for_scores(X: Any, metric: Metric, options: dict[str, Any], weights: Any = None) -> Space:
    """Return the space of ``X`` under scikit-learn's conventions. ``options`` are a score's ``**kwds``."""
    refuse_weights(options)
    # scikit-learn sizes its chunks by working_memory. Blocks here size themselves, so it is ignored.
    options = {name: value for name, value in options.items() if name != "working_memory"}
    space = scorable_space(X, metric, options, weights=weights)
    if space.matrix is not None:
        distance_matrices.refuse_lone_nonzero_diagonal(space.matrix)
    return space


def prepare(
    X: Any, labels: Vector, noise: Noise, metric: Metric, options: dict[str, Any], weights: Any = None
) -> tuple[Space, Partition]:
    """Check the arguments of a public score function, and return the space and the partition to score."""
    refuse_swapped(X, labels)
    space = space_for_scores(X, metric, options, weights)
    return space, partition_for(space, labels, noise)


def partition_for(space: Space, labels: Vector, noise: Noise) -> Partition:
    """Return the clusters of ``labels`` under the ``noise`` policy. Rows of weight 0 are left out."""
    encoded = labels_for(space.source, labels)
    if noise != "cluster":
        warn_of_other_noise(encoded.names, "labels", RELABEL)
    if space.weights is None or space.weights.all():
        return encoded.partition(noise).with_weights(space.weights)
    rows, codes = np.flatnonzero(space.weights), np.full(space.n_rows, LEFT_OUT, np.int32)
    counted = encoded.take(rows).partition(noise)
    codes[rows] = counted.codes
    return replace(counted, codes=codes, n_left_out=space.n_rows - counted.n_members, weights=space.weights)


def require_a_cluster(partition: Partition) -> None:
    if not partition.n_clusters:
        raise Undefined("Every row is noise, so there is no cluster to score.")


def require_two_clusters(partition: Partition) -> None:
    if (count := partition.n_clusters) < 2:
        aside = " once noise is left out" if partition.n_left_out else ""
        raise Undefined(
            f"This score compares clusters, so it needs at least 2, but the labels name {count}{aside}."
        )


def require_comparable(partition: Partition) -> None:
    """Raise ``Undefined`` unless there are two clusters or more, and one of them has several rows."""
    require_two_clusters(partition)
    if partition.n_clusters == partition.n_members:
        raise Undefined(
            f"Each of the {partition.n_members} rows has a label of its own, so no cluster has a spread to "
            "measure. Were row ids passed as labels?"
        )


def coverage_of(space: Space, partition: Partition) -> float:
    """Return the share of the rows, by weight, that are in a cluster."""
    if space.weights is None or not partition.n_left_out:
        return partition.n_members / space.n_rows
    return float(np.average(partition.codes >= 0, weights=space.weights))
