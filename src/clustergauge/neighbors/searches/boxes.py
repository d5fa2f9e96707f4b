"""The nearest indexed rows to query rows in few columns, through two levels of bounding boxes.

Each query is compared with sixteen boxes or rows at a time. Its nearest rows so far are held in one or two
sorted SIMD vectors of reduced distances, each *tagged* with its row's position in its last sixteen bits.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import simd
from ...compute.jit import Choice, choice, frozen, helper, kernel
from ...compute.simd import WIDTH, element, first_bit, greater, least, lesser, load, select, splat, store
from ...geometry.distances.panels import SQUARES, mask_between, pack, unpack
from ...geometry.distances.row_rdists import AT_ONCE, row_rdists
from ...geometry.embedding import Embedding
from ...geometry.space import Space
from ...pairwise.kdtree import tree_of
from ...pairwise.nearest import Neighbors
from ...pairwise.reductions import TREE_COLUMNS
from .base import Queries, Search

MOST_ROWS = 2**16  # A tag for this many rows leaves a distance eleven significant digits.
_PLACE = MOST_ROWS - 1
_NORMAL = 1e-300  # This is added to each distance, since a tagged 0 would be a denormal, which is slow.
_EMPTY = 2.0**1000  # the distance in an empty slot, beyond any real one
# Float32 is used past _FEW_COLUMNS, if the smallest leaf spans this share of the data and so keeps 3 digits.
_FINEST_IN_FLOAT32, _FEW_COLUMNS = 1e-4, 4
_FARTHEST = 1e15  # Queries are clipped to this many times the data's extent, so that float32 holds a square.
_RIGHT_ANGLE = 2.0  # the reduced distance from a row of zeros to any other row, under an angular metric


class _Boxes(NamedTuple):
    """The least and greatest corners of bounding boxes, packed sixteen to a panel."""

    lows: Array
    highs: Array
    number: int


class _Index(NamedTuple):
    points: Array  # panels, each a leaf of a k-d tree
    rows: Array  # the row at each position
    leaves: _Boxes
    branches: _Boxes  # each holds sixteen leaves
    norm: Choice


class BoxSearch(Search):
    """A search through bounding boxes. Its distances lack their last digits, so it may misorder near ties.

    A row's answer does not depend on the other queries. Ties go by the order of the indexed rows.
    """

    is_exact = False

    def suits_query(self, count: int) -> bool:
        return count <= 2 * WIDTH and self._built is not None

    def query(self, queries: Queries, count: int) -> Neighbors:
        assert self._built is not None
        (index, rescale), distance = self._built, self.space.distance
        points = distance.embed(queries.data if queries.are_new else queries.data[queries.rows])
        n_vectors = -(-count // WIDTH)
        rdists, rows = (np.empty((len(points), n_vectors * WIDTH), dtype) for dtype in (np.float64, np.int32))
        inside = _padded(rescale(points).clip(-_FARTHEST, _FARTHEST), index.points.dtype)
        _search(index, inside, choice(n_vectors), rdists, rows, np.empty(len(index.branches.lows) * WIDTH))
        rdists /= rescale.factor ** (2 if distance.norm == SQUARES else 1)
        if self.space.kind.is_angle:
            rdists[~points.any(axis=1)] = _RIGHT_ANGLE
        return Neighbors(rdists[:, :count], rows[:, :count])

    @functools.cached_property
    def _built(self) -> tuple[_Index, Embedding] | None:
        space = self.space
        if not space.has_dense_points or space.n_columns > TREE_COLUMNS or space.n_rows > MOST_ROWS:
            return None
        has_zero_row = space.distance.has_blanks and not space.distance.embed(space.data).any(axis=1).all()
        return None if has_zero_row else _index_of(space)


def _index_of(space: Space) -> tuple[_Index, Embedding]:
    """Return the boxes around a space's rows, and the map that centres and scales queries to match them."""
    tree = tree_of(space)
    low, high = tree.boxes[0]
    exponent = math.frexp(float((high - low).max()))[1]
    rescale = Embedding(math.ldexp(1.0, -exponent), np.ldexp((low + high) / 2, -exponent))
    lows, highs = map(rescale, tree.boxes[tree.leaf_node].transpose(1, 0, 2))
    sides = (highs - lows).max(axis=1)
    is_coarse = len(low) > _FEW_COLUMNS and sides[sides > 0].min(initial=1) > _FINEST_IN_FLOAT32
    dtype = np.float32 if is_coarse else np.float64

    def panels(rows: Array) -> Array:
        return pack(_padded(rows, np.float64)).astype(dtype, copy=False)

    leaves = _Boxes(panels(lows), panels(highs), len(lows))
    branches = _Boxes(panels(leaves.lows.min(axis=2)), panels(leaves.highs.max(axis=2)), len(leaves.lows))
    points, norm = panels(rescale(unpack(tree.points))), space.distance.fast_norm
    return _Index(points, tree.rows.astype(np.int32), leaves, branches, norm), rescale


def _padded(rows: Array, dtype: Any) -> Array:
    spare = -rows.shape[1] % AT_ONCE
    return frozen(np.pad(rows, ((0, 0), (0, spare))) if spare else rows, dtype)


@helper
def _bounds(boxes: _Boxes, panel: int, point: Array, norm: Choice) -> Any:
    rdists = row_rdists((boxes.lows[panel], boxes.highs[panel]), point, norm)
    return select(mask_between(panel, 0, boxes.number), rdists, splat(np.inf))


@helper
def _untagged(rdist: float) -> float:
    return simd.float_of(simd.bits_of(rdist) & ~_PLACE) - _NORMAL


@helper
def _with_rows(lists: Any, n_vectors: Choice, leaf: int, rdists: Any, nearer: int, held: Array) -> Any:
    """Return the sorted vectors of nearest rows, with the leaf's rows in the bit mask ``nearer`` inserted."""
    best, next_best = lists
    store(held, (0,), rdists + splat(_NORMAL))
    while nearer:
        at = first_bit(nearer)
        nearer &= nearer - 1
        tagged = simd.float_of(simd.bits_of(held[np.uint64(at)]) & ~_PLACE | leaf * WIDTH + at)
        if len(n_vectors) == 2:
            leaving = splat(max(tagged, element(best, WIDTH - 1)))
            next_best = lesser(greater(simd.shifted(next_best), leaving), next_best)
        best = lesser(greater(simd.shifted(best), splat(tagged)), best)
    return best, next_best


@helper
def _nearest_within(bounds: Array, limit: float) -> int:
    """Return the position of the least bound, or -1 if none is below ``limit``."""
    found = -1
    for start in range(0, len(bounds), WIDTH):
        held = load(bounds, (start,))
        nearest = least(held)
        if nearest < limit:
            found, limit = start + first_bit(held == splat(nearest)), nearest
    return found


@kernel
def _search(index: _Index, points: Array, n_vectors: Choice, rdists: Array, rows: Array, todo: Array) -> None:
    for row in range(len(points)):
        point = points[row]
        for panel in range(len(index.branches.lows)):
            store(todo, (panel * WIDTH,), _bounds(index.branches, panel, point, index.norm))
        lists, worst = (splat(_EMPTY), splat(_EMPTY)), _EMPTY
        while True:
            branch = _nearest_within(todo, worst)
            if branch < 0:
                break
            todo[branch] = np.inf
            bounds = _bounds(index.leaves, branch, point, index.norm)
            at, left = first_bit(bounds == splat(least(bounds))), bounds < splat(worst)
            while left:  # The nearest leaf goes first, as it rules out most of the others.
                leaf, left = branch * WIDTH + at, left & ~(1 << at)
                found = row_rdists((index.points[np.uint64(leaf)],), point, index.norm)
                nearer = found < splat(worst)
                if nearer:
                    nearer &= mask_between(leaf, 0, len(index.rows))
                    lists = _with_rows(lists, n_vectors, leaf, found, nearer, rdists[row])
                    worst = _untagged(element(lists[1] if len(n_vectors) == 2 else lists[0], WIDTH - 1))
                    left &= bounds < splat(worst)
                at = first_bit(left)
        store(rdists, (row, 0), lists[0])
        if len(n_vectors) == 2:
            store(rdists, (row, WIDTH), lists[1])
        for slot in range(rdists.shape[1]):
            rdist = rdists[row, slot]
            rows[row, slot] = index.rows[simd.bits_of(rdist) & _PLACE]
            rdists[row, slot] = max(_untagged(rdist), 0.0) if rdist < _EMPTY else np.inf
