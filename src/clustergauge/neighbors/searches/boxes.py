"""The nearest indexed rows to other narrow rows.

Narrow rows go one at a time through boxes of boxes, sixteen at a look. A row's nearest are held in one or two
sorted vectors, and each key carries its row's place in its last bits.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import Choice, choice, frozen, helper, kernel
from ...compute.simd import (
    WIDTH,
    bits_of,
    element,
    first_bit,
    float_of,
    greater,
    least,
    lesser,
    load,
    select,
    shifted,
    splat,
    store,
)
from ...geometry.distances.panels import SQUARES, mask_between, pack, unpack
from ...geometry.distances.row_rdists import AT_ONCE, row_rdists
from ...geometry.embedding import Embedding
from ...geometry.space import Space
from ...pairwise.kdtree import tree_of
from ...pairwise.nearest import Neighbors
from ...pairwise.reductions import TREE_COLUMNS
from .base import Queries, Search

MOST_ROWS = 2**16  # their places leave a key eleven digits
_PLACE = MOST_ROWS - 1
_NORMAL = 1e-300  # added to each key, as processors are slow on the denormal that a tagged 0 would be
_NONE = 2.0**1000  # a key past any other
# A vote needs no last digits. Float32 serves if it leaves three to the smallest leaf, in parts of the whole.
_FINEST_IN_FLOAT32, _FEW_COLUMNS = 1e-4, 4
_FARTHEST = 1e15  # times the whole, so that float32 holds its square
_RIGHT_ANGLE = 2.0  # the key between a row with no direction and any other


class _Boxes(NamedTuple):
    """As panels, so that one holds sixteen boxes."""

    lows: Array
    highs: Array
    number: int


class _Index(NamedTuple):
    points: Array  # panels, each a leaf of a k-d tree
    rows: Array  # the row at each place
    leaves: _Boxes
    branches: _Boxes  # each holds sixteen leaves
    norm: Choice


class BoxSearch(Search):
    """It finds the true nearest rows but for near ties, since its distances lack their last digits.

    A row's answer does not depend on the other queries. Ties go by the order of the indexed rows.
    """

    is_exact = False

    def suits_query(self, count: int) -> bool:
        return count <= 2 * WIDTH and self._built is not None

    def query(self, queries: Queries, count: int) -> Neighbors:
        assert self._built is not None
        (index, inward), distance = self._built, self.space.distance
        points = distance.embed(queries.data if queries.are_new else queries.data[queries.rows])
        n_vectors = -(-count // WIDTH)
        rdists, rows = (np.empty((len(points), n_vectors * WIDTH), dtype) for dtype in (np.float64, np.int32))
        inside = _padded(inward(points).clip(-_FARTHEST, _FARTHEST), index.points.dtype)
        _search(index, inside, choice(n_vectors), rdists, rows, np.empty(len(index.branches.lows) * WIDTH))
        rdists /= inward.factor ** (2 if distance.norm == SQUARES else 1)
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
    """With the map from embedded rows to the index's own."""
    tree = tree_of(space)
    low, high = tree.boxes[0]
    exponent = math.frexp(float((high - low).max()))[1]
    inward = Embedding(math.ldexp(1.0, -exponent), np.ldexp((low + high) / 2, -exponent))
    lows, highs = map(inward, tree.boxes[tree.leaf_node].transpose(1, 0, 2))
    sides = (highs - lows).max(axis=1)
    is_coarse = len(low) > _FEW_COLUMNS and sides[sides > 0].min(initial=1) > _FINEST_IN_FLOAT32
    dtype = np.float32 if is_coarse else np.float64

    def panels(rows: Array) -> Array:
        packed = pack(_padded(rows, np.float64))
        return packed.astype(dtype, copy=False)

    leaves = _Boxes(panels(lows), panels(highs), len(lows))
    branches = _Boxes(panels(leaves.lows.min(axis=2)), panels(leaves.highs.max(axis=2)), len(leaves.lows))
    points, norm = panels(inward(unpack(tree.points))), space.distance.fast_norm
    return _Index(points, tree.rows.astype(np.int32), leaves, branches, norm), inward


def _padded(rows: Array, dtype: Any) -> Array:
    spare = -rows.shape[1] % AT_ONCE
    return frozen(np.pad(rows, ((0, 0), (0, spare))) if spare else rows, dtype)


@helper
def _bounds(boxes: _Boxes, panel: int, point: Array, norm: Choice) -> Any:
    rdists = row_rdists((boxes.lows[panel], boxes.highs[panel]), point, norm)
    return select(mask_between(panel, 0, boxes.number), rdists, splat(np.inf))


@helper
def _untagged(rdist: float) -> float:
    return float_of(bits_of(rdist) & ~_PLACE) - _NORMAL


@helper
def _with_rows(lists: Any, n_vectors: Choice, leaf: int, rdists: Any, nearer: int, held: Array) -> Any:
    """Insert the leaf's ``nearer`` rows into the sorted vectors. What leaves the first enters the second."""
    best, next_best = lists
    store(held, (0,), rdists + splat(_NORMAL))
    while nearer:
        at = first_bit(nearer)
        nearer &= nearer - 1
        bits = bits_of(held[np.uint64(at)])
        tagged = float_of(bits & ~_PLACE | leaf * WIDTH + at)
        if len(n_vectors) == 2:
            leaving = splat(max(tagged, element(best, WIDTH - 1)))
            next_best = lesser(greater(shifted(next_best), leaving), next_best)
        best = lesser(greater(shifted(best), splat(tagged)), best)
    return best, next_best


@helper
def _nearest_within(bounds: Array, limit: float) -> int:
    found = -1
    for start in range(0, len(bounds), WIDTH):
        held = load(bounds, (start,))
        nearest = least(held)
        if nearest < limit:
            found, limit = start + first_bit(held == splat(nearest)), nearest
    return found


@kernel
def _search(
    index: _Index, points: Array, n_vectors: Choice, rdists: Array, rows: Array, waiting: Array
) -> None:
    for row in range(len(points)):
        point = points[row]
        for panel in range(len(index.branches.lows)):
            store(waiting, (panel * WIDTH,), _bounds(index.branches, panel, point, index.norm))
        lists, worst = (splat(_NONE), splat(_NONE)), _NONE
        while True:
            branch = _nearest_within(waiting, worst)
            if branch < 0:
                break
            waiting[branch] = np.inf
            bounds = _bounds(index.leaves, branch, point, index.norm)
            at, left = first_bit(bounds == splat(least(bounds))), bounds < splat(worst)
            while left:  # the nearest leaf first, which rules out most of the others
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
            rows[row, slot] = index.rows[bits_of(rdist) & _PLACE]
            rdists[row, slot] = max(_untagged(rdist), 0.0) if rdist < _NONE else np.inf
