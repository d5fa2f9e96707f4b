"""Find the rows that are equal, or equal but for rounding.

A copy is its row's nearest neighbour, so it would confirm that row's label and look like a tiny cluster.
Exact copies are found by their hashes. Rounded ones are found on a grid: the rows in a cell are copies if
together they span only a tiny part of it. Rows that are merely dense spread across their cell.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas, blocks
from ..data.containers.arrays import is_sparse
from ..data.containers.sources import block_rows
from ..data.fingerprints import fingerprints_of
from ..geometry.fitness import largest_by_row
from ..geometry.space import Space
from ..neighbors.graph import links_of
from ..sampling import constant_generator, evenly_spaced
from .coincidences import Coincidences, coincidences_of

# Rounding moves a value by at most this share of its column's range, which allows for 16-bit embeddings.
# Narrow rows get a tighter limit, because there rows so near each other can be a real cluster.
_ROUNDING, _ROUNDING_IF_NARROW, _FEWEST_WIDE = 2e-3, 1e-5, 4
_FLOAT32 = 2.5e-7  # Float32 rounds a value by up to this share of its magnitude.
_OF_ITS_SIZE = 1e-2  # Rounding never moves a row by more than this share of its largest value.
_CHANCE_PAIRS = 1e-3  # At most this many pairs of uniformly spread rows are expected to pass for copies.
_NEGLIGIBLE = 1e-3  # A column with less than this share of the others' range varies only by rounding.
_AXES = 6  # Wider rows are projected onto this many random directions.
# Each grid is _FINER times finer than the last. Copies span at most 1 / margin of the side of a cell.
_MARGINS, _FINER = (16, 256, 256), 16
_SHIFTS = (0.13, 0.46, 0.79)  # Each grid is tried at these offsets, since a border can separate copies.
_TRIED_ROWS, _TRIED_VALUES = 1000, 2**20
_BUCKETS = 4093  # A sparse matrix's columns are hashed into this many.
_BY_CHANCE, _MAYBE_BY_CHANCE = 0.02, 1e-3  # thresholds on the copies that chance gives each row


@dataclass(frozen=True, eq=False)
class Copies:
    """The sets of rows that are copies of each other. A row with no copy is a set of one."""

    firsts: Array  # the first row of each set, in rising order
    sets: Array  # each row's set
    fingerprints: Array  # a hash of each row
    coincidences: Coincidences

    @property
    def are_by_chance(self) -> bool:
        """Return whether the columns take so few values that equal rows are separate observations."""
        return self.coincidences.if_independent >= _BY_CHANCE

    @property
    def may_be_by_chance(self) -> bool:
        """Return whether many copies could be coincidences, given that clusters make rows more alike."""
        return max(self.coincidences) >= _MAYBE_BY_CHANCE

    @functools.cached_property
    def counts(self) -> Array:
        return np.bincount(self.sets)

    @property
    def are_repeats(self) -> bool:
        """Return whether there are copies that chance does not explain. Such copies add no evidence."""
        return len(self.firsts) < len(self.sets) and not self.are_by_chance

    def representatives(self, codes: Array) -> Array:
        """Return, for each set of copies, its first row among those that have its commonest code."""
        if len(self.firsts) == len(self.sets) or (codes == codes[self.firsts][self.sets]).all():
            return self.firsts
        return commonest_in_sets(self.sets, codes)[0]


def commonest_in_sets(sets: Array, codes: Array) -> tuple[Array, Array]:
    """Return, for each set, the first row that has the set's commonest code, and the count of such rows."""
    pairs = sets.astype(np.int64) * (int(codes.max()) + 2) + codes + 1
    _, rows, counts = np.unique(pairs, return_index=True, return_counts=True)
    order = np.lexsort((rows, -counts, sets[rows]))
    leading = order[np.diff(sets[rows[order]], prepend=-1) > 0]
    return rows[leading], counts[leading]


def copies_of(space: Space) -> Copies:
    """Return the sets of copies among the rows of a space in memory. The result is cached on the space."""
    return space.keep("copies", lambda: _copies_of(space))


def has_distinct_rows(space: Space, count: int) -> bool:
    """Return whether at least ``count`` rows are distinct. A few rows are tried before the full search."""
    if space.n_rows < count:
        return False
    pairs = evenly_spaced(space.n_rows, count)[np.array(np.triu_indices(count, 1))]
    if space.matrix is None and not _are_rounded(space, *pairs).any():
        return True
    return len(copies_of(space).firsts) >= count


def _copies_of(space: Space) -> Copies:
    parts = blocks.run(lambda span: fingerprints_of(space.data[slice(*span)]), space.source.spans())  # type: ignore[attr-defined]
    prints = np.concatenate(list(parts))
    leaders, shared = np.arange(space.n_rows), _repeated(prints)
    _, firsts, sets = np.unique(prints[shared], return_index=True, return_inverse=True)
    leaders[shared] = shared[firsts][sets]
    if len(distinct := np.flatnonzero(leaders == np.arange(space.n_rows))) > 1:
        pairs = _near_by_distance(space) if space.matrix is not None else _near_on_grid(space, distinct)
        leaders = _joined(leaders, *pairs)
    is_first = leaders == np.arange(space.n_rows)
    firsts, places = np.flatnonzero(is_first), np.cumsum(is_first, dtype=np.int32) - 1
    return Copies(firsts, places[leaders], prints, coincidences_of(space, firsts))


def _repeated(prints: Array) -> Array:
    """Return the indices of the fingerprints that occur more than once. This is quicker than np.unique."""
    ordered = np.sort(prints)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.empty(0, np.intp)
    return np.flatnonzero(repeated[repeated.searchsorted(prints).clip(max=len(repeated) - 1)] == prints)


def _joined(leaders: Array, rows: Array, others: Array) -> Array:
    """Merge the sets of ``rows[i]`` and ``others[i]`` for all i. Return the first row of each row's set."""
    from scipy.sparse import coo_array, csgraph

    if not len(rows):
        return leaders
    involved, ends = np.unique(leaders[np.r_[rows, others]], return_inverse=True)
    pairs = coo_array((np.ones(len(rows)), tuple(ends.reshape(2, -1))), (len(involved),) * 2)
    parts = csgraph.connected_components(pairs, directed=False)[1]
    moved = np.arange(len(leaders))
    moved[involved] = involved[np.unique(parts, return_index=True)[1]][parts]
    return moved[leaders]


def _near_by_distance(space: Space) -> tuple[Array, Array]:
    """Return the pairs of neighbours whose precomputed distance is 0 but for rounding."""
    links = links_of(space, exact=True)
    rows, slots = (links.lengths <= _ROUNDING_IF_NARROW * np.median(links.lengths[:, -1])).nonzero()
    return rows, links.rows[rows, slots]


def _near_on_grid(space: Space, distinct: Array) -> tuple[Array, Array]:
    """Return the pairs of ``distinct`` rows that differ only by rounding. Crowded cells get a finer grid."""
    points, open_rows, side = _in_tolerances(space, distinct), np.arange(len(distinct)), float(_MARGINS[0])
    found = [np.empty((2, 0), np.intp)]
    for margin in _MARGINS:
        in_cells, is_crowded = points.take(open_rows, axis=0) / side, np.zeros(len(open_rows), bool)
        for shift in _SHIFTS if len(open_rows) else ():
            pairs, is_tight = _pairs_in_cells(in_cells, shift, margin)
            found.append(open_rows[pairs[:, is_tight]])
            is_crowded[pairs[0, ~is_tight]] = True
        open_rows, side = open_rows[is_crowded], side / _FINER
    pairs = np.hstack(found)
    rows, others = distinct[np.unique(pairs[:, pairs[0] != pairs[1]], axis=1)]
    is_near = _are_rounded(space, rows, others)
    return rows[is_near], others[is_near]


def _pairs_in_cells(points: Array, shift: float, margin: int) -> tuple[Array, Array]:
    """Pair each row that shares a grid cell with the cell's first row.

    Also return, for each pair, whether the cell's rows span at most 1 / ``margin`` of its side.
    """
    cells = fingerprints_of(np.floor(points + shift))
    order = np.argsort(cells)
    sizes = np.diff(np.flatnonzero(np.r_[True, np.diff(cells[order]) != 0, True]))
    rows, sizes = order[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]
    starts, values = np.cumsum(sizes) - sizes, points.take(rows, axis=0)
    widths = np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)
    firsts = np.minimum.reduceat(rows, starts)
    return np.array([rows, np.repeat(firsts, sizes)]), np.repeat(widths.max(axis=1) <= 1 / margin, sizes)


def _compared(space: Space, rows: Array) -> Matrix:
    """Return the values in which copies must agree: directions for an angular metric, else scaled rows."""
    embed, raw = space.distance.embed, space.data[rows]
    if space.kind.is_angle:
        return embed(raw)
    return replace(embed, centre=None, mixing=None, shape="flat")(raw)


def _are_rounded(space: Space, rows: Array, others: Array) -> Array:
    """Return whether ``rows[i]`` and ``others[i]`` differ by at most 1% of the latter's largest magnitude.

    The grid's tolerances grow with the columns' ranges, so without this check a few huge values would make
    all other rows copies.
    """

    def check(span: tuple[int, int]) -> Array:
        one, other = (_compared(space, each[slice(*span)]) for each in (rows, others))
        return ~(largest_by_row(one - other) > _OF_ITS_SIZE * largest_by_row(other))

    return np.concatenate([np.empty(0, bool), *blocks.run(check, _spans(space, len(rows)))])


def _spans(space: Space, n_rows: int) -> list[tuple[int, int]]:
    return blocks.spans(n_rows, block_rows(_AXES if space.is_sparse else space.n_columns))


def _in_tolerances(space: Space, distinct: Array) -> Array:
    """Return the rows in at most six coordinates, scaled so that rounding moves a row by about 1 at most."""
    width, rng = space.n_columns, constant_generator()
    share = _ROUNDING if width >= _FEWEST_WIDE else 0 if space.kind.on_earth else _ROUNDING_IF_NARROW
    # Scaling rows to unit length removes one degree of freedom, and centring them removes another.
    freedom = width - {"unit": 1, "centred unit": 2}.get(space.kind.shape, 0)
    share = min(share, (_CHANCE_PAIRS / len(distinct) ** 2) ** (1 / max(freedom, 1)))
    n_tried = _TRIED_ROWS if space.is_sparse else int(np.clip(_TRIED_VALUES // width, 20, _TRIED_ROWS))
    tried = _compared(space, distinct[evenly_spaced(len(distinct), n_tried)])
    if space.is_sparse:
        sizes = largest_by_row(tried)
        tolerance = max(share * np.median(sizes), 2 * _FLOAT32 * np.quantile(sizes, 0.95)) or 1.0
        directions = rng.normal(size=(_BUCKETS, _AXES)) / tolerance
    else:
        middles, tolerances = _tolerances(space, tried, share)
        directions = rng.normal(size=(width, _AXES)) / width**0.5

    def project(span: tuple[int, int]) -> Array:
        rows = _compared(space, distinct[slice(*span)])
        if is_sparse(rows):
            folded = type(rows)((rows.data, rows.indices % _BUCKETS, rows.indptr), (rows.shape[0], _BUCKETS))
            return folded @ directions
        with np.errstate(over="ignore"):
            rows = ((rows - middles) / tolerances).clip(-(2.0**60), 2.0**60)
        if space.kind.is_mixed:  # A missing value is placed far from every known one.
            rows[np.isnan(rows)] = np.pi / _FLOAT32
        with blas.one_thread():
            return rows if width <= _AXES else rows @ directions

    return np.concatenate(list(blocks.run(project, _spans(space, len(distinct)))))


def _tolerances(space: Space, tried: Array, share: float) -> tuple[Array, Array]:
    """Return each column's median, and the most that rounding can move its values."""
    ordered, counts = np.sort(tried, axis=0), (~np.isnan(tried)).sum(axis=0)
    places = (np.outer([0.05, 0.5, 0.95], np.maximum(counts - 1, 0))).round().astype(np.intp)
    low, middles, high = np.nan_to_num(np.take_along_axis(ordered, places, 0))
    ranges = np.maximum(high - low, _NEGLIGIBLE * np.quantile(high - low, 0.75, method="lower"))
    found = np.clip(_FLOAT32 * np.maximum(-low, high), share * ranges, _ROUNDING * ranges)
    if (gower := space.gower) is not None:
        found = np.where([column.kind == "number" for column in gower.schema], found, _NEGLIGIBLE)
        found = np.where(gower.weights > 0, found, np.inf)
    return middles, np.where(found > 0, found, _FLOAT32 * np.abs(middles) + _FLOAT32 * _NEGLIGIBLE)
