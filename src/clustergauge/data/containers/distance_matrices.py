"""Check that a precomputed matrix holds distances. Most mistakes would otherwise give a wrong score."""

import math
from typing import Any

import numpy as np

from ..._base.alerts import alert, warn
from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..._base.types import Array, Matrix
from ...sampling import evenly_spaced
from .arrays import as_dense, is_sparse, stored_values

# Rounding errors up to this share of a typical distance are tolerated. The dtype does not give the precision,
# since values may have been computed in float32, and the square root of a float32 error is about this large.
ROUNDING_TOLERANCE = 1e-3
_NEGATIVE_TOLERANCE = 1e-4  # This is smaller, because a negative value cannot come from a square root.
_ULPS = 100  # scikit-learn tolerates this many times the dtype's epsilon.
_CHECKED_VALUES, _FEWEST_CHECKED = 2**18, 32  # the values and the fewest rows in the test of symmetry
_MOSTLY_SET = 0.9  # A matrix with a smaller share of non-zero distances may be a neighbour graph.
_FEWEST_ROWS = 9  # In a smaller matrix, many zeros arise by chance.
_SIMILARITY_CORRELATION = -0.5  # the threshold in _looks_like_similarities
_PROFILED_ROWS, _PROFILED_COLUMNS = 24, 32  # With 276 pairs, chance does not reach that threshold.
_FEWEST_PROFILED = 16  # True distances among 9 or 10 rows sometimes do reach it.
_SAMPLED_ROWS = 64  # the rows from which a typical distance is estimated
CONVERT = "Convert similarities to distances first, often as 1 - S."


def refuse_condensed(X: Any) -> None:
    shape: Any = getattr(X, "shape", (len(X),) if isinstance(X, list) and X and np.isscalar(X[0]) else ())
    if len(shape) == 1 or (len(shape) == 2 and shape[0] > shape[1] == 1):
        raise InputError(
            f"metric='precomputed' needs a square matrix of distances, not a list of {shape[0]:,}. If it "
            "came from pdist, pass scipy.spatial.distance.squareform(X)."
        )


def refuse_blank_triangle(matrix: Matrix) -> None:
    """Refuse a matrix with one triangle of NaN. Call it before the check for NaN, whose advice misleads."""
    if matrix.shape[0] != matrix.shape[1] or is_sparse(matrix) or matrix.dtype.kind != "f":
        return
    if np.isnan(matrix[[0, -1], [-1, 0]]).any() and (side := _empty_side(~np.isnan(_submatrix(matrix)))):
        raise InputError(_one_triangle(side, "np.nan_to_num(np.fmax(X, X.T))"))


def check_precomputed(matrix: Matrix) -> bool:
    """Require a square, non-negative matrix. Return whether rounding left some distance below 0."""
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
    if lowest < 0 and -lowest > _tolerance(matrix, _NEGATIVE_TOLERANCE):
        raise InputError(
            f"Negative values in data: a distance cannot be {lowest:g}. Is it a similarity? {CONVERT}"
        )
    return lowest < 0


def check_full_distances(matrix: Matrix) -> None:
    """Require a full distance matrix, as the scores do. DBSCAN also takes a neighbour graph."""
    if problem := _not_distances(matrix):
        raise InputError(problem)
    n_rows = matrix.shape[0]
    rows = matrix[evenly_spaced(n_rows, _SAMPLED_ROWS)]
    known = np.count_nonzero(stored_values(rows)) / (rows.shape[0] * max(n_rows - 1, 1))
    if n_rows >= _FEWEST_ROWS and 0 < known < _MOSTLY_SET and not _zeros_are_duplicates(matrix):
        message = (
            f"Only {known:.0%} of the precomputed distances are set, as in a neighbour graph. The others "
            "count as 0, which makes the score meaningless. Pass all distances, or the rows themselves."
        )
        alert(Note("partial_distances", message))
    else:
        _warn_if_suspect(matrix)


def warn_unless_distances(matrix: Matrix) -> None:
    """Warn if a dense matrix does not hold distances. scikit-learn's DBSCAN accepts it, so ours must."""
    if is_sparse(matrix):
        return
    if problem := _not_distances(matrix):
        warn(problem)
    else:
        _warn_if_suspect(matrix)


def refuse_lone_nonzero_diagonal(matrix: Matrix) -> None:
    """Raise if exactly one diagonal entry is non-zero. It is a mistake, as rounding would affect many."""
    is_nonzero = _diagonal_sizes(matrix) > _tolerance(matrix, 0.0)
    if is_nonzero.sum() == 1:
        raise InputError(_on_diagonal(matrix, int(is_nonzero.argmax())))


def without_rounding_errors(matrix: Matrix) -> Matrix:
    """Return a float64 copy with rounding errors removed, for libraries that do not tolerate them."""
    clean = matrix.astype(np.float64)
    np.maximum(stored_values(clean), 0, out=stored_values(clean))
    if is_sparse(clean):
        return clean
    np.fill_diagonal(clean, 0)
    return clean if _asymmetric_pair(clean) else np.maximum(clean, clean.T)


def warn_if_distance_matrix(matrix: Matrix) -> None:
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] < 3:
        return
    sample = _submatrix(matrix)
    tolerance = ROUNDING_TOLERANCE * typical_distance(sample)
    errors = _diagonal_sizes(matrix).max(), -sample.min(), np.abs(sample - sample.T).max()
    if all(error <= tolerance for error in errors) and sample.max() > tolerance:
        message = (
            "The data looks like a distance matrix (square, symmetric, zero diagonal), but each row is being "
            "read as a list of measurements. Pass metric='precomputed' (--metric precomputed)."
        )
        alert(Note("looks_like_distances", message))


def asymmetry_note(there: float, back: float, pair: tuple[int, int]) -> Note:
    return Note(
        "lopsided_distances",
        f"The distances are not symmetric: from row {pair[0]} to row {pair[1]} (counting from 0) is "
        f"{RowValue(f'{there:g}')}, but the reverse is {RowValue(f'{back:g}')}. The result depends on the "
        "direction, so use the mean of both directions.",
    )


def _not_distances(matrix: Matrix) -> str | None:
    """Return the reason that the matrix cannot hold distances, or None."""
    diagonal = _diagonal_sizes(matrix)
    if diagonal.any() and diagonal.max() > _tolerance(matrix, ROUNDING_TOLERANCE):
        return _on_diagonal(matrix, int(diagonal.argmax()))
    if matrix[0, -1] and matrix[-1, 0]:  # both triangles hold something
        return None
    is_set = _submatrix(matrix) != 0
    if is_set.sum() < len(is_set):  # So few entries could be a neighbour graph.
        return None
    side = _empty_side(is_set)
    return side and _one_triangle(side, "X + X.T")


def _diagonal_sizes(matrix: Matrix) -> Array:
    return np.abs(matrix.diagonal().astype(np.float64))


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


def _warn_if_suspect(matrix: Matrix) -> None:
    if pair := _asymmetric_pair(matrix):
        alert(asymmetry_note(matrix[pair], matrix[pair[::-1]], pair))
    if matrix.shape[0] >= _FEWEST_PROFILED and _looks_like_similarities(matrix):
        message = (
            "The precomputed values look like similarities: they are largest between the rows that are most "
            f"alike, which makes the result meaningless. {CONVERT}"
        )
        alert(Note("looks_like_similarities", message))


def _asymmetric_pair(matrix: Matrix) -> tuple[int, int] | None:
    n_rows = matrix.shape[0]
    some = evenly_spaced(n_rows, max(_CHECKED_VALUES // n_rows, _FEWEST_CHECKED))
    there, back = map(as_dense, (matrix, matrix) if len(some) == n_rows else (matrix[some], matrix[:, some]))
    if np.array_equal(there, back.T):
        return None
    errors = np.abs(there - back.T)
    row, column = divmod(int(errors.argmax()), n_rows)
    # The rounding error of a very large distance is in proportion to that distance.
    tolerance = max(
        _tolerance(matrix, ROUNDING_TOLERANCE), ROUNDING_TOLERANCE * float(matrix[some[row], column])
    )
    return (int(some[row]), column) if errors[row, column] > tolerance else None


def _looks_like_similarities(matrix: Matrix) -> bool:
    """Return whether M[i, j] correlates negatively with the mean of |M[i, k] - M[j, k]| over other k.

    Two close rows are about equally far from every other row, so for distances the correlation is positive.
    """
    n_rows = matrix.shape[0]
    some = evenly_spaced(n_rows, min(_PROFILED_ROWS, n_rows // 2))
    rows, pairs = as_dense(matrix[some]), np.triu_indices(len(some), 1)
    rows = rows / max(float(rows.max()), math.ulp(0))
    profiles = np.delete(rows, some, axis=1)[:, evenly_spaced(n_rows - len(some), _PROFILED_COLUMNS)]
    values, differences = rows[:, some][pairs], np.abs(profiles[pairs[0]] - profiles[pairs[1]]).mean(axis=1)
    do_vary = min(values.std(), differences.std()) > ROUNDING_TOLERANCE
    return bool(do_vary and np.corrcoef(values, differences)[0, 1] < _SIMILARITY_CORRELATION)


def _zeros_are_duplicates(matrix: Matrix) -> bool:
    """Return whether, in a spot check, rows at distance 0 are equally far from all other rows."""
    tolerance = _tolerance(matrix, ROUNDING_TOLERANCE)
    for row in evenly_spaced(matrix.shape[0], 16):
        own = as_dense(matrix[[row]])[0]
        duplicates = np.flatnonzero(own == 0)
        if np.abs(as_dense(matrix[np.r_[duplicates[:1], duplicates[-1:]]]) - own).max(initial=0) > tolerance:
            return False
    return True


def _submatrix(matrix: Matrix) -> Array:
    some = evenly_spaced(matrix.shape[0], _SAMPLED_ROWS)
    return as_dense(matrix[some][:, some] if is_sparse(matrix) else matrix[np.ix_(some, some)])


def typical_distance(values: Array) -> float:
    """Return the upper quartile of the non-zero magnitudes. Duplicates can make the median almost 0."""
    sizes = np.abs(values[(values != 0) & np.isfinite(values)])
    place = 3 * len(sizes) // 4
    return float(np.partition(sizes, place)[place]) if len(sizes) else 0.0


def _tolerance(matrix: Matrix, share: float) -> float:
    """Return the error to tolerate: 100 epsilons of the dtype, or ``share`` of a typical distance if larger.

    A sparse matrix gets float32's epsilon, since it may have been converted from float32.
    """
    dtype = np.dtype(np.float32) if is_sparse(matrix) else matrix.dtype
    if dtype.kind != "f":
        return 0.0
    return max(_ULPS * float(np.finfo(dtype).eps), share and share * typical_distance(_submatrix(matrix)))
