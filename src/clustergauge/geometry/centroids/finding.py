"""The centroids of a space, by the method that suits its rows."""

from ...data.labels import Partition
from ..space import Space
from .dense import Centroids, dense_centroids
from .plain import plain_centroids
from .sparse import sparse_centroids


def centroids_of(space: Space, partition: Partition) -> Centroids:
    """Of the embedded rows."""
    embed = space.distance.embed
    if space.is_sparse:
        return sparse_centroids(embed(space.data), partition)
    if space.is_plain:
        return plain_centroids(embed(space.data), partition)
    return dense_centroids(space.source, embed, partition)
