"""The centroids of a space, by the method that suits its rows."""

from ...data.labels.codes import Partition
from ..embedding import Embedding
from ..space import Space
from .dense import Centroids, dense_centroids
from .plain import plain_centroids
from .sparse import sparse_centroids

# So few take NumPy about as long as the three kernels that a first run would have to compile.
_FEW_VALUES, _FEW_CLUSTERS = 2**15, 16


def centroids_of(space: Space, partition: Partition, embed: Embedding | None = None) -> Centroids:
    """Of the rows as the space embeds them, unless another way is given."""
    embed = embed or space.distance.embed
    if space.is_sparse:
        return sparse_centroids(embed(space.data), partition)
    is_small = space.n_rows * space.n_columns <= _FEW_VALUES and partition.n_clusters <= _FEW_CLUSTERS
    if space.is_plain or (is_small and space.in_memory and partition.sizes.all()):
        return plain_centroids(embed(space.data), partition)
    return dense_centroids(space.source, embed, partition)
