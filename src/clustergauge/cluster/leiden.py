"""Leiden's communities (Traag, Waltman and van Eck, 2019) in a neighbour graph, from graspologic-native."""

from numbers import Integral, Real

import numpy as np

from .._base.errors import InputError, OptionError, check_count
from .._base.types import Array
from ..geometry.space import Space
from ..neighbors.graph import graph_of, is_graph, links_of
from ..neighbors.index import NeighborIndex
from ..neighbors.whitening import MOST_WHITENED_DISTANCES, can_be_whitened, whitened

_CYCLES = 2  # A third cycle would change few rows, and take 50% longer.
_SEEDS = 2**64


def check_settings(resolution: object, n_neighbors: object, whiten: object, random_state: object) -> None:
    """Raise an ``OptionError`` that names the first of Leiden's parameters to be invalid."""
    if not isinstance(resolution, Real) or not 0 < float(resolution) < np.inf:
        raise OptionError(f"resolution must be a finite number above 0, not {resolution!r}.")
    check_count("n_neighbors", n_neighbors)
    if not isinstance(whiten, bool | np.bool_):
        raise OptionError(f"whiten must be True or False, not {whiten!r}.")
    if not (random_state is None or isinstance(random_state, Integral)):
        raise OptionError(f"random_state must be a whole number or None, not {random_state!r}.")


def leiden(space: Space, resolution: float, n_neighbors: int, whiten: bool, seed: int) -> Array:
    """Return each row's community, numbered from the largest. The space caches the result."""
    settings = float(resolution), int(n_neighbors), bool(whiten), int(seed) % _SEEDS
    return space.keep(("leiden", *settings), lambda: _communities(space, *settings)).copy()


def _communities(space: Space, resolution: float, n_neighbors: int, whiten: bool, seed: int) -> Array:
    from graspologic_native import leiden_csr

    if space.n_rows < 2:
        return np.zeros(space.n_rows, np.intp)
    if whiten and is_graph(space):
        raise InputError("whiten=True needs the rows or all their distances, not a graph. Use whiten=False.")
    if whiten and not can_be_whitened(space):
        raise InputError(
            f"whiten=True takes at most {MOST_WHITENED_DISTANCES:,} rows when they are sparse or known only "
            "by their distances. Reduce them to dense columns first, or use whiten=False."
        )
    graph = graph_of(whitened(space) if whiten else space, n_neighbors)
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data
    _, found = leiden_csr(*edges, space.n_rows, resolution=resolution, iterations=_CYCLES, seed=seed)
    communities = np.array([found[row] for row in range(space.n_rows)])
    # The links among many copies of a row are arbitrary and could split them, so each joins the first copy.
    if not is_graph(space) and (is_copy := links_of(space, 1, exact=False).lengths[:, 0] == 0).any():
        copies = np.flatnonzero(is_copy)
        originals = copies[NeighborIndex(space, copies).query_rows(copies, 1, exact=True).rows[:, 0]]
        communities[copies] = communities[originals]
    _, firsts, codes, sizes = np.unique(communities, True, True, True)
    return np.argsort(np.lexsort([firsts, -sizes]))[codes]
