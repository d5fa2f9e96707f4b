"""Gower's distance (1971) over numbers, categories and missing values.

It is the weighted mean, over the columns that both rows have, of |a − b| / range for a number or an ordered
category, and of 0 or 1 for any other. Two rows that share no column get the greatest distance, 1.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..._base.errors import InputError, OptionError
from ..._base.types import Array, Matrix
from ...compute.jit import frozen, helper, kernel
from ...compute.simd import WIDTH, absolute, lesser, load, splat
from ...data.containers.schema import Column, MixedSource
from ...sampling import evenly_spaced
from ..coding import Coding
from ..embedding import Embedding
from . import panels
from .base import Distance, Packed
from .table import Params

_OPTION = "column_weights (--column-weights)"
_TYPICAL_ROWS = 20_000  # This many rows give a level's share to within about 0.01.
_LARGEST, _HEAVIEST = 1e300, 1e6  # These limits keep a range, and a weight over a range, finite.


@dataclass(frozen=True)
class GowerDistance(Distance):
    """Gower's distance, fitted to the ranges and weights of a table's columns."""

    schema: tuple[Column, ...]
    weights: Array  # one for each column
    slopes: Array  # weight / range. A column adds min(slope × |a − b|, weight).
    incomplete: Array  # the indices of the columns that may have missing values
    typical: Array  # a sample of the rows, to which ``coding`` is fitted

    def __post_init__(self) -> None:
        object.__setattr__(self, "pair_work", 48 + 4 * (len(self.schema) + len(self.incomplete)))

    @classmethod
    def fitted(cls, source: MixedSource, options: Params, row_weights: Array | None) -> "GowerDistance":
        if unknown := set(options) - {"column_weights"}:
            raise OptionError(f"Gower's distance has no option {min(unknown)!r}, only column_weights.")
        rows, schema = source.array, source.schema
        counted = rows if row_weights is None else rows[row_weights > 0]
        low, high = np.fmin.reduce(counted), np.fmax.reduce(counted)
        if (beyond := np.fmax(-low, high) > _LARGEST).any():
            raise InputError(
                f"Column {schema[beyond.argmax()].name!r} holds infinity, or a magnitude past {_LARGEST:g}. "
                "Correct the value, or mark it as missing."
            )
        weights = _weights_of(schema, options.get("column_weights"))
        has_range = [column.has_order for column in schema] & (high - low > 1 / _LARGEST)
        slopes = weights / np.where(has_range, high - low, 1)
        incomplete = np.flatnonzero(np.isnan(rows).any(axis=0) & (weights > 0))
        has_blanks = bool(np.isnan(rows)[:, weights > 0].all(axis=1).any())
        typical = rows if len(rows) <= _TYPICAL_ROWS else rows[evenly_spaced(len(rows), _TYPICAL_ROWS)]
        return cls(Embedding(), schema, weights, slopes, incomplete, typical, has_blanks=has_blanks)

    @functools.cached_property
    def coding(self) -> Coding:
        """Return the encoding as coordinates. All samples share it, so a model of one can label another."""
        return Coding.of(self.schema, self.weights, self.typical)

    def tie_order(self, raw: Array) -> Array:
        """Return the row numbers ordered by a hash of the rows. A plain sort would favour early categories.

        The values are rounded to six digits first, since the last digit of a logarithm depends on the
        processor. The other digits only order the rows that are then equal.
        """
        bits = np.where(np.isnan(raw), np.inf, raw + 0.0).view(np.uint64)
        rounded = (bits + np.uint64(2**31)) & np.uint64(2**64 - 2**32)
        return np.lexsort((_hashes(bits), _hashes(rounded)))

    @functools.cached_property
    def _terms(self) -> tuple[Array, ...]:
        complete = np.setdiff1d(np.flatnonzero(self.weights), self.incomplete)
        columns = frozen(complete, np.uint64), frozen(self.incomplete, np.uint64)
        return frozen(self.slopes), frozen(self.weights), *columns

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        """Pack each row's values, then its weight in each column that has missing values (0 if missing)."""
        weights = ~np.isnan(raw[:, self.incomplete]) * self.weights[self.incomplete]
        return Packed(panels.pack(np.hstack([raw, weights])), ids)

    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: object) -> Array:
        tile = np.empty((len(queries), part.stop - part.start))
        _fill_rdists(queries.values, targets.values, part.start, self._terms, tile)
        return tile


def _weights_of(schema: Sequence[Column], given: Any) -> Array:
    """Return each column's weight, from a sequence or from a mapping by name in which the default is 1."""
    weights = np.ones(len(schema))
    if given is None:
        return weights
    if isinstance(given, Mapping) or hasattr(given, "items"):
        from ...data.columns.lookup import measured_places

        names = [column.name for column in schema]
        pairs = [(measured_places(names, name, _OPTION), weight) for name, weight in given.items()]
    elif np.shape(given) == weights.shape:
        pairs = [([place], weight) for place, weight in enumerate(given)]
    else:
        raise OptionError(f"{_OPTION} must give a weight by name, such as {{{schema[0].name!r}: 2}}.")
    for places, weight in pairs:
        if not (isinstance(weight, Real) and 0 <= float(weight) <= _HEAVIEST):
            problem = f"{_OPTION} gives {schema[places[0]].name!r} the weight {weight!r}."
            raise OptionError(f"{problem} A weight is a number from 0 to {_HEAVIEST:g}.")
        weights[places] = weight
    if not weights.any():
        raise OptionError(f"{_OPTION} gives every column the weight 0. At least one must be positive.")
    return weights


@helper
def _rdists_of_row(a: Array, row: int, b: Array, b_panel: int, terms: Any) -> Any:
    slopes, weights, complete, incomplete = terms
    panel, place, zero = row // WIDTH, row % WIDTH, splat(0.0)
    summed, whole = zero, 0.0
    for j in complete:
        delta = absolute(load(b, (b_panel, j, 0)) - splat(a[panel, j, place])) * splat(slopes[j])
        summed, whole = summed + lesser(delta, splat(weights[j])), whole + weights[j]
    shared = splat(whole)
    for at in range(len(incomplete)):
        j = incomplete[at]
        if not np.isnan(a[panel, j, place]):
            delta = absolute(load(b, (b_panel, j, 0)) - splat(a[panel, j, place])) * splat(slopes[j])
            # ``lesser`` returns its second argument if the first is NaN, and a missing value weighs 0.
            weight = load(b, (b_panel, len(slopes) + at, 0))
            summed, shared = summed + lesser(delta, weight), shared + weight
    return lesser(summed / shared, splat(1.0))  # Rows that share no column give 0 / 0, and so 1.


@kernel
def _fill_rdists(a: Array, b: Array, start: int, terms: Any, out: Array) -> None:
    for b_panel in range(start // WIDTH, (start + out.shape[1] + WIDTH - 1) // WIDTH):
        for row in range(len(out)):
            panels.store_clipped(out, row, b_panel * WIDTH - start, _rdists_of_row(a, row, b, b_panel, terms))


def _hashes(bits: Array) -> Array:
    hashes = np.zeros(len(bits), np.uint64)
    for column in bits.T:
        hashes = (hashes ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
