"""Detect that later cells have a PCA of their own, so that they cannot be compared with the saved cells."""

from typing import Any

import numpy as np

from ..._base.types import Array
from .arrays import is_sparse

Loadings = dict[str, list[float]]  # a few genes' weights on the first axes

_GENES, _AXES = 32, 8  # enough to tell two analyses apart
_SAME = 1e-4  # the tolerance for a loading: above float32 rounding, far below the change from a new PCA
_UNCORRELATED = 2e-4  # Cells projected on others' axes correlate more than this, even ten million of them.
_FEWEST_AXES = 3  # Fewer columns could be centred and uncorrelated by design.
OWN_AXES = (
    "The later cells' {} has principal axes of its own, so it cannot be compared with the saved cells. "
    "Project them on the first cells' axes, as scanpy.tl.ingest does, and delete any varm['PCs'] of their "
    "own. Or save a model of the genes, with use_rep='X'."
)


def loadings_of(adata: Any) -> Loadings:
    """Return the first PCA loadings of the most heavily loaded genes, or {} if ``varm`` has no "PCs"."""
    if "PCs" not in adata.varm or is_sparse(adata.varm["PCs"]):
        return {}
    loadings = np.nan_to_num(np.asarray(adata.varm["PCs"], np.float64)[:, :_AXES])
    heaviest = np.argsort(-np.abs(loadings).sum(axis=1), kind="stable")[:_GENES]
    return dict(zip(map(str, adata.var_names[heaviest]), loadings[heaviest].tolist(), strict=True))


def have_other_loadings(adata: Any, saved: Loadings) -> bool:
    if not saved or "PCs" not in adata.varm or is_sparse(adata.varm["PCs"]):
        return False
    names, loadings = np.array(list(map(str, adata.var_names))), np.asarray(adata.varm["PCs"], np.float64)
    width = min(loadings.shape[1], *map(len, saved.values()))
    return not all(
        (np.abs(loadings[names == gene, :width] - weights[:width]) <= _SAME).all(axis=1).any()
        for gene, weights in saved.items()
        if gene in names
    )


def are_other_loadings(one: Loadings, other: Loadings) -> bool:
    """Return whether two saved sets of loadings come from different analyses."""
    pairs = (zip(one[gene], other[gene], strict=False) for gene in one.keys() & other.keys())
    differences = [abs(a - b) for pair in pairs for a, b in pair]
    return bool(one and other) and max(differences, default=np.inf) > _SAME


def are_pca_scores(rows: Array) -> bool:
    """Return whether the columns are centred and uncorrelated, which shows a PCA fitted to these rows."""
    rows = np.asarray(rows[:, :_AXES], np.float64)
    sizes = np.sqrt((rows**2).mean(axis=0))
    if rows.shape[1] < _FEWEST_AXES or not (sizes > 0).all():
        return False
    rows = rows / sizes
    products = np.einsum("ij,ik->jk", rows, rows) / len(rows) - np.eye(len(sizes))
    return bool(max(np.abs(rows.mean(axis=0)).max(), np.abs(products).max()) <= _UNCORRELATED)
