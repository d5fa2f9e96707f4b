"""What the scores that measure from centroids share: their checked input, and one pass for the radii."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import Undefined
from .._base.types import Array, Noise
from ..compute.jit import frozen, kernel
from ..data.containers.adapters import as_source, refuse_swapped
from ..data.containers.sources import Block
from ..data.labels.codes import SHORT, Partition
from ..data.metadata.weights import weights_for
from ..data.summaries import safe_factor
from ..geometry.centroids.dense import Centroids
from ..geometry.centroids.finding import centroids_of
from ..geometry.distances.panels import PARALLEL
from ..geometry.embedding import Embedding
from ..geometry.fitness import FINEST
from ..geometry.space import Space
from .inputs import partition_for, require_comparable, space_for_scores
from .measuring import Case

COINCIDENT = 1e-13  # Centroids closer than this share of their clusters' radii differ only by rounding.
Requirement = Callable[[Partition], None]  # raises ``Undefined`` if a score cannot judge the partition


def centroid_case(
    X: Any, labels: Any, noise: Noise, weights: Any, require: Requirement = require_comparable
) -> Case:
    """Return the case for a public function's arguments. The data is checked only if the centroids look odd.

    A separate pass to check for NaN and extreme values would cost as much as the score itself.
    """
    refuse_swapped(X, labels)
    space = Space.euclidean(as_source(X)).plain_if_small()
    if weights is not None:
        space = replace(space, weights=weights_for(space.source, weights))
    partition = partition_for(space, labels, noise)
    may_be_distances = space.n_rows == space.n_columns
    if not (space.is_sparse or may_be_distances or partition.n_left_out):
        with np.errstate(all="ignore"):
            centroids = centroids_in(case := Case(space, partition), require)
        low = float(np.abs(centroids.means).max())  # The rows' greatest magnitude lies between low and high.
        high = low + math.sqrt(centroids.squares.max())
        in_range = low > 0 and math.isfinite(high) and safe_factor(low) == safe_factor(high) == 1
        if in_range and centroids.spreads.max() > FINEST**2:
            return case
    return Case(space_for_scores(space.source, "euclidean", {}).plain_if_small(), partition)


def centroids_in(case: Case, require: Requirement = require_comparable) -> Centroids:
    """Return the case's centroids, which are found once for all its scores."""
    space = case.space
    require(case.partition)
    if not space.kind.has_centroids:
        name = space.metric if isinstance(space.metric, str) else "this"
        raise Undefined(f"This score measures from centroids, and {name} distance has none.")
    return case.keep("centroids", lambda: _without_rounding(space, centroids_of(space, case.partition)))


def _without_rounding(space: Space, found: Centroids) -> Centroids:
    """Under an angular distance, give a cluster of parallel rows a spread of exactly 0."""
    if not space.kind.is_angle:
        return found
    return replace(found, squares=np.where(found.spreads < PARALLEL, 0.0, found.squares))


def same_centroid(partition: Partition, pair: Sequence[int]) -> Undefined:
    first, second = partition.names[list(pair)].tolist()
    return Undefined(f"Clusters {first} and {second} have the same centroid, so the score divides by 0.")


def radius_sums(space: Space, partition: Partition, centroids: Centroids) -> Array:
    """Return, for each cluster, the weighted sum of its rows' distances to its centroid."""
    arguments = space.distance.embed, centroids, partition.weights
    return sum(space.source.map(_block_radii, *arguments, codes=partition.codes), np.zeros(1))


def _block_radii(block: Block, embed: Embedding, centroids: Centroids, weights: Array | None) -> Array:
    squares, sums = centroids.squared_to_own(embed(block.raw), block.codes), np.zeros(len(centroids.sizes))
    if weights is None and len(squares) >= SHORT:  # Unlike bincount, the kernel releases the GIL.
        _add_roots(squares, frozen(block.codes, np.int32), sums)
        return sums
    lengths = np.sqrt(squares) if weights is None else np.sqrt(squares) * weights[block.ids]
    return np.bincount(block.codes + np.intp(1), lengths, len(sums) + 1)[1:]


@kernel
def _add_roots(squares: Array, codes: Array, sums: Array) -> None:
    for i in range(len(codes)):
        if codes[i] >= 0:
            sums[codes[i]] += math.sqrt(squares[i])
