"""Where a graph of neighbours is thinnest, and whether that is thinner than the rows on either side.

A long cluster can be cut anywhere across few links. So a seam is measured against cuts that run parallel to
it through the middle of each side: it is 1 through one even mass of any shape, and 0 at a gap.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas
from ..geometry.axes import MOST_AXES, main_axes
from ..geometry.filling import has_columns
from ..geometry.space import Space
from ..sampling import constant_generator, evenly_spaced
from .gaussian_components import GaussianComponents, Line

_MODES = 3  # slowest ways to spread over the graph; the first can be a handful of strays
_DAMPING = 0.02  # of the mean degree, added to each, so that strays claim fewer modes
_SOLVED_WHOLE = 300  # rows; past this, iterating is faster
_TOLERANCE = 1e-4
_MOST_BY_DISTANCES = 1000  # rows that get axes where that takes all their distances
_ROWS_AN_AXIS = 3  # with fewer, some direction would part any two sets of rows


class Cut(NamedTuple):
    side: Array  # whether each row is on the first
    crossing: float  # the links across it, over those that would cross if the sides were drawn at random


class CutRatio(NamedTuple):
    thickness: float  # the links across it, over the geometric mean of those across the middles of its sides
    at_most: float  # and over the lesser of those
    fewest: int  # the rows on the smaller side
    dip: float  # how much emptier it is than the emptier side's middle, in standard errors


def sweep_cut(graph: Matrix, fewest: int) -> Cut:
    """By a sweep along each slow mode (Shi and Malik, 2000). Each side gets at least ``fewest`` rows."""
    n_rows, degrees, links = graph.shape[0], graph.sum(axis=1), graph.tocoo()
    best, whole = Cut(np.arange(n_rows) < n_rows // 2, np.inf), degrees.sum()
    for mode in _slow_modes(graph, degrees) if whole else ():
        order = np.argsort(mode, kind="stable")
        places = np.argsort(order)
        ends = places[links.row], places[links.col]
        opened, closed = (np.bincount(pick(*ends), links.data, n_rows) for pick in (np.minimum, np.maximum))
        across, before = np.cumsum(opened - closed) / 2, np.cumsum(degrees[order])
        allowed = slice(fewest - 1, n_rows - fewest)
        # The margins keep a side that has no links at all from looking like a gap.
        crossing = (across[allowed] + 1e-9) / np.maximum((before * (whole - before))[allowed] / whole, 1e-12)
        if crossing.min() < best.crossing:
            best = Cut(places < fewest + crossing.argmin(), float(crossing.min()))
    return best


def _slow_modes(graph: Matrix, degrees: Array) -> Array:
    from scipy.linalg import eigh
    from scipy.sparse.linalg import eigsh

    n_rows, scales = len(degrees), (degrees + _DAMPING * degrees.mean()) ** -0.5
    spreading = (graph * scales[:, None] * scales).tocsr()
    with blas.one_thread():  # SciPy's own BLAS may have loaded only now
        if n_rows <= _SOLVED_WHOLE:
            modes = eigh(spreading.toarray(), subset_by_index=[n_rows - _MODES, n_rows - 1])[1]
        else:
            start = constant_generator().random(n_rows)
            modes = eigsh(spreading, _MODES, which="LA", tol=_TOLERANCE, v0=start)[1]
    return modes.T * scales


def cut_ratio_between(space: Space, graph: Matrix, first: Array, second: Array) -> CutRatio:
    """``first`` and ``second`` are rows of the space and of its graph."""
    if not has_columns(space) and (n_rows := len(first) + len(second)) > _MOST_BY_DISTANCES:
        first, second = (
            rows[evenly_spaced(len(rows), max(len(rows) * _MOST_BY_DISTANCES // n_rows, MOST_AXES))]
            for rows in (first, second)
        )
    rows = np.r_[first, second]
    count = int(np.clip(len(rows) // _ROWS_AN_AXIS, 1, MOST_AXES))
    points = main_axes(space.subset(rows), count).points[:, :count]
    line = GaussianComponents(np.split(points, [len(first)])).line(0, 1)
    return CutRatio(
        *_thickness(graph[rows][:, rows].tocoo(), line), min(len(first), len(second)), line.dip()[0]
    )


def _thickness(links: Matrix, line: Line) -> tuple[float, float]:
    places = np.r_[line.first, line.second]
    across = links.data[(links.row < len(line.first)) & (links.col >= len(line.first))].sum()
    one, other = (
        links.data[(places[links.row] <= middle) & (places[links.col] > middle)].sum()
        for middle in (np.median(line.first), np.median(line.second))
    )
    return float(across / max(np.sqrt(one * other), 1e-12)), float(across / max(min(one, other), 1e-12))
