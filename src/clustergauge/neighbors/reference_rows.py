"""Rows whose labels speak for the rows around them, and how much say each has for a given row."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas, blocks
from ..data.summaries import evenly_spaced
from ..geometry.distances.base import Packed
from ..geometry.distances.panels import ABSOLUTES, LARGEST, SQUARES
from ..geometry.distances.screening import COLUMNS
from ..geometry.space import Sample, Space
from .graph import Links, links_of
from .neighbours import LISTED, neighbours_among

HEARD = LISTED - 1  # the voters that have a say for one row
_FIRST_RANK = 2  # so that the nearest voter counts for less than the next two together
_UNLISTED = 2 * HEARD  # the rank of a row that is not among a voter's own nearest
_SAME_LENGTH = 1e-9  # a pair's length may be rounded differently from its two ends
_TREE_COLUMNS = 6  # past this, tiles search a few thousand voters faster than a tree does
_BY_PRODUCT, _AT_ONCE = 128, 2**12  # rows; their tables then stay small
# Work is in nanoseconds of a reference core. The usual amount is passed only to give each cluster its voters.
_USUAL_WORK, _MOST_WORK = 6e9, 3e10
_VOTERS_A_CLUSTER, _WANTED_VOTERS = 60, (2000, 12_000)
_FEWEST_VOTERS = 300  # even if a pair costs a Python call
_POWERS = {SQUARES: 2, ABSOLUTES: 1, LARGEST: np.inf}


@dataclass(frozen=True, eq=False)
class Voters:
    """All rows of a space, or a sample of them."""

    whole: Space
    sample: Sample

    @functools.cached_property
    def links(self) -> Links:
        """Among the voters."""
        return links_of(self.sample.space, HEARD)

    def around(self, rows: Array, count: int = HEARD) -> Links:
        """The places of the nearest voters to rows of the whole space that are not voters."""
        count, distance = min(count, self.links.rows.shape[1]), self.whole.distance
        if self._tree is not None:
            keys, places = self._by_tree(rows, count)
        elif self._columns is not None:
            parts = (
                self._by_products(rows[slice(*span)], count) for span in blocks.spans(len(rows), _BY_PRODUCT)
            )
            keys, places = map(np.concatenate, zip(*parts, strict=True))
        else:
            keys, places = neighbours_among(self.whole, rows, count, self._packed)
        return Links(places, distance.lengths(keys))

    def say(self, links: Links) -> Array:
        """The weight of each link. It falls with its rank from either end.

        In many columns a few rows are near to everything. The rank from their end takes their say away.
        """
        lengths, heard = links.lengths * (1 - _SAME_LENGTH), self.links.rows.shape[1]
        forth = _ranks(links.lengths, np.arange(len(lengths))[:, None], lengths) + _FIRST_RANK
        back = _ranks(self.links.lengths, links.rows, lengths)
        return (forth * np.where(back < heard, back + _FIRST_RANK, _UNLISTED)) ** -0.5

    def _by_tree(self, rows: Array, count: int) -> tuple[Array, Array]:
        distance, copies = self.whole.distance, np.arange(len(rows))
        points, power = distance.embed(self.whole.data[rows]), _POWERS[distance.norm or SQUARES]
        if not self.links.lengths[:, -1].all():  # the tree would visit all copies of a voter for each row
            points, copies = np.unique(points, axis=0, return_inverse=True)
        found, places = self._tree.query(points, range(1, count + 1), p=power)
        return (found**2 if power == 2 else found)[copies.ravel()], places[copies.ravel()]

    def _by_products(self, rows: Array, count: int) -> tuple[Array, Array]:
        """A vote needs no last digits, and among few voters an exact search would take five times as long."""
        assert self._columns is not None
        blocks.checkpoint()
        origin, columns, squares = self._columns
        points = self.whole.distance.embed(self.whole.data[rows]) - origin
        with blas.one_thread():
            keys = points @ columns
        keys += squares
        places = np.argpartition(keys, count - 1, axis=1)[:, :count]
        keys = np.maximum(
            np.take_along_axis(keys, places, 1) + (points * points).sum(axis=1, keepdims=True), 0
        )
        order = np.lexsort((places, keys))
        return np.take_along_axis(keys, order, 1), np.take_along_axis(places, order, 1)

    @functools.cached_property
    def _columns(self) -> tuple[Array, Array, Array] | None:
        """Of wide Euclidean rows: a middle, −2 times the voters' offsets from it, and their squares."""
        if not self.whole.has_panels or self.whole.distance.norm != SQUARES or self.whole.n_columns < COLUMNS:
            return None
        points = self.whole.distance.embed(self.sample.space.data)
        points = points - (origin := np.median(points[evenly_spaced(len(points), _BY_PRODUCT)], axis=0))
        squares = np.einsum("ij,ij->i", points, points)
        points *= -2
        return origin, points.T, squares

    @functools.cached_property
    def _packed(self) -> Packed:
        return self.whole.pack(self.sample.rows)

    @functools.cached_property
    def _tree(self) -> Any:
        if not self.whole.has_panels or self.whole.n_columns > _TREE_COLUMNS:
            return None
        from scipy.spatial import KDTree

        return KDTree(self.whole.distance.embed(self.sample.space.data))


def _ranks(lists: Array, which: Array, lengths: Array) -> Array:
    """How many entries of ``lists[which]``, each of which is sorted, are below each length."""
    width = lists.shape[1]
    ranks, flat, before = np.zeros(lengths.shape, np.intp), lists.ravel(), which * np.intp(width) - 1
    for step in 2 ** np.arange(width.bit_length())[::-1]:
        tried = np.minimum(ranks + step, width)
        ranks = np.where(flat[before + tried] < lengths, tried, ranks)
    return ranks


def say_among(space: Space) -> Matrix:
    """How much say each row has for each other, where all are voters. It is the same for every labeling."""

    def build() -> Matrix:
        voters = Voters(space, Sample(np.arange(space.n_rows), space))
        links, say = voters.links, np.empty(voters.links.rows.shape)

        def weigh(span: tuple[int, int]) -> None:
            part = slice(*span)
            say[part] = voters.say(Links(links.rows[part], links.lengths[part]))

        blocks.each(weigh, blocks.spans(space.n_rows, _AT_ONCE))
        return as_matrix(links, say, space.n_rows)

    return space.keep("say", build)


def graph_among(space: Space) -> Matrix:
    """The say that two rows have for each other, together."""
    return space.keep("mutual say", lambda: (say := say_among(space)) + say.T)


def as_matrix(links: Links, say: Array, n_voters: int) -> Matrix:
    from scipy import sparse

    starts = np.arange(len(say) + 1, dtype=np.int32) * say.shape[1]
    return sparse.csr_array((say.ravel(), links.rows.ravel(), starts), (len(say), n_voters))


def voter_count(space: Space, n_clusters: int) -> int:
    """All rows vote if that is affordable."""
    work = space.n_rows * (space.distance.pair_cost + 1)
    wanted = min(np.clip(_VOTERS_A_CLUSTER * n_clusters, *_WANTED_VOTERS), _MOST_WORK / work)
    return min(space.n_rows, math.ceil(max(_USUAL_WORK / work, wanted, _FEWEST_VOTERS)))


def draw_voters(
    space: Space, among: Array, codes: Array, count: int, fewest: int, seed: int
) -> tuple[Sample, Array]:
    """About ``count`` of the rows ``among``, and up to as many again to give each cluster its ``fewest``.

    Also gives the share of each cluster that is drawn. The last is the noise's, whose code is -1.
    """
    sizes = np.roll(np.bincount(codes[among] + 1, minlength=max(int(codes.max()), 0) + 2), -1)
    if count >= len(among):
        return sample_of(space, among), np.ones(len(sizes))
    floor = min(fewest, count / np.count_nonzero(sizes))
    shares = np.clip(floor / np.maximum(sizes, 1), count / len(among), 1)
    # A stream of its own, as generated labels often come from this very seed.
    tickets = np.random.default_rng(seed).spawn(1)[0].random(len(among), np.float32)
    rows = among[tickets < shares.astype(np.float32)[codes[among]]]
    return Sample(rows, space.subset(rows)), shares


def sample_of(space: Space, rows: Array) -> Sample:
    """Labelings that ask for the same rows share their neighbours."""
    if len(rows) == space.n_rows:
        return Sample(rows, space)
    latest: dict[bytes, Sample] = space.keep("latest sample", dict)
    if (found := latest.get(key := rows.tobytes())) is None:
        latest.clear()
        found = latest[key] = Sample(rows, space.subset(rows))
    return found
