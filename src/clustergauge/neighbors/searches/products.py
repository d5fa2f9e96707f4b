"""The nearest indexed rows to wide query rows, from |u|² + |v|² − 2u·v as a float64 matrix product.

The last digits of these distances can be wrong, so this search serves only requests with ``exact=False``.
"""

import functools

import numpy as np

from ..._base.types import Array
from ...compute import blas, blocks
from ...geometry.distances import screening
from ...geometry.distances.panels import SQUARES
from ...pairwise.nearest import Neighbors
from ...sampling import evenly_spaced
from .base import Queries, Search

_AT_ONCE = 128  # So few queries keep their table of distances small.


class ProductSearch(Search):
    is_exact = False

    def suits_query(self, count: int) -> bool:
        space = self.space
        is_euclidean = space.has_dense_points and space.distance.norm == SQUARES
        is_wide = space.n_columns >= screening.COLUMNS
        return is_euclidean and is_wide and not space.distance.has_blanks and count <= space.n_rows

    def query(self, queries: Queries, count: int) -> Neighbors:
        origin, columns, squares = self._terms

        def search(span: tuple[int, int]) -> Neighbors:
            points = self.space.distance.embed(queries.data[queries.rows[slice(*span)]]) - origin
            with blas.one_thread():
                rdists = points @ columns
            rdists += squares
            places = np.argpartition(rdists, count - 1, axis=1)[:, :count]
            rdists = np.take_along_axis(rdists, places, 1) + (points * points).sum(axis=1, keepdims=True)
            order = np.lexsort((places, np.maximum(rdists, 0, out=rdists)))
            return Neighbors(np.take_along_axis(rdists, order, 1), np.take_along_axis(places, order, 1))

        parts = blocks.run(search, blocks.spans(len(queries.rows), _AT_ONCE))
        return Neighbors(*map(np.concatenate, zip(*parts, strict=True)))

    @functools.cached_property
    def _terms(self) -> tuple[Array, Array, Array]:
        """Return an origin o near the rows' median and, with v = row − o, the matrix −2vᵀ and each |v|²."""
        points = self.space.distance.embed(self.space.data)
        points = points - (origin := np.median(points[evenly_spaced(len(points), _AT_ONCE)], axis=0))
        squares = np.einsum("ij,ij->i", points, points)
        points *= -2
        return origin, points.T, squares
