"""Find blank rows: zero vectors among embeddings, and rows whose values are mostly missing.

Such a row seems near to every other row, so it must not count as a neighbour.
"""

import numpy as np

from .._base.types import Array, Matrix
from ..data.containers.arrays import as_dense, has_fractions, is_sparse, stored_values
from ..sampling import evenly_spaced
from .space import Space

_LEAST_KNOWN = 0.6  # A row is blank if it has less than this share of its cluster's mean known weight.
_FEW_KNOWN = 0.3  # A cluster whose mean is under this share of the overall mean is held to the overall one.
_FEWEST_COLUMNS = 8  # In fewer columns, a row of zeros is an ordinary point.
_TRIED_ROWS = 200
_SAME_LENGTH = 0.02  # Rows count as normalised if their lengths differ by no more than this share.


def blank_rows(space: Space, codes: Array) -> Array:
    """Return a mask of the blank rows of a space in memory. ``codes`` are its clusters, with -1 for noise."""
    if space.kind.is_mixed:
        known = known_weights(space, space.data)
        return known < fewest_known(known, codes + 1, int(codes.max()) + 2, 0)[codes + 1]

    def find() -> Array:
        if not (space.kind.is_angle or holds_embeddings(space)):
            return np.zeros(space.n_rows, bool)
        return np.concatenate(list(space.source.map(lambda block: are_zero(space, block.raw))))

    return space.keep("zero vectors", find)


def known_weights(space: Space, rows: Array) -> Array:
    """Return each row's known weight: the total Gower weight of the columns in which it has a value."""
    assert space.gower is not None
    return np.where(np.isnan(rows), 0, space.gower.weights).sum(axis=1)


def fewest_known(known: Array, codes: Array, n_codes: int, noise: int) -> Array:
    """Return, for each cluster code, the known weight below which a row of that cluster is blank."""
    usual = np.bincount(codes, known, n_codes) / np.bincount(codes, None, n_codes).clip(1)
    usual[noise] = overall = known.mean()
    return _LEAST_KNOWN * np.where(usual < _FEW_KNOWN * overall, overall, usual)


def holds_embeddings(space: Space) -> bool:
    """Return whether the rows look like embeddings: wide, not integers, and signed or of equal norm."""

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
    """Return a mask of the zero vectors among ``rows``. Under correlation distance, constant rows count."""
    if is_sparse(rows):
        return as_dense(abs(rows).sum(axis=1)).ravel() == 0
    if space.distance.embed.shape == "centred unit":
        return np.ptp(space.distance.embed.scaled(rows), axis=1) == 0
    found = rows[:, 0] == 0  # Most rows fail this test, so their other columns are never read.
    found[found] = ~rows[found].any(axis=1)
    return found & (space.distance.embed.centre is None or holds_embeddings(space))
