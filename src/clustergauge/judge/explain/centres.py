"""Each cluster's centre, in the user's units."""

import numpy as np

from ..._base.types import Array
from ...data.containers.schema import Column
from ...data.labels.codes import Partition
from ...geometry.centroids.finding import centroids_of
from ...geometry.embedding import Embedding
from ...geometry.geography import place_of
from ..study import Study


def centres_of(study: Study, clusters: Partition) -> Array | None:
    """Return each cluster's exact mean in the user's units. On the Earth, it is projected to the surface."""
    space = study.space
    if space.matrix is not None or space.is_sparse or not clusters.n_clusters:
        return None
    if space.gower is not None:
        columns = zip(space.gower.schema, space.data.T, strict=True)
        return np.column_stack([_column_centres(column, values, clusters) for column, values in columns])
    embed = space.distance.embed
    if space.kind.on_earth:
        return place_of(centroids_of(space, clusters).means) / embed.factor
    return centroids_of(space, clusters, Embedding(embed.factor)).means / embed.factor


def _column_centres(column: Column, values: Array, clusters: Partition) -> Array:
    """Return each cluster's mean or commonest level in one column, or None where it has no value."""
    known, count = ~np.isnan(values) & (clusters.codes >= 0), clusters.n_clusters
    values, codes, weights = values[known], clusters.codes[known], clusters.weights_of(known)
    centres, masses = np.full(count, None, object), np.bincount(codes, weights, count)
    if column.kind == "number":
        sums = np.bincount(codes, values if weights is None else values * weights, count)
        centres[masses > 0] = sums[masses > 0] / masses[masses > 0]
        return centres
    cells, places = np.unique(values.astype(np.int64) * count + codes, return_inverse=True)
    for cell in cells[np.argsort(np.bincount(places, weights), kind="stable")].tolist():
        centres[cell % count] = column.levels[cell // count]  # the commonest comes last
    return centres
