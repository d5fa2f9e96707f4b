"""Make a sample of sparse rows dense, if it has few enough columns."""

from dataclasses import replace

from ..data.containers.arrays import as_dense
from ..data.containers.sources import ArraySource
from .distances.dense import DenseDistance
from .distances.sparse import SparseDistance
from .space import Space

_MOST_COLUMNS = 700  # At this width, the multimodality test's largest sample takes 64 MB.


def has_columns(space: Space) -> bool:
    """Return whether a sample of the space can be held as dense coordinates, and not only as distances."""
    is_narrow = isinstance(space.distance, SparseDistance) and space.n_columns <= _MOST_COLUMNS
    return is_narrow or space.has_dense_points


def filled_in(space: Space) -> Space:
    """Return a narrow sparse space as a dense one with the same distances, and any other space as it is."""
    if not (space.is_sparse and has_columns(space)):
        return space
    dense = DenseDistance(**vars(space.distance))
    return replace(space, source=ArraySource(as_dense(space.data)), distance=dense)
