"""The user's own neighbour graph, from ``neighbors=``, checked and cut down to the rows that are used."""

from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from .._base.words import list_names
from ..data.containers.anndata import in_memory, is_anndata
from ..data.containers.arrays import is_sparse
from ..geometry.space import Space
from ..sampling import constant_generator, evenly_spaced
from .graph import RANKED, Links, links_of

_OPTION = "neighbors= (--neighbors)"
_TRIED_ROWS, _FEWEST_LISTS, _FEWEST_LINKS = 300, 25, 1000  # Fewer lists or links could mislead by chance.
_UNRELATED = 0.55  # In another order of the rows, a link is shorter than a random pair half of the time.
_MOST_LINKED = 0.25  # A row that is linked to a larger share of the rows must have many far ones among them.
_REVERSED = 0.8  # The values are similarities if, for this share of the rows, the least marks a far row.


def given_matrix(neighbors: Any, X: Any, n_rows: int) -> Matrix:
    """Return the graph that ``neighbors`` is, or that it names in the AnnData ``X``, which has ``n_rows``."""
    from scipy import sparse

    if isinstance(neighbors, str):
        if not is_anndata(X):
            raise InputError(
                f"{_OPTION} names a graph in an AnnData's obsp, and the data is not an AnnData. In Python, "
                "pass the sparse matrix itself."
            )
        if neighbors not in X.obsp:
            there = f"It has {list_names(X.obsp)}" if len(X.obsp) else "It is empty"
            raise InputError(f"The AnnData's obsp has no {neighbors[:60]!r}. {there}. Correct {_OPTION}.")
        neighbors = in_memory(X.obsp[neighbors])
    if not is_sparse(neighbors):
        raise InputError(
            f"{_OPTION} takes a sparse matrix of the distances to each row's neighbours, such as "
            "kneighbors_graph(X, 30, mode='distance'). For all distances, use metric='precomputed'."
        )
    if neighbors.shape != (n_rows, n_rows):
        raise InputError(
            f"{_OPTION} has the shape {neighbors.shape}, but the data has {n_rows:,} rows. Build the graph "
            "from the same rows, in the same order."
        )
    matrix = sparse.csr_array(in_memory(neighbors), dtype=np.float64)
    if not matrix.nnz or not np.isfinite(matrix.data).all() or matrix.data.min() < -1e-6 * matrix.data.max():
        raise InputError(f"{_OPTION} must hold some distances, and each must be finite and not negative.")
    return matrix


def graph_among(matrix: Matrix, rows: Array, space: Space) -> Space:
    """Return the graph of the input's ``rows`` as a space of its own. ``space`` holds their measurements."""
    if not space.in_memory:
        raise InputError(f"{_OPTION} needs all rows in memory. Load them as one array.")
    graph = Space.of(matrix if len(rows) == matrix.shape[0] else matrix[rows][:, rows], "precomputed")
    _check_against_rows(links_of(graph, RANKED, exact=False), space)
    return graph


def _check_against_rows(links: Links, space: Space) -> None:
    """Refuse a graph whose links have nothing to do with the rows' own distances, or run against them."""
    rng, are_reversed, are_nearer = constant_generator(), [], list[bool]()
    for row in evenly_spaced(space.n_rows, _TRIED_ROWS).tolist():
        is_link = np.isfinite(links.lengths[row])
        if not (count := int(is_link.sum())):
            continue
        others = np.r_[links.rows[row, is_link], rng.integers(space.n_rows, size=count)]
        linked, random = space.rdists(np.array([row]), others).reshape(2, count)
        if count <= _MOST_LINKED * space.n_rows:
            are_nearer += (linked < random)[linked != random].tolist()
        if links.lengths[row, 0] < links.lengths[row, count - 1]:
            are_reversed.append(linked[0] > linked[-1])
    if len(are_nearer) >= _FEWEST_LINKS and np.mean(are_nearer) < _UNRELATED:
        raise InputError(
            f"The rows that {_OPTION} links are no nearer to each other than random rows are. Build the "
            "graph from the same rows, in the same order."
        )
    if len(are_reversed) >= _FEWEST_LISTS and np.mean(are_reversed) > _REVERSED:
        raise InputError(
            f"The values of {_OPTION} fall as rows get farther apart, so they are similarities. Pass "
            "distances: in an AnnData, 'distances' and not 'connectivities'."
        )
