"""A narrow sparse sample as the dense table that it stands for."""

from dataclasses import fields, replace

from ..data.containers.arrays import as_dense
from ..data.containers.sources import ArraySource
from .distances.base import Distance
from .distances.dense import DenseDistance
from .distances.sparse import SparseDistance
from .space import Space

_MOST_FILLED_IN = 700  # columns; the largest survey of so many takes 64 MB


def has_columns(space: Space) -> bool:
    """Whether a sample of it can be held as a dense table, with no need for all its distances."""
    is_narrow = isinstance(space.distance, SparseDistance) and space.n_columns <= _MOST_FILLED_IN
    return is_narrow or space.has_dense_points


def filled_in(space: Space) -> Space:
    """With the same distances. Any other space is given back as it is."""
    if not (space.is_sparse and has_columns(space)):
        return space
    distance = DenseDistance(
        **{field.name: getattr(space.distance, field.name) for field in fields(Distance)}
    )
    return replace(space, source=ArraySource(as_dense(space.data)), distance=distance)
