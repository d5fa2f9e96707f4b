"""Gower's distance (1971) over numbers, categories and gaps.

It is the weighted mean, over the columns that both rows have, of |a − b| / range for a number or an ordered
category, and of 0 or 1 for any other. Two rows that share no column are 1 apart: nothing shows them alike.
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
from ...compute.simd import WIDTH, absolute, element, lesser, load, splat, store
from ...data.containers.schema import Column, MixedSource
from ...sampling import evenly_spaced
from ..coding import Coding
from ..embedding import Embedding
from . import panels
from .base import Distance, Packed

COLUMN_WEIGHTS = "column_weights (--column-weights)"
_TYPICAL_ROWS = 20_000  # they give a level's share to about a hundredth
_LARGEST, _HEAVIEST = 1e300, 1e6  # so that a range, and a weight over a range, are finite


@dataclass(frozen=True, kw_only=True)
class GowerDistance(Distance):
    schema: tuple[Column, ...]
    weights: Array  # of each column
    slopes: Array  # what a difference of 1 adds, up to the column's weight
    incomplete: Array  # the places of the columns that have gaps
    typical: Array  # some of the rows

    @classmethod
    def fitted(
        cls, source: MixedSource, options: dict[str, Any], row_weights: Array | None
    ) -> "GowerDistance":
        if unknown := set(options) - {"column_weights"}:
            raise OptionError(f"Gower's distance has no option {min(unknown)!r}, only column_weights.")
        rows, schema = source.array, source.schema
        counted = rows if row_weights is None else rows[row_weights > 0]
        low, high = np.fmin.reduce(counted), np.fmax.reduce(counted)
        if (beyond := np.fmax(-low, high) > _LARGEST).any():
            raise InputError(
                f"Column {schema[beyond.argmax()].name!r} holds infinity, or a magnitude past {_LARGEST:g}. "
                "Correct the value, or make it a gap."
            )
        weights = _weights_of(schema, options.get("column_weights"))
        ranges = np.where(
            [column.has_order for column in schema] & (high - low > 1 / _LARGEST), high - low, 1
        )
        incomplete = np.flatnonzero(np.isnan(rows).any(axis=0) & (weights > 0))
        return cls(
            Embedding(),
            has_blanks=bool(np.isnan(rows)[:, weights > 0].all(axis=1).any()),
            pair_work=gower_work(len(schema), len(incomplete)),
            schema=schema,
            weights=weights,
            slopes=weights / ranges,
            incomplete=incomplete,
            typical=rows if len(rows) <= _TYPICAL_ROWS else rows[evenly_spaced(len(rows), _TYPICAL_ROWS)],
        )

    @functools.cached_property
    def coding(self) -> Coding:
        """One for all samples of the rows, so that a model fitted to some can label the others."""
        return Coding.of(self.schema, self.weights, self.typical)

    def tie_order(self, raw: Array) -> Array:
        """By a hash of each row's values, as sorting them would favour the first levels.

        The values are rounded to six digits first, since the last digit of a logarithm depends on the
        processor. The other digits only order the rows that are then equal.
        """
        bits = np.where(np.isnan(raw), np.inf, raw + 0.0).view(np.uint64)
        rounded = (bits + np.uint64(2**31)) & np.uint64(2**64 - 2**32)
        return np.lexsort((_hashes(bits), _hashes(rounded)))

    @functools.cached_property
    def _terms(self) -> tuple[Array, ...]:
        complete = np.setdiff1d(np.flatnonzero(self.weights), self.incomplete)
        return (
            frozen(self.slopes),
            frozen(self.weights),
            frozen(complete, np.uint64),
            frozen(self.incomplete, np.uint64),
        )

    @property
    def _is_zero_to_itself(self) -> bool:
        return True

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        """After the values comes the weight of each cell that could be a gap."""
        weights = ~np.isnan(raw[:, self.incomplete]) * self.weights[self.incomplete]
        return Packed(panels.pack(np.hstack([raw, weights])), ids)

    def _rdists(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        tile = np.empty((len(queries), stop - start))
        _fill_rdists(queries.values, targets.values, start, self._terms, tile)
        return tile


def gower_work(n_columns: int, n_incomplete: int) -> float:
    return 48 + 4 * (n_columns + n_incomplete)


def _weights_of(schema: Sequence[Column], given: Any) -> Array:
    """By name, with 1 for the columns that are not named, or else one for each column."""
    weights = np.ones(len(schema))
    if given is None:
        return weights
    if isinstance(given, Mapping) or hasattr(given, "items"):
        from ...data.columns.lookup import measured_places

        names = [column.name for column in schema]
        pairs = [(measured_places(names, name, COLUMN_WEIGHTS), weight) for name, weight in given.items()]
    elif np.shape(given) == weights.shape:
        pairs = [([place], weight) for place, weight in enumerate(given)]
    else:
        raise OptionError(f"{COLUMN_WEIGHTS} must give a weight by name, such as {{{schema[0].name!r}: 2}}.")
    for places, weight in pairs:
        if not (isinstance(weight, Real) and 0 <= float(weight) <= _HEAVIEST):
            raise OptionError(
                f"{COLUMN_WEIGHTS} gives {schema[places[0]].name!r} the weight {weight!r}. A weight is a "
                f"number from 0 to {_HEAVIEST:g}."
            )
        weights[places] = weight
    if not weights.any():
        raise OptionError(f"{COLUMN_WEIGHTS} gives every column the weight 0. Give one a weight.")
    return weights


@helper
def _rdists_of_row(a: Array, row: int, b: Array, b_panel: int, terms: Any) -> Any:
    slopes, weights, complete, incomplete = terms
    panel, place, zero = row // WIDTH, row % WIDTH, splat(0.0)
    unlike, whole = zero, 0.0
    for j in complete:
        gap = absolute(load(b, (b_panel, j, 0)) - splat(a[panel, j, place])) * splat(slopes[j])
        unlike, whole = unlike + lesser(gap, splat(weights[j])), whole + weights[j]
    shared = splat(whole)
    for at in range(len(incomplete)):
        j = incomplete[at]
        if not np.isnan(a[panel, j, place]):
            gap = absolute(load(b, (b_panel, j, 0)) - splat(a[panel, j, place])) * splat(slopes[j])
            # ``lesser`` gives its second if the first is NaN, and the weight of a gap is 0.
            weight = load(b, (b_panel, len(slopes) + at, 0))
            unlike, shared = unlike + lesser(gap, weight), shared + weight
    return lesser(unlike / shared, splat(1.0))  # so 0 / 0 gives 1


@kernel
def _fill_rdists(a: Array, b: Array, start: int, terms: Any, out: Array) -> None:
    n_rows, n_columns = out.shape
    for b_panel in range(start // WIDTH, (start + n_columns + WIDTH - 1) // WIDTH):
        column = b_panel * WIDTH - start
        for row in range(n_rows):
            rdists = _rdists_of_row(a, row, b, b_panel, terms)
            if 0 <= column <= n_columns - WIDTH:
                store(out, (row, column), rdists)
            else:
                for j in range(max(0, -column), min(WIDTH, n_columns - column)):
                    out[row, column + j] = element(rdists, j)


def _hashes(bits: Array) -> Array:
    hashes = np.zeros(len(bits), np.uint64)
    for column in bits.T:
        hashes = (hashes ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
