"""Leiden's communities (Traag, Waltman and van Eck, 2019) in a neighbour graph."""

from numbers import Integral, Real

import numpy as np

from .._base.errors import InputError, OptionError, check_count
from .._base.types import Array
from ..duplicates.distinct import without_repeats
from ..geometry.space import Space
from ..neighbors.graph import graph_of, is_graph, links_of
from ..neighbors.index import NeighborIndex
from ..neighbors.whitening import whitened
from ..sampling import Stream, generator
from .communities import Graph, communities_of
from .numbering import by_size

_MANY_ROWS = 3000  # With more distinct rows, repeats are set aside, so that the hierarchy's neighbours serve.
_SEEDS = 2**64


def check_settings(resolution: object, n_neighbors: object, whiten: object, random_state: object) -> None:
    """Raise an ``OptionError`` that names the first of Leiden's parameters to be invalid."""
    if not isinstance(resolution, Real) or not 0 < float(resolution) < np.inf:
        raise OptionError(f"resolution must be a finite number above 0, not {resolution!r}.")
    check_count("n_neighbors", n_neighbors)
    if not isinstance(whiten, bool | np.bool_):
        raise OptionError(f"whiten must be True or False, not {whiten!r}.")
    check_seed(random_state)


def check_seed(random_state: object) -> None:
    if not (random_state is None or isinstance(random_state, Integral)):
        raise OptionError(f"random_state must be a whole number or None, not {random_state!r}.")


def leiden(space: Space, resolution: float, n_neighbors: int, whiten: bool, seed: int) -> Array:
    """Return each row's community, numbered from the largest. The space caches the result."""
    settings = float(resolution), int(n_neighbors), bool(whiten), int(seed) % _SEEDS
    return space.keep(("leiden", *settings), lambda: _communities(space, *settings)).copy()


def linked_rows(space: Space) -> tuple[Space, Array]:
    """Return the rows that Leiden links, and the place among them of the one that stands for each row."""
    if not is_graph(space) and space.n_rows > _MANY_ROWS:
        distinct, places = without_repeats(space)
        if len(distinct.rows) > _MANY_ROWS:
            return distinct.space, places
    return space, np.arange(space.n_rows)


def _communities(space: Space, resolution: float, n_neighbors: int, whiten: bool, seed: int) -> Array:
    if space.n_rows < 2:
        return np.zeros(space.n_rows, np.intp)
    if whiten and is_graph(space):
        raise InputError("whiten=True needs the rows or all their distances, not a graph. Use whiten=False.")
    space, places = linked_rows(space)
    graph = graph_of(whitened(space) if whiten else space, n_neighbors)
    communities = communities_of(Graph.of(graph), resolution, generator(seed, Stream.LEIDEN))
    # The links among many copies of a row are arbitrary and could split them, so each joins the first copy.
    if not is_graph(space) and (is_copy := links_of(space, 1, exact=False).lengths[:, 0] == 0).any():
        copies = np.flatnonzero(is_copy)
        originals = copies[NeighborIndex(space, copies).query_rows(copies, 1, exact=True).rows[:, 0]]
        communities[copies] = communities[originals]
    return by_size(communities[places])
