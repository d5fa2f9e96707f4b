"""Place rows in two dimensions: by their columns, the user's map, the main axes or the neighbour graph."""

import functools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..._base.errors import InputError
from ..._base.types import Array, Matrix
from ...compute import blas
from ...data.metadata.side_inputs import UserMap
from ...dequantize.embeddings import ContinuousEmbedding, continuous_space
from ...geometry.axes import main_axes
from ...neighbors.graph import rank_graph
from ...neighbors.layout import layout, refined_layout
from ...sampling import Stream, evenly_spaced, generator
from ..groups import groups_of
from ..study import Study

_MAP_ROWS = 10_000  # a figure cannot show more points than this
_MOST_MAPPED = 100_000  # the report's map can be zoomed, so it has more
_WIDE = 256  # with more columns than this, axes and neighbours are slow, so a map takes half the rows
_FEW_COLUMNS = 4  # two axes show most of the variance of this many columns
_NEARLY_FLAT = 0.95  # two axes that keep this share of the variance show more than a layout would
_FEWEST_LAID_OUT = 60  # with fewer rows than this, nearly every row is a neighbour of every other


@dataclass(frozen=True, eq=False)
class Map:
    """A sample of the rows with their positions in a scatter plot."""

    kind: Literal["columns", "earth", "axes", "neighbours", "own"]
    rows: Array
    coordinates: Array  # the positions, or the starting positions if there is a graph to lay out
    titles: tuple[str, str] = ("", "")
    shown: float | None = None  # the share of the variance that two axes keep
    graph: Matrix = None
    seed: int = 0

    @functools.cached_property
    def points(self) -> Array:
        """The rows' positions. A graph is laid out on first use, since most results are never drawn."""
        return self.coordinates if self.graph is None else layout(self.graph, self.coordinates, self.seed)


@dataclass(frozen=True, eq=False)
class WholeMap:
    """All rows of the study's neighbour graph, laid out around the sample that ``start`` has placed."""

    start: Map
    rows: Array
    graph: Matrix
    nodes: Array  # for each row, the node that stands for it and its copies

    @functools.cached_property
    def points(self) -> Array:
        _, own, placed = np.intersect1d(self.rows, self.start.rows, True, return_indices=True)
        known = self.start.points[placed]
        return refined_layout(self.graph, self.nodes[own], known, self.start.seed)[self.nodes]


def whole_map_of(study: Study) -> Map | WholeMap:
    """Return the study's map with as many more rows as can be placed quickly."""
    return study.space.keep("whole map", lambda: _whole_map_of(study, map_of(study)))


def _whole_map_of(study: Study, start: Map) -> Map | WholeMap:
    if len(start.rows) == study.space.n_rows or (start.kind != "own" and study.space.kind.is_mixed):
        return start
    if start.kind != "neighbours":
        is_quick = start.kind != "axes" or study.space.n_columns <= _FEW_COLUMNS
        return _map_of(study, _MOST_MAPPED) if is_quick else start
    groups = groups_of(study)
    if groups is None or groups.is_given or not len(start.rows) < len(groups.sample.rows) <= _MOST_MAPPED:
        return start
    return WholeMap(start, groups.sample.rows, rank_graph(groups.hierarchy.linked), groups.hierarchy.places)


def map_of(study: Study) -> Map:
    """Return the study's map, which all of its labelings share."""
    return study.space.keep("map", lambda: _map_of(study, _MAP_ROWS))


def _map_of(study: Study, most: int) -> Map:
    space = study.space
    if study.dataset.metadata.map is not None:
        return _users_map(study, study.dataset.metadata.map, most)
    if space.matrix is None and not (space.is_sparse or space.kind.is_mixed) and space.n_columns <= 2:
        return _in_columns(study, most)
    sample = study.sample(study.embeddable_rows(most if space.n_columns <= _WIDE else most // 2))
    if space.kind.is_mixed:  # by Gower's distance, every combination of levels would be an island
        embedding = ContinuousEmbedding(numbers_only=study.multimodality()[1].is_of_numbers)
        sample = replace(sample, space=continuous_space(embedding, sample.space, study.seed))
    with blas.one_thread():
        axes = main_axes(sample.space)
    points = np.pad(axes.points[:, :2], ((0, 0), (0, max(0, 2 - axes.points.shape[1]))))
    shown = min(float(axes.shares[:2].sum()), 1.0)
    if axes.points.shape[1] <= _FEW_COLUMNS or shown >= _NEARLY_FLAT or len(points) < _FEWEST_LAID_OUT:
        return Map("axes", sample.rows, points, ("main axis 1", "main axis 2"), shown)
    return Map("neighbours", sample.rows, points, graph=rank_graph(sample.space), seed=study.seed)


def _users_map(study: Study, own: UserMap, most: int) -> Map:
    rows = np.flatnonzero(~np.isnan(own.points[:, 0]))
    if not len(rows):
        raise InputError("No scored row has both coordinates of map= (--map). Fill them in, or omit it.")
    if len(rows) > most:
        sampled = study.sample(most).rows
        rows = sampled if len(rows) == study.space.n_rows else rows[evenly_spaced(len(rows), most)]
    return Map("own", rows, own.points[rows], own.titles)


def _in_columns(study: Study, most: int) -> Map:
    space, sample = study.space, study.sample(most)
    points = np.array(sample.space.data, np.float64)
    if space.kind.on_earth:
        latitude, longitude = np.degrees(points * space.distance.embed.factor).T
        points = np.column_stack([_unwrapped(longitude), latitude])
        return Map("earth", sample.rows, points, ("longitude", "latitude"))
    names = [*map(study.column_name, range(space.n_columns)), "random spread, to tell rows apart"]
    across, up = (f"log(1 + {names[at]})" if at in study.logged else names[at] for at in (0, 1))
    if space.n_columns == 1:
        points = np.column_stack([points, generator(study.seed, Stream.MAP_JITTER).random(len(points))])
    return Map("columns", sample.rows, points, (across, up))


def _unwrapped(longitude: Array) -> Array:
    """Return longitudes that wrap at their widest empty stretch, so that the date line cuts no cluster."""
    around = np.sort(longitude % 360)
    start = around[(np.diff(around, append=around[0] + 360).argmax() + 1) % len(around)]
    return (longitude % 360 - start) % 360 + (start + 180) % 360 - 180
