"""Exact ranks among the lengths of more pairs than memory holds.

The bits of positive floats sort as their values do. So a histogram of the bits cuts a range of lengths into
narrower ones, and at most four rounds reach a range that holds few lengths, or one length many times.
"""

import functools
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute.jit import helper, kernel
from ..compute.simd import ALL, WIDTH, bits_of, first_bit, float_of, load, select, splat, total
from .pairs import Pairs, Run

MOST_HELD = 2**22  # lengths around one rank, which take 32 MB
MOST_SORTED = 2**24  # lengths of one side that are sorted at once, which take 128 MB
_BIN_BITS = 16
_SEARCHED_AT_ONCE = 2**20
_STRIDE = 256  # A merge skips this many held lengths at a time, so that a short batch need not read them all.


class Band(NamedTuple):
    """The lengths from ``low`` to ``high``, both included."""

    low: float
    high: float
    before: int  # the number of shorter lengths
    size: int  # the number of lengths in the band

    @classmethod
    def of_all(cls, size: int) -> "Band":
        return cls(0.0, sys.float_info.max, 0, size)

    def fits(self, most: int) -> bool:
        """Return whether the band's lengths can be held. Equal ones need only be counted."""
        return self.size <= most or self.low == self.high


class Sifted(NamedTuple):
    """The lengths inside a band, and sums over the others."""

    band: Band
    inside: Array  # empty if the band is one length
    n_shorter: float
    shortfall: float  # the sum of the shorter lengths' distances to the band
    n_longer: float
    excess: float

    def short_of(self, length: float) -> float:
        """Return the sum of max(length − x, 0) over all lengths x, for a ``length`` in the band."""
        outside = self.shortfall + self.n_shorter * (length - self.band.low)
        return outside + float(np.maximum(length - self.inside, 0).sum())

    def beyond(self, length: float) -> float:
        """Return the sum of max(x − length, 0) over all lengths x, for a ``length`` in the band."""
        outside = self.excess + self.n_longer * (self.band.high - length)
        return outside + float(np.maximum(self.inside - length, 0).sum())


def lengths_at(sides: Sequence[Pairs], ranks: Sequence[int]) -> list[tuple[float, list[Sifted]]]:
    """Return the length at each rank, from 0, of all sides together, with each side sifted around it."""
    bands = [Band.of_all(sum(side.count for side in sides))] * len(ranks)
    while wide := list(dict.fromkeys(band for band in bands if not band.fits(MOST_HELD))):
        bins = dict(zip(wide, _bins(sides, wide), strict=True))
        bands = [
            bins[band].around(rank) if band in bins else band for band, rank in zip(bands, ranks, strict=True)
        ]
    found = []
    for band, rank, *parts in zip(bands, ranks, *(_sifted(side, bands) for side in sides), strict=True):
        inside, place = np.concatenate([part.inside for part in parts]), rank - band.before
        found.append((float(np.partition(inside, place)[place]) if len(inside) else band.low, parts))
    return found


def count_orders(first: Pairs, second: Pairs) -> tuple[int, int]:
    """Count the ways to take a pair of each so that the first is shorter, and so that it is longer."""
    if second.count < first.count:
        return count_orders(second, first)[::-1]
    shorter = longer = 0
    for band in _sortable_bands(first, Band.of_all(first.count)):
        for count, below, up_to in second.fold(functools.partial(_ranks_in, band, _sorted(first, band))):
            shorter += count * band.before + below
            longer += count * (first.count - band.before) - up_to
    return shorter, longer


def _sorted(pairs: Pairs, band: Band) -> Array:
    """Return the band's lengths in rising order, unless all are the same, and then a stride of infinities."""
    held, filled = np.full(band.size * (band.low < band.high) + _STRIDE + 1, np.inf), 0
    if band.size and band.low < band.high:
        for [(part, _)] in pairs.fold(lambda runs: _sift_runs(runs, [band])):
            held[filled : filled + len(part)], filled = part, filled + len(part)
    held[:filled].sort()
    return held


def _ranks_in(band: Band, held: Array, runs: Iterator[Run]) -> tuple[int, int, int]:
    """Count the lengths in the band, and sum how many of the band's own are below each, and up to each."""
    count = below = up_to = 0
    if band.low == band.high:
        count = sum(int(np.count_nonzero(lengths == band.low)) for lengths, _ in runs)
        return count, 0, count * band.size
    for lengths in _in_batches(runs, band):
        lengths.sort()
        less, most = _sum_ranks(held, lengths)
        count, below, up_to = count + len(lengths), below + less, up_to + most
    return count, below, up_to


def _in_batches(runs: Iterator[Run], band: Band) -> Iterator[Array]:
    batch: list[Array] = []
    for run in runs:
        batch.append(_sift_runs(iter([run]), [band])[0][0])
        if sum(map(len, batch)) >= _SEARCHED_AT_ONCE:
            yield np.concatenate(batch)
            batch = []
    yield np.concatenate([np.empty(0), *batch])


def _sortable_bands(pairs: Pairs, band: Band) -> Iterator[Band]:
    """Yield rising bands that cover ``band``, each of which fits in memory."""
    if band.fits(MOST_SORTED):
        yield band
        return
    [bins], start = _bins([pairs], [band]), 0
    while start < len(bins.starts) - 1:
        stop = max(int(bins.starts.searchsorted(bins.starts[start] + MOST_SORTED, "right")) - 1, start + 1)
        yield from _sortable_bands(pairs, bins.band(start, stop))
        start = stop


class _Bins(NamedTuple):
    """A band in bins of 2 ** ``shift`` floats. ``starts`` counts the lengths before each, then all."""

    whole: Band
    shift: int
    starts: Array

    def band(self, start: int, stop: int) -> Band:
        low, high = _bits(self.whole.low), _bits(self.whole.high)
        ends = np.array([low + (start << self.shift), min(low + (stop << self.shift) - 1, high)]).view(
            np.float64
        )
        before, through = self.starts[[start, stop]].tolist()
        return Band(float(ends[0]), float(ends[1]), before, through - before)

    def around(self, rank: int) -> Band:
        stop = int(self.starts.searchsorted(rank, "right"))
        return self.band(stop - 1, stop)


def _bits(length: float) -> int:
    return int(np.float64(length).view(np.int64))


def _bins(sides: Sequence[Pairs], bands: Sequence[Band]) -> Iterator[_Bins]:
    """Cut each band into bins, in one pass over the pairs."""
    spans = [_bits(band.high) - _bits(band.low) for band in bands]
    shifts = [max(span.bit_length() - _BIN_BITS, 0) for span in spans]

    def count(runs: Iterator[Run]) -> Array:
        counts = np.zeros((len(bands), 2**_BIN_BITS), np.int64)
        for lengths, _ in runs:
            for band, span, shift, own in zip(bands, spans, shifts, counts, strict=True):
                _count_bits(lengths, _bits(band.low), span, shift, own)
        return counts

    counts = sum((part for side in sides for part in side.fold(count)), np.zeros((len(bands), 1), np.int64))
    for band, span, shift, own in zip(bands, spans, shifts, counts, strict=True):
        yield _Bins(band, shift, band.before + np.r_[0, own[: (span >> shift) + 1].cumsum()])


def _sifted(pairs: Pairs, bands: Sequence[Band]) -> Iterator[Sifted]:
    by_block = pairs.fold(lambda runs: _sift_runs(runs, bands))
    for band, parts in zip(bands, zip(*by_block, strict=True), strict=True):
        inside, sums = zip(*parts, strict=True)
        yield Sifted(band, np.concatenate(inside), *np.sum(sums, axis=0).tolist())


def _sift_runs(runs: Iterator[Run], bands: Sequence[Band]) -> list[tuple[Array, Array]]:
    """Return, for each band, the lengths inside it and the sums of ``Sifted``."""
    found = [([np.empty(0)], np.zeros(4)) for _ in bands]
    for lengths, _ in runs:
        room = np.empty(len(lengths))
        for band, (inside, sums) in zip(bands, found, strict=True):
            count = _sift(lengths, band.low, band.high, room, sums)
            inside.append(room[: count * (band.low < band.high)].copy())
    return [(np.concatenate(inside), sums) for inside, sums in found]


@kernel
def _sum_ranks(held: Array, lengths: Array) -> tuple[int, int]:
    """Merge two rising arrays. Sum how many of ``held`` are below each length, and how many are up to it."""
    place = last_tie = below = up_to = 0
    for length in lengths:
        place = through = _scan_to(held, place, length)
        if held[place] == length:
            through = _scan_to(held, max(place, last_tie), float_of(bits_of(length) + 1))
            last_tie = through
        below, up_to = below + place, up_to + through
    return below, up_to


@helper
def _scan_to(held: Array, place: int, length: float) -> int:
    """Return the first place from ``place`` on that holds at least ``length``. It is usually a few ahead."""
    while True:
        reached = splat(length) <= load(held, (place,))
        if reached:
            return place + first_bit(reached)
        place += _STRIDE if held[place + _STRIDE] < length else WIDTH


@kernel
def _count_bits(lengths: Array, low: int, span: int, shift: int, counts: Array) -> None:
    for i in range(len(lengths)):
        offset = bits_of(lengths[i]) - low
        if np.uint64(offset) <= np.uint64(span):
            counts[np.uint64(offset >> shift)] += 1


@kernel
def _sift(lengths: Array, low: float, high: float, inside: Array, sums: Array) -> int:
    whole, count, zero, one = len(lengths) - len(lengths) % WIDTH, 0, splat(0.0), splat(1.0)
    n_shorter = shortfall = n_longer = excess = zero
    for i in range(0, whole, WIDTH):
        values = load(lengths, (i,))
        shorter, longer = values < splat(low), splat(high) < values
        n_shorter = n_shorter + select(shorter, one, zero)
        shortfall = shortfall + select(shorter, splat(low) - values, zero)
        n_longer = n_longer + select(longer, one, zero)
        excess = excess + select(longer, values - splat(high), zero)
        kept = (shorter | longer) ^ ALL
        while kept:
            inside[count] = lengths[i + first_bit(kept)]
            count, kept = count + 1, kept & (kept - 1)
    sums[0] += total(n_shorter)
    sums[1] += total(shortfall)
    sums[2] += total(n_longer)
    sums[3] += total(excess)
    for i in range(whole, len(lengths)):
        if lengths[i] < low:
            sums[0] += 1
            sums[1] += low - lengths[i]
        elif lengths[i] > high:
            sums[2] += 1
            sums[3] += lengths[i] - high
        else:
            inside[count] = lengths[i]
            count += 1
    return count
