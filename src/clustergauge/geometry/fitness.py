"""Whether some rows suit a distance. Each mismatch here would otherwise give a number that means nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.alerts import alert
from .._base.errors import InputError, OptionError
from .._base.notes import Note
from .._base.types import Array, Matrix, Metric, Scale
from ..data.containers.arrays import as_dense, has_fractions, is_sparse, stored_values
from ..data.containers.sources import ArraySource, Block, Source
from ..data.summaries import safe_factor
from ..sampling import evenly_spaced
from .distances.base import Distance
from .distances.table import KINDS, Kind, kind_of, power_of
from .embedding import Embedding

MOST_FILLED_IN = 2**25  # values of a sparse matrix that may be made dense: 256 MB
FINEST = 2.0**-240  # scores take fourth powers of differences, which fit between this and its inverse
_ROUNDING = 2.0**-53
_TRIED_ROWS = 64
_MANY_CODES = 32  # a category seldom has more levels
_MANY_LOST = 0.25  # of the tried pairs; a few near copies do no harm


def in_suitable_form(source: Source, metric: Metric, kind: Kind, scale: Scale) -> Source:
    """Sparse rows as float64, and dense where only that gives the distances of the same dense table."""
    if not (isinstance(source, ArraySource) and is_sparse(source.array)):
        return source
    if not kind.takes_sparse:
        others = [name for name, other in KINDS.items() if other.takes_sparse and other.norm is not None]
        what, remedy = f"The metric {metric!r}", f"one of {', '.join(others)}"
    elif scale == "robust":
        what, remedy = "Robust scaling", "scale='standard' or 'none' (--scale)"
    elif scale != "none" and kind.is_angle:  # an angle depends on the centring
        what, remedy = f"Scaling for {metric} distance", "scale='none' (--scale none)"
    else:
        return ArraySource(source.array.astype(np.float64, copy=False))
    if source.shape[0] * source.shape[1] > MOST_FILLED_IN:
        raise OptionError(
            f"{what} needs dense rows, and these would take {source.shape[0] * source.shape[1] / 2**27:,.1f} "
            f"GiB. Use {remedy}, or X.toarray() if that fits."
        )
    return ArraySource(as_dense(source.array))


def check_flags(source: Source, metric: Metric, kind: Kind) -> None:
    if not kind.counts_every_flag:
        return
    rows = as_dense(source.take(evenly_spaced(source.shape[0], _TRIED_ROWS)))
    others = rows[(rows != 0) & (rows != 1)]
    if _look_like_bytes(rows):
        message = (
            f"{metric} distance compares whole values, and these look like bytes that each pack 8 bits. If "
            "they do, pass np.unpackbits(X.astype(np.uint8), axis=1)."
        )
        alert(Note("not_flags", message))
    elif kind.takes_flags and len(others):
        effect = "Here that makes the rows all alike." if rows.all() else "Their sizes are ignored."
        message = (
            f"{metric} distance reads every value but 0 as true, and the data holds values such as "
            f"{others[0]:g}. {effect} Pass flags, such as X > 0, or choose a metric for measurements."
        )
        alert(Note("not_flags", message))
    elif len(rows) > 2 and not (np.diff(np.sort(rows, axis=0), axis=0) == 0).any() and has_fractions(rows):
        message = (
            f"{metric} distance asks only whether two values are equal, and these measurements never are, so "
            "all rows are equally far apart. Pass flags or codes, or choose a metric for measurements."
        )
        alert(Note("not_flags", message))


def _look_like_bytes(rows: Array) -> bool:
    """Whether they are whole numbers that take many of the values of one byte, signed or not."""
    fits = (rows.min() >= 0 and rows.max() < 2**8) or (rows.min() >= -(2**7) and rows.max() < 2**7)
    return bool(
        fits and np.ptp(rows) > 2**7 and not has_fractions(rows) and len(np.unique(rows)) > _MANY_CODES
    )


def check_range(
    source: Source,
    distance: Distance,
    largest: float,
    metric: Metric,
    options: dict[str, Any],
    columns: Sequence[str] | None,
) -> None:
    """Refuse values so unequal that no one unit keeps the powers of all their differences within float64."""
    kind, embed = kind_of(metric, options), distance.embed
    power = power_of(metric, options) or 4 * (kind.norm is not None)
    is_extreme = safe_factor(largest) != 1
    if not power or embed.shape != "flat" or not (is_extreme or isinstance(source, ArraySource)):
        return
    finest = FINEST ** (4 / max(power, 4))
    with np.errstate(over="ignore", invalid="ignore"):
        rows = source.take(evenly_spaced(source.shape[0], _TRIED_ROWS)).astype(np.float64)
        steps = _steps(embed(rows))
        lost = (steps > 0) & (steps < finest)
        if not is_extreme and (steps >= finest).any():
            # Such rows as the memberships (1, 1e-90) and (1, 1e-95) are copies, to their own last digit.
            lost &= _steps(rows) > _ROUNDING * _sizes(rows)[1:]
        are_lost = lost.sum() > _MANY_LOST * np.count_nonzero(steps)
        may_overflow = embed.spread is not None and largest * embed.factor * FINEST > embed.spread.min()
        if not are_lost and not (may_overflow and any(source.map(_overflows, embed))):
            return
    _, row, column, value = max(source.map(_largest_cell), key=lambda cell: cell[0])
    name = column if columns is None else repr(columns[column])
    raise InputError(
        f"The data spans too many orders of magnitude: beside {value:g}, at row {row}, column {name} "
        "(counting from 0), the distances between other rows cannot be computed. If that is an outlier or "
        "a fill value, drop its row (in a file, with --missing); if it is the column's unit, rescale it."
    )


def _sizes(rows: Matrix) -> Array:
    return as_dense(abs(rows).max(axis=1)).ravel()


def _steps(rows: Matrix) -> Array:
    """The largest difference of each row from the one before."""
    return _sizes(rows[1:] - rows[:-1]) if rows.shape[0] > 1 else np.zeros(0)


def _overflows(block: Block, embed: Embedding) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return not np.abs(stored_values(embed(block.raw))).max(initial=0) < 1 / FINEST


def _largest_cell(block: Block) -> tuple[float, int, int, float]:
    row, column = divmod(int(abs(block.raw).argmax()), block.raw.shape[1])
    value = float(block.raw[row, column])
    return abs(value), block.start + row, column, value
