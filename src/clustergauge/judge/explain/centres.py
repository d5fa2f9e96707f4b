"""Where each cluster's middle is, in the user's units."""

import numpy as np

from ..._base.types import Array
from ...data.containers.schema import Column
from ...data.labels.codes import Partition
from ...geometry.centroids.finding import centroids_of
from ...geometry.embedding import Embedding
from ...geometry.geography import EARTH_RADIUS_KM, place_of
from ...pairwise.backends import reductions_of
from ..study import Study


def centres_of(study: Study, clusters: Partition) -> Array | None:
    """The exact mean of each cluster's rows as the user gave them; on the Earth, the place under it."""
    space = study.space
    if space.matrix is not None or space.is_sparse or not clusters.n_clusters:
        return None
    if space.gower is not None:
        columns = zip(space.gower.schema, space.data.T, strict=True)
        return np.column_stack([_middles(column, values, clusters) for column, values in columns])
    embed = space.distance.embed
    if space.kind.on_earth:
        return place_of(centroids_of(space, clusters).means) / embed.factor
    return centroids_of(space, clusters, Embedding(embed.factor)).means / embed.factor


def _middles(column: Column, values: Array, clusters: Partition) -> Array:
    """Each cluster's mean or commonest level, and None where it has no value."""
    known, count = ~np.isnan(values) & (clusters.codes >= 0), clusters.n_clusters
    values, codes, weights = values[known], clusters.codes[known], clusters.weights_of(known)
    middles, masses = np.full(count, None, object), np.bincount(codes, weights, count)
    if column.kind == "number":
        sums = np.bincount(codes, values if weights is None else values * weights, count)
        middles[masses > 0] = sums[masses > 0] / masses[masses > 0]
        return middles
    cells, places = np.unique(values.astype(np.int64) * count + codes, return_inverse=True)
    for cell in cells[np.argsort(np.bincount(places, weights), kind="stable")].tolist():
        middles[cell % count] = column.levels[cell // count]  # the commonest comes last
    return middles


def spans_km(study: Study, clusters: Partition) -> Array:
    """The greatest distance within each cluster, among the sampled rows if the data is not in memory."""
    space = study.space
    if study.dataset.streamed:
        sample = study.sample()
        space, clusters = (
            sample.space,
            Partition.of_codes(clusters.codes_at(sample.rows), clusters.n_clusters),
        )
    return space.distance.lengths(reductions_of(space).greatest_by_group(clusters)) * EARTH_RADIUS_KM
