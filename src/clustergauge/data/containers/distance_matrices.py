"""Checks that a matrix of distances is one. Most mix-ups would otherwise give a number."""

import math
from typing import Any

import numpy as np

from ..._base.alerts import alert, warn
from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array, Matrix
from ..summaries import evenly_spaced
from .arrays import as_dense, is_sparse, stored_values

# Rounding dust, as a share of a typical distance. The type does not say how precise the values are: they
# may have been made in float32 and widened or saved as text. A square root of such dust reaches this.
DUST = 1e-3
_NEGATIVE_DUST = 1e-4  # no square root is negative
_ULPS = 100  # scikit-learn forgives this much of the type's own precision
_CHECKED_VALUES, _FEWEST_CHECKED = 2**18, 32  # whole rows are checked, each against its column
_MOSTLY_SET = 0.9  # with fewer distances than this share, it may be a neighbour graph
_FEWEST_ROWS = 9  # in fewer, many zeros arise by chance
_LIKENESS = -0.5  # a correlation this low between a pair's value and its rows' unlikeness marks similarities
_PROFILED_ROWS, _PROFILED_COLUMNS = 24, 32  # 276 pairs put that correlation far beyond chance
_FEWEST_PROFILED = 16  # true distances among 9 or 10 rows sometimes reach it
_CORNER_ROWS = 64  # those among which a typical distance is taken
CONVERT = "Convert similarities to distances first, often as 1 - S."


def refuse_condensed(X: Any) -> None:
    shape: Any = getattr(X, "shape", (len(X),) if isinstance(X, list) and X and np.isscalar(X[0]) else ())
    if len(shape) == 1 or (len(shape) == 2 and shape[0] > shape[1] == 1):
        raise InputError(
            f"metric='precomputed' needs a square matrix of distances, not a list of {shape[0]:,}. If it "
            "came from pdist, pass scipy.spatial.distance.squareform(X)."
        )


def refuse_blank_triangle(matrix: Matrix) -> None:
    """Comes before the check for NaN, whose advice is to drop a row."""
    if matrix.shape[0] != matrix.shape[1] or is_sparse(matrix) or matrix.dtype.kind != "f":
        return
    if not np.isnan(matrix[[0, -1], [-1, 0]]).any():
        return
    if side := _empty_side(~np.isnan(_corner(matrix))):
        raise InputError(_one_triangle(side, "np.nan_to_num(np.fmax(X, X.T))"))


def check_precomputed(matrix: Matrix) -> bool:
    """What even DBSCAN needs. Returns whether rounding left some distance below 0."""
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"metric='precomputed' needs a square matrix of distances, not the shape {matrix.shape}. "
            + (
                "If the first column numbers the rows, leave it out with ignore= (--ignore)."
                if matrix.shape[1] == matrix.shape[0] + 1
                else "For rows of measurements, name a metric such as 'euclidean'."
            )
        )
    lowest = float(stored_values(matrix).min(initial=0))
    if lowest < 0 and -lowest > _dust(matrix, _NEGATIVE_DUST):
        raise InputError(
            f"Negative values in data: a distance cannot be {lowest:g}. Is it a similarity? {CONVERT}"
        )
    return lowest < 0


def check_full_distances(matrix: Matrix) -> None:
    """Scores, unlike DBSCAN, need every distance."""
    if problem := _not_distances(matrix):
        raise InputError(problem)
    n_rows = matrix.shape[0]
    rows = matrix[evenly_spaced(n_rows, _CORNER_ROWS)]
    known = np.count_nonzero(stored_values(rows)) / (rows.shape[0] * max(n_rows - 1, 1))
    if n_rows >= _FEWEST_ROWS and 0 < known < _MOSTLY_SET and not _zeros_are_twins(matrix):
        message = (
            f"Only {known:.0%} of the precomputed distances are set, as in a neighbour graph. The others "
            "count as 0, which makes the score meaningless. Pass all distances, or the rows themselves."
        )
        alert(Note("partial_distances", message))
    else:
        _doubt(matrix)


def warn_unless_distances(matrix: Matrix) -> None:
    """scikit-learn's DBSCAN takes any square matrix, so ours only warns. A sparse one is a graph."""
    if is_sparse(matrix):
        return
    if problem := _not_distances(matrix):
        warn(problem)
    else:
        _doubt(matrix)


def refuse_lone_speck(matrix: Matrix) -> None:
    """scikit-learn's scores hold the diagonal to its type's precision. Rounding is seldom in one row."""
    specks = np.abs(matrix.diagonal().astype(np.float64)) > _dust(matrix, 0.0)
    if specks.sum() == 1:
        raise InputError(_on_diagonal(matrix, int(specks.argmax())))


def without_dust(matrix: Matrix) -> Matrix:
    """A float64 copy for other libraries, which forgive less."""
    clean = matrix.astype(np.float64)
    np.maximum(stored_values(clean), 0, out=stored_values(clean))
    if is_sparse(clean):
        return clean
    np.fill_diagonal(clean, 0)
    return clean if _lopsided_pair(clean) else np.maximum(clean, clean.T)


def warn_if_distance_matrix(matrix: Matrix) -> None:
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] < 3:
        return
    corner = _corner(matrix)
    dust = DUST * typical(corner)
    hollow = np.abs(matrix.diagonal().astype(np.float64)).max() <= dust
    if hollow and corner.max() > dust and corner.min() >= -dust and np.abs(corner - corner.T).max() <= dust:
        message = (
            "The data looks like a distance matrix (square, symmetric, zero diagonal), but each row is being "
            "read as a list of measurements. Pass metric='precomputed' (--metric precomputed)."
        )
        alert(Note("looks_like_distances", message))


def lopsided(there: float, back: float, pair: tuple[int, int]) -> Note:
    return Note(
        "lopsided_distances",
        f"The distances are not symmetric: from row {pair[0]} to row {pair[1]} (counting from 0) is "
        f"{there:g}, but back is {back:g}. The result depends on which way they are read, so use the mean "
        "of both ways.",
    )


def _not_distances(matrix: Matrix) -> str | None:
    diagonal = np.abs(matrix.diagonal().astype(np.float64))
    if diagonal.any() and diagonal.max() > _dust(matrix, DUST):
        return _on_diagonal(matrix, int(diagonal.argmax()))
    if matrix[0, -1] and matrix[-1, 0]:  # both triangles hold something
        return None
    is_set = _corner(matrix) != 0
    if is_set.sum() < len(is_set):  # too few to tell it from a graph
        return None
    side = _empty_side(is_set)
    return side and _one_triangle(side, "X + X.T")


def _on_diagonal(matrix: Matrix, row: int) -> str:
    return (
        f"A distance matrix has zeros on its diagonal, but row {row} has {matrix.diagonal()[row]:g}. If "
        "these are similarities, convert them (often 1 - S); if it is rounding, use np.fill_diagonal(X, 0)."
    )


def _empty_side(is_set: Array) -> str | None:
    above, below = np.triu(is_set, 1).any(), np.tril(is_set, -1).any()
    return None if above == below else "below" if above else "above"


def _one_triangle(side: str, whole: str) -> str:
    return (
        f"Only one triangle of the distance matrix is filled in: there is nothing {side} the diagonal. "
        f"Make it symmetric, as in {whole}."
    )


def _doubt(matrix: Matrix) -> None:
    if pair := _lopsided_pair(matrix):
        alert(lopsided(matrix[pair], matrix[pair[::-1]], pair))
    if matrix.shape[0] >= _FEWEST_PROFILED and _rises_with_likeness(matrix):
        message = (
            "The precomputed values look like similarities: they are largest between the rows that are most "
            f"alike, which makes the result meaningless. {CONVERT}"
        )
        alert(Note("looks_like_similarities", message))


def _lopsided_pair(matrix: Matrix) -> tuple[int, int] | None:
    n_rows = matrix.shape[0]
    some = evenly_spaced(n_rows, max(_CHECKED_VALUES // n_rows, _FEWEST_CHECKED))
    there, back = (
        as_dense(part)
        for part in ((matrix, matrix) if len(some) == n_rows else (matrix[some], matrix[:, some]))
    )
    if np.array_equal(there, back.T):
        return None
    gaps = np.abs(there - back.T)
    row, column = divmod(int(gaps.argmax()), n_rows)
    # Far beyond the typical distance, dust grows with the value.
    dust = max(_dust(matrix, DUST), DUST * float(matrix[some[row], column]))
    return (int(some[row]), column) if gaps[row, column] > dust else None


def _rises_with_likeness(matrix: Matrix) -> bool:
    """Rows that are near each other are about as far from all others. A zero diagonal hides no more."""
    n_rows = matrix.shape[0]
    some = evenly_spaced(n_rows, min(_PROFILED_ROWS, n_rows // 2))
    rows, pairs = as_dense(matrix[some]), np.triu_indices(len(some), 1)
    rows = rows / max(float(rows.max()), math.ulp(0))
    profiles = np.delete(rows, some, axis=1)[:, evenly_spaced(n_rows - len(some), _PROFILED_COLUMNS)]
    values, unlikeness = rows[:, some][pairs], np.abs(profiles[pairs[0]] - profiles[pairs[1]]).mean(axis=1)
    return bool(
        min(values.std(), unlikeness.std()) > DUST and np.corrcoef(values, unlikeness)[0, 1] < _LIKENESS
    )


def _zeros_are_twins(matrix: Matrix) -> bool:
    """Rows that truly are at distance 0 are equally far from everything else."""
    dust = _dust(matrix, DUST)
    for row in evenly_spaced(matrix.shape[0], 16):
        own = as_dense(matrix[[row]])[0]
        twins = np.flatnonzero(own == 0)
        if np.abs(as_dense(matrix[np.r_[twins[:1], twins[-1:]]]) - own).max(initial=0) > dust:
            return False
    return True


def _corner(matrix: Matrix) -> Array:
    some = evenly_spaced(matrix.shape[0], _CORNER_ROWS)
    return as_dense(matrix[some][:, some] if is_sparse(matrix) else matrix[np.ix_(some, some)])


def typical(values: Array) -> float:
    """The size of a usual distance among these. The upper quartile is not dust even among many copies."""
    sizes = np.abs(values[(values != 0) & np.isfinite(values)])
    place = 3 * len(sizes) // 4
    return float(np.partition(sizes, place)[place]) if len(sizes) else 0.0


def _dust(matrix: Matrix, share: float) -> float:
    """The rounding error to forgive. A sparse matrix may have been widened, so allow it float32's."""
    dtype = np.dtype(np.float32) if is_sparse(matrix) else matrix.dtype
    if dtype.kind != "f":
        return 0.0
    return max(_ULPS * float(np.finfo(dtype).eps), share and share * typical(_corner(matrix)))
