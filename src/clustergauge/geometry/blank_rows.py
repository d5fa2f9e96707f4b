"""Rows that say next to nothing, and are near to everything for that reason: nobody's neighbours."""

import numpy as np

from .._base.types import Array, Matrix
from ..data.containers.arrays import as_dense, has_fractions, is_sparse, stored_values
from ..data.containers.sources import Block
from ..sampling import evenly_spaced
from .space import Space

_TELLING = 0.6  # of the columns that its cluster's rows usually have
_FEW_KNOWN = 0.3  # of those that all rows usually have; a cluster with fewer sets no standard of its own
_FEWEST_COLUMNS = 8  # in fewer, the origin is a place like any other
_TRIED_ROWS = 200
_SAME_LENGTH = 0.02


def blank_rows(space: Space, codes: Array) -> Array:
    """Whether each row in memory is a zero vector among embeddings, or nearly all missing values."""
    if space.kind.is_mixed:
        known = known_weights(space, space.data)
        return known < fewest_known(known, codes + 1, int(codes.max()) + 2, 0)[codes + 1]

    def find() -> Array:
        if not (space.kind.is_angle or holds_embeddings(space)):
            return np.zeros(space.n_rows, bool)
        return np.concatenate(list(space.source.map(_zeros_in, space)))

    return space.keep("zero vectors", find)


def known_weights(space: Space, rows: Array) -> Array:
    """Under Gower's distance, the weight of the columns in which each row has a value."""
    assert space.gower is not None
    return np.where(np.isnan(rows), 0, space.gower.weights).sum(axis=1)


def fewest_known(known: Array, codes: Array, n_codes: int, noise: int) -> Array:
    """For each code, the least known weight of a row that is not nearly empty."""
    usual, overall = (
        np.bincount(codes, known, n_codes) / np.bincount(codes, None, n_codes).clip(1),
        known.mean(),
    )
    usual[noise] = overall
    return _TELLING * np.where(usual < _FEW_KNOWN * overall, overall, usual)


def holds_embeddings(space: Space) -> bool:
    """Whether the rows are wide, and signed or all of one length. A row of zeros is then a failed one."""

    def check() -> bool:
        if space.n_columns < _FEWEST_COLUMNS or space.distance.norm is None:
            return False
        rows = space.data[evenly_spaced(space.n_rows, _TRIED_ROWS)].astype(np.float64)
        if not has_fractions(values := stored_values(rows)):
            return False
        rows = rows / np.abs(values).max()
        lengths = np.sqrt(as_dense((rows * rows).sum(axis=1)))
        return bool(values.min() < 0 or np.ptp(lengths[lengths > 0]) <= _SAME_LENGTH * lengths.max())

    return space.keep("holds embeddings", check)


def are_zero(space: Space, rows: Matrix) -> Array:
    """Under correlation distance, so is a row whose values are all alike."""
    if is_sparse(rows):
        return as_dense(abs(rows).sum(axis=1)).ravel() == 0
    if space.distance.embed.shape == "centred unit":
        return np.ptp(space.distance.embed.scaled(rows), axis=1) == 0
    found = rows[:, 0] == 0  # which spares most rows a look at their other columns
    found[found] = ~rows[found].any(axis=1)
    return found & (space.distance.embed.centre is None or holds_embeddings(space))


def _zeros_in(block: Block, space: Space) -> Array:
    return are_zero(space, block.raw)
