"""Approximate nearest rows of every row in large, wide data, from an inverted file.

k-means divides the rows into *cells*, and each row is compared only with the rows of the cells whose centres
are nearest to it. The true neighbours of some trial rows decide how many cells that must be. Every product
has a fixed shape and runs on one thread, so the thread count never changes a result.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from ..._base.types import Array
from ...compute import blas, blocks
from ...compute.jit import frozen, kernel
from ...compute.simd import WIDTH, element, first_bit, load, multiply_add, splat, total
from ...geometry.distances.panels import SQUARES
from ...geometry.space import Space
from ...pairwise.nearest import Neighbors, insert_sorted
from ...sampling import constant_generator, evenly_spaced, uniform
from .base import Search

EXACT_UP_TO = 25_000  # The exact search of this many embeddings takes a second or two.
_FEWEST_COLUMNS = 9  # In fewer columns the k-d tree is exact, and as quick.
_CELL_ROWS, _LARGEST_CELL = 192, 1024  # Smaller cells would make products too small to be efficient.
_TRAINING_ROWS, _ROUNDS = 48, 3  # k-means sees this many rows for each cell, this many times.
_WANTED_RECALL = 0.965  # The trial rows' recall is within 0.01 of the whole's, which then stays above 0.95.
_FEWEST_PROBES, _MOST_PROBES = 6, 64  # The limit keeps the time linear in data that has no structure.
_FLOAT32_RANGE = 1e5  # Within this ratio of squares, float32 gives the distance of neighbours to about 1%.
TRIAL_ROWS, _AT_ONCE = 512, 1024
_BLOCKS, _LEAST_BLOCK = 32, 8192  # A block meets most cells, so it needs many rows to fill its products.


def has_cells(space: Space) -> bool:
    """Return whether this search suits the space, once it has many rows."""
    return space.has_dense_points and space.distance.norm == SQUARES and space.n_columns >= _FEWEST_COLUMNS


class CellSearch(Search):
    is_exact = False

    def suits_self_query(self, count: int) -> bool:
        return has_cells(self.space) and self.space.n_rows > EXACT_UP_TO and count <= _CELL_ROWS

    def self_query(self, count: int) -> Neighbors:
        with blas.one_thread():
            points, unit = self._points()
            trial = uniform(constant_generator(), len(points), TRIAL_ROWS)
            true = _measured(points, trial, _nearest(tried := points[trial].astype(float), points, count))
            # Products in float32 cannot tell neighbours apart if those lie very far from the origin.
            is_far = (tried**2).sum(axis=1) > _FLOAT32_RANGE * np.median(true.rdists[:, -1])
            cells = _Cells(points, np.float64 if is_far.any() else np.float32)
            n_probes = cells.probes_needed(points[trial], true.rows)
            rdists, rows = np.empty((len(points), count)), np.empty((len(points), count), np.int32)

            def search(span: tuple[int, int]) -> None:
                own = cells.rows[slice(*span)]
                rdists[own], rows[own] = _measured(points, own, cells.nearest(own, n_probes, count))

            spans = blocks.spans(len(points), max(_LEAST_BLOCK, math.ceil(len(points) / _BLOCKS)))
            blocks.each(search, spans, "Finding neighbours")
        # The first in each list is the row itself. Of rows that tie, any one counts as right.
        self.recall = float(np.mean(rdists[trial, 1:] <= true.rdists[:, -1:])) if count > 1 else 1.0
        return Neighbors(np.multiply(rdists, unit * unit, out=rdists), rows)

    def _points(self) -> tuple[Array, float]:
        """Return the rows in float32, centred and divided by a unit that keeps their squares in range."""
        data, distance = self.space.data, self.space.distance

        def embedded(rows: Array) -> Array:
            points = distance.embed(rows)
            # A further column puts a row of zeros at a right angle to all rows that have a direction.
            return np.column_stack([points, ~points.any(axis=1)]) if distance.has_blanks else points

        tried = embedded(data[evenly_spaced(len(data), _AT_ONCE)])
        origin = np.median(tried, axis=0)
        spreads = np.abs(tried - origin).max(axis=1)
        unit = float(np.median(spreads) or spreads.max() or 1.0)
        points = np.empty((len(data), len(origin)), np.float32)

        def fill(span: tuple[int, int]) -> None:
            points[slice(*span)] = ((embedded(data[slice(*span)]) - origin) / unit).clip(-1e15, 1e15)

        blocks.each(fill, blocks.spans(len(data), _AT_ONCE))
        return points, unit


class _Cells:
    """The cells of some points. Cell c holds ``rows[starts[c] : starts[c + 1]]``."""

    def __init__(self, points: Array, precision: DTypeLike) -> None:
        from scipy import sparse

        # Past a million rows the cells grow, or finding each row's nearest centres would take longest.
        count = math.ceil(len(points) / max(_CELL_ROWS, math.sqrt(len(points)) / 4))
        training = points[uniform(constant_generator(), len(points), _TRAINING_ROWS * count)]
        centres = training[:count].astype(precision)
        for _ in range(_ROUNDS):
            codes = np.unique(_nearest(training, centres, 1)[:, 0], return_inverse=True)[1]
            shares = (1 / np.bincount(codes)[codes]).astype(precision)
            centres = sparse.csr_array((shares, (codes, np.arange(len(codes))))) @ training
        codes = _nearest(points, centres, 1)[:, 0]
        self.points, self.rows = points, np.argsort(codes, kind="stable").astype(np.int32)
        # A cell is cut into equal pieces if it is too large, as many copies of one row can make it.
        sizes = np.bincount(codes, minlength=len(centres))
        n_pieces = -(-sizes // _LARGEST_CELL)
        edges = [np.linspace(0, size, n + 1, dtype=int) for size, n in zip(sizes, n_pieces, strict=True)]
        sizes = np.concatenate(list(map(np.diff, edges)))
        self.centres, self.starts = centres.repeat(n_pieces, axis=0), np.r_[0, np.cumsum(sizes)]
        self.homes = np.empty(len(points), np.int32)
        self.homes[self.rows] = np.arange(len(sizes)).repeat(sizes)

    def probes_needed(self, queries: Array, neighbours: Array) -> int:
        """Return how many of their nearest cells hold nearly all of these queries' true neighbours."""
        probed = _nearest(queries, self.centres, min(_MOST_PROBES, len(self.centres)))
        is_home = probed[:, None, :] == self.homes[neighbours[:, 1:], None]
        recalls = is_home.mean(axis=(0, 1)).cumsum() if is_home.size else np.ones(1)
        return int(np.clip(recalls.searchsorted(_WANTED_RECALL) + 1, _FEWEST_PROBES, probed.shape[1]))

    def nearest(self, own: Array, n_probes: int, count: int) -> Array:
        """Return the nearest rows to each of the rows ``own``, among those in its nearest cells."""
        queries = self.points[own]
        probed = _nearest(queries, self.centres, n_probes)
        missed = ~(probed == self.homes[own, None]).any(axis=1)
        probed[missed, -1] = self.homes[own[missed]]
        # Each query meets its nearest cell first, so that few later rows enter its list.
        turns = (probed + len(self.centres) * (np.arange(n_probes) > 0)).ravel()
        asking = (np.argsort(turns, kind="stable") // n_probes).astype(np.int32)
        ends, found = np.cumsum(counts := np.bincount(turns)), _empty_lists(len(own), count)
        for turn in np.flatnonzero(counts).tolist():
            blocks.checkpoint()
            cell = turn % len(self.centres)
            members, centre = self.rows[self.starts[cell] : self.starts[cell + 1]], self.centres[cell]
            # Offsets from the cell's centre keep float32 accurate in groups that lie far from the origin.
            targets = self.points[members] - centre
            for low, high in blocks.spans(ends[turn], _AT_ONCE, ends[turn] - counts[turn]):
                offsets = queries[asking[low:high]]
                offsets -= centre
                _compare(offsets, targets, asking[low:high], members, found)
        if len(short := np.flatnonzero(found.rdists[:, -1] == np.inf)):
            found.rows[short] = _nearest(queries[short].astype(float), self.points, count)
        return found.rows


def _empty_lists(n_rows: int, count: int) -> Neighbors:
    return Neighbors(np.full((n_rows, count), np.inf), np.zeros((n_rows, count), np.int32))


def _nearest(queries: Array, targets: Array, count: int) -> Array:
    """Return each query's nearest targets, by comparing it with all of them."""
    found = _empty_lists(len(queries), count)

    def search(span: tuple[int, int]) -> None:
        for low, high in blocks.spans(len(targets), _AT_ONCE):
            _compare(queries[slice(*span)], targets[low:high], np.arange(*span), np.arange(low, high), found)

    blocks.each(search, blocks.spans(len(queries), TRIAL_ROWS // 2))
    return found.rows


def _compare(queries: Array, targets: Array, places: Array, ids: Array, found: Neighbors) -> None:
    """Offer the targets, whose rows are ``ids``, to the lists of the queries, which are at ``places``."""
    precision = np.result_type(queries, targets)
    queries, targets = queries.astype(precision, copy=False), targets.astype(precision, copy=False)
    squares = np.einsum("ij,ij->i", queries, queries), np.einsum("ij,ij->i", targets, targets)
    _offer(queries @ targets.T, squares, frozen(places, np.int32), frozen(ids, np.int32), *found)


def _measured(points: Array, own: Array, listed: Array) -> Neighbors:
    """Return the lists in order of distances that come from differences, so that a copy is at exactly 0."""
    found = _empty_lists(*listed.shape)
    _measure(points, frozen(own, np.int32), np.sort(listed), *found)
    return found


@kernel
def _offer(
    products: Array, squares: tuple[Array, Array], places: Array, ids: Array, rdists: Array, rows: Array
) -> None:
    (of_queries, of_targets), whole, last = squares, len(ids) - len(ids) % WIDTH, rdists.shape[1] - 1
    for i, place in enumerate(places):
        own = np.float64(of_queries[i])
        for j in range(0, whole, WIDTH):
            values = multiply_add(load(products, (i, j)), splat(-2.0), load(of_targets, (j,)) + splat(own))
            wanted = values < splat(rdists[place, last])
            while wanted:
                other, rdist = ids[j + first_bit(wanted)], element(values, first_bit(wanted))
                wanted &= wanted - 1
                if rdist < rdists[place, last]:
                    insert_sorted(rdists, rows, place, rdist, other)
        for j in range(whole, len(ids)):
            rdist = own + of_targets[j] - 2.0 * products[i, j]
            if rdist < rdists[place, last]:
                insert_sorted(rdists, rows, place, rdist, ids[j])


@kernel
def _measure(points: Array, own: Array, listed: Array, rdists: Array, rows: Array) -> None:
    whole = points.shape[1] - points.shape[1] % WIDTH
    for i in range(len(own)):
        for other in listed[i]:
            sums = splat(0.0)
            for j in range(0, whole, WIDTH):
                deltas = load(points, (own[i], j)) - load(points, (other, j))
                sums = multiply_add(deltas, deltas, sums)
            rdist = total(sums)
            for j in range(whole, points.shape[1]):
                rdist += (np.float64(points[own[i], j]) - points[other, j]) ** 2
            insert_sorted(rdists, rows, i, rdist, other)
