"""Checks that the data suits its metric. Each mismatch would otherwise give a meaningless score."""

from collections.abc import Sequence

import numpy as np

from .._base.alerts import alert
from .._base.errors import InputError, OptionError
from .._base.notes import Note
from .._base.row_values import RowValue
from .._base.types import Array, Matrix, Metric, Scale
from ..data.containers.arrays import as_dense, has_fractions, is_sparse, stored_values
from ..data.containers.sources import ArraySource, Block, Source
from ..data.summaries import safe_factor
from ..sampling import evenly_spaced
from .distances.table import KINDS, Kind, Params, kind_of, power_of
from .embedding import Embedding

_MOST_DENSE_VALUES = 2**25  # A sparse matrix is made dense only up to this size, which is 256 MB.
FINEST = 2.0**-240  # Scores take fourth powers, so differences must lie between this and its inverse.
_ROUNDING = 2.0**-53
_TRIED_ROWS = 64
_MANY_CODES = 32  # A category seldom has more levels than this.
_MANY_LOST = 0.25  # This share of the tried pairs may underflow, since a few near copies do no harm.


def in_suitable_form(source: Source, metric: Metric, kind: Kind, scale: Scale) -> Source:
    """Return sparse rows as float64, or as a dense array if the metric or the scaling needs one."""
    if not (isinstance(source, ArraySource) and is_sparse(source.array)):
        return source
    if not kind.takes_sparse:
        others = [name for name, other in KINDS.items() if other.takes_sparse and other.norm is not None]
        what, remedy = f"The metric {metric!r}", f"one of {', '.join(others)}"
    elif scale == "robust":
        what, remedy = "Robust scaling", "scale='standard' or 'none' (--scale)"
    elif scale != "none" and kind.is_angle:  # Centring changes angles, and sparse rows cannot be centred.
        what, remedy = f"Scaling for {metric} distance", "scale='none' (--scale none)"
    else:
        return ArraySource(source.array.astype(np.float64, copy=False))
    if (size := source.shape[0] * source.shape[1]) > _MOST_DENSE_VALUES:
        problem = f"{what} needs dense rows, and these would take {size / 2**27:,.1f} GiB."
        raise OptionError(f"{problem} Use {remedy}, or X.toarray() if that fits.")
    return ArraySource(as_dense(source.array))


def check_flags(source: Source, metric: Metric, kind: Kind) -> None:
    """Warn if a metric for flags or category codes is given packed bits or measurements."""
    if not kind.counts_every_flag:
        return
    rows = as_dense(source.take(evenly_spaced(source.shape[0], _TRIED_ROWS)))
    others = rows[(rows != 0) & (rows != 1)]
    if _look_like_bytes(rows):
        problem = "compares whole values, and these look like bytes that each pack 8 bits."
        remedy = "If they do, pass np.unpackbits(X.astype(np.uint8), axis=1)."
    elif kind.takes_flags and len(others):
        example = RowValue(f"{others[0]:g}")
        effect = "Here that makes the rows all alike." if rows.all() else "Their sizes are ignored."
        problem = f"reads every value but 0 as true, and the data holds values such as {example}. {effect}"
        remedy = "Pass flags, such as X > 0, or choose a metric for measurements."
    elif len(rows) > 2 and not (np.diff(np.sort(rows, axis=0), axis=0) == 0).any() and has_fractions(rows):
        problem = "only counts equal values, and these measurements have none, so every distance is the same."
        remedy = "Pass flags or codes, or choose a metric for measurements."
    else:
        return
    alert(Note("not_flags", f"{metric} distance {problem} {remedy}"))


def _look_like_bytes(rows: Array) -> bool:
    """Return whether the values are integers that cover much of a byte's range, signed or not."""
    fits = (rows.min() >= 0 and rows.max() < 2**8) or (rows.min() >= -(2**7) and rows.max() < 2**7)
    is_wide = fits and np.ptp(rows) > 2**7
    return bool(is_wide and not has_fractions(rows) and len(np.unique(rows)) > _MANY_CODES)


def check_range(
    source: Source,
    embed: Embedding,
    largest: float,
    metric: Metric,
    options: Params,
    columns: Sequence[str] | None,
) -> None:
    """Refuse data whose range is so wide that powers of its differences underflow or overflow float64."""
    power = power_of(metric, options) or 4 * (kind_of(metric, options).norm is not None)
    is_extreme = safe_factor(largest) != 1
    if not power or embed.shape != "flat" or not (is_extreme or isinstance(source, ArraySource)):
        return
    finest = FINEST ** (4 / max(power, 4))
    with np.errstate(over="ignore", invalid="ignore"):
        rows = source.take(evenly_spaced(source.shape[0], _TRIED_ROWS)).astype(np.float64)
        differences = _differences(embed(rows))
        lost = (differences > 0) & (differences < finest)
        if not is_extreme and (differences >= finest).any():
            # Rows such as (1, 1e-90) and (1, 1e-95) are equal to float64's precision, so nothing is lost.
            lost &= _differences(rows) > _ROUNDING * largest_by_row(rows)[1:]
        are_lost = lost.sum() > _MANY_LOST * np.count_nonzero(differences)
        may_overflow = embed.spread is not None and largest * embed.factor * FINEST > embed.spread.min()
        if not are_lost and not (may_overflow and any(source.map(_overflows, embed))):
            return
    _, row, column, value = max(source.map(_largest_cell), key=lambda cell: cell[0])
    name = column if columns is None else repr(columns[column])
    raise InputError(
        f"The data spans too many orders of magnitude: next to {value:g}, at row {row}, column {name} "
        "(counting from 0), the distances between other rows cannot be computed. If that is an outlier or "
        "a fill value, drop its row (in a file, with --missing); if it is the column's unit, rescale it."
    )


def largest_by_row(rows: Matrix) -> Array:
    """Return the largest magnitude in each row of a dense or sparse matrix."""
    return as_dense(abs(rows).max(axis=1)).ravel()


def _differences(rows: Matrix) -> Array:
    """Return each row's largest absolute difference from the row before it."""
    return largest_by_row(rows[1:] - rows[:-1]) if rows.shape[0] > 1 else np.zeros(0)


def _overflows(block: Block, embed: Embedding) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return not np.abs(stored_values(embed(block.raw))).max(initial=0) < 1 / FINEST


def _largest_cell(block: Block) -> tuple[float, int, int, float]:
    """Return the magnitude, row, column and value of the block's cell that is farthest from 0."""
    row, column = divmod(int(abs(block.raw).argmax()), block.raw.shape[1])
    value = float(block.raw[row, column])
    return abs(value), block.start + row, column, value
