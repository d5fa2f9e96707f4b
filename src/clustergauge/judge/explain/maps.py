"""Where to draw each row: in its own columns, on the user's map, on the main axes, or by its neighbours."""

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
from ...neighbors.graph import (
    rank_graph,
)
from ...neighbors.layout import layout
from ...sampling import Stream, evenly_spaced, generator
from ..study import Study

MAP_ROWS = 10_000  # more cannot be told apart in a figure
_WIDE = (
    256  # columns; the cost of axes and neighbours grows with them, so past this a map takes half the rows
)
_FEW_COLUMNS = 4  # two axes show most of so few
_NEARLY_FLAT = 0.95  # of the variance on two axes, which then show more than neighbours would
_FEWEST_LAID_OUT = 60  # rows; with fewer, nearly every row is every other's neighbour

Kind = Literal["columns", "earth", "axes", "neighbours", "own"]


@dataclass(frozen=True, eq=False)
class Map:
    kind: Kind
    rows: Array
    coordinates: Array  # for a map by neighbours, where its layout starts
    titles: tuple[str, str] = ("", "")
    shown: float | None = None  # the share of the variance that two axes keep
    graph: Matrix = None
    seed: int = 0

    @functools.cached_property
    def points(self) -> Array:
        """A layout waits until it is drawn, as most results never are."""
        return self.coordinates if self.graph is None else layout(self.graph, self.coordinates, self.seed)


def map_of(study: Study) -> Map:
    return study.space.keep("map", lambda: _map_of(study))


def _map_of(study: Study) -> Map:
    space = study.space
    if study.dataset.metadata.map is not None:
        return _own(study, study.dataset.metadata.map)
    if space.matrix is None and not (space.is_sparse or space.kind.is_mixed) and space.n_columns <= 2:
        return _in_columns(study)
    sample = study.sample(study.shape_rows(MAP_ROWS if space.n_columns <= _WIDE else MAP_ROWS // 2))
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


def _own(study: Study, own: UserMap) -> Map:
    rows = np.flatnonzero(~np.isnan(own.points[:, 0]))
    if not len(rows):
        raise InputError(
            "No row that is used has both coordinates of map= (--map). Fill them in, or omit it."
        )
    if len(rows) > MAP_ROWS:
        sampled = study.sample(MAP_ROWS).rows
        rows = sampled if len(rows) == study.space.n_rows else rows[evenly_spaced(len(rows), MAP_ROWS)]
    return Map("own", rows, own.points[rows], own.titles)


def _in_columns(study: Study) -> Map:
    def name(column: int) -> str:
        return (
            f"log(1 + {study.column_name(column)})" if column in study.logged else study.column_name(column)
        )

    space, sample = study.space, study.sample(MAP_ROWS)
    points = np.array(sample.space.data, np.float64)
    if space.kind.on_earth:
        latitude, longitude = np.degrees(points * space.distance.embed.factor).T
        return Map(
            "earth", sample.rows, np.column_stack([_unbroken(longitude), latitude]), ("longitude", "latitude")
        )
    if space.n_columns == 2:
        return Map("columns", sample.rows, points, (name(0), name(1)))
    jitter = generator(study.seed, Stream.MAP_JITTER).random(len(points))
    titles = name(0), "random spread, to tell rows apart"
    return Map("columns", sample.rows, np.column_stack([points, jitter]), titles)


def _unbroken(longitude: Array) -> Array:
    """Cut the map at the widest empty stretch, not at the date line."""
    around = np.sort(longitude % 360)
    start = around[(np.diff(around, append=around[0] + 360).argmax() + 1) % len(around)]
    return (longitude % 360 - start) % 360 + (start + 180) % 360 - 180
