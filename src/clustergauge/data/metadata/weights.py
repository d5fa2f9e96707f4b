"""How much each row counts. A whole weight is that many copies of the row."""

from typing import Any

import numpy as np

from ..._base.errors import InputError, borrowing
from ..._base.types import Array
from ..containers.sources import ArraySource, Source
from ..containers.tensors import without_tensors
from ..labels.codes import as_vector

WEIGHT = "sample_weight (--sample-weight)"
NEEDS_MEMORY = f"{WEIGHT} needs all rows in memory. Load them, or a sample, as one table or array."
_HEAVIEST = 1e15  # more than there are of anything that is counted; squares of sums then stay in range


def checked_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Weights that average under 1 are shares, and are scaled up so that there are as many rows as before."""
    if sample_weight is None:
        return None
    with borrowing(f"{WEIGHT} must be a number for each row: "):
        if (shape := np.shape(sample_weight := without_tensors(sample_weight)))[1:] not in (
            (),
            (1,),
        ) or not shape:
            raise InputError(f"{WEIGHT} must be a number for each row, but has the shape {shape}.")
        weights = as_vector(sample_weight, WEIGHT).astype(np.float64)
    if len(weights) != n_rows:
        raise InputError(
            f"{WEIGHT} has {len(weights):,} entries but the data has {n_rows:,} rows. Give one weight for "
            "each row, in the same order."
        )
    if (wrong := ~((weights >= 0) & (weights <= _HEAVIEST))).any():
        row = int(wrong.argmax())
        found = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        raise InputError(
            f"{WEIGHT} {found} at row {row} (counting from 0). A weight is a number from 0 to {_HEAVIEST:g}, "
            "and 0 leaves its row out."
        )
    if n_rows and not weights.any():
        raise InputError(f"Every {WEIGHT} is 0, so no row counts. Give some rows a weight.")
    return weights / min(weights[weights > 0].mean(), 1.0) if n_rows else weights


def weights_for(source: Source, sample_weight: Any) -> Array | None:
    if sample_weight is not None and not isinstance(source, ArraySource):
        raise InputError(NEEDS_MEMORY)
    return checked_weights(sample_weight, source.shape[0])


def weighted_quantiles(values: Array, weights: Array, shares: list[float]) -> Array:
    """As NumPy's own of the repeated values."""
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(weights[order])
    places = np.multiply(shares, ends[-1] - 1)
    low, high = (
        values[order[np.searchsorted(ends, np.floor(places) + step, "right").clip(max=len(ends) - 1)]]
        for step in (0, 1)
    )
    return low + (high - low) * (places % 1)
