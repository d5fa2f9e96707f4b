"""Signs that later cells have principal axes of their own, on which the saved cells' places mean nothing."""

from typing import Any

import numpy as np

from ..._base.types import Array
from .arrays import is_sparse

Loadings = dict[str, list[float]]  # a few genes' weights on the first axes

_GENES, _AXES = 32, 8  # enough to tell two analyses apart
_SAME = 1e-4  # in a loading; float32 differs by less, and an analysis of other cells by far more
_UNCORRELATED = 2e-4  # among projected cells chance alone gives more, even if there are ten million
_FEWEST_AXES = 3  # fewer could be centred and uncorrelated by design
OWN_AXES = (
    "The later cells' {} has principal axes of its own, so it cannot be compared with the saved cells. "
    "Project them on the first cells' axes, as scanpy.tl.ingest does, and delete any varm['PCs'] of their "
    "own. Or save a model of the genes, with use_rep='X'."
)


def loadings_of(adata: Any) -> Loadings:
    """Those of the genes that weigh most, if Scanpy left them in ``varm``."""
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


def are_own_scores(rows: Array) -> bool:
    """Whether the columns are centred and uncorrelated, as only the rows that axes were fitted to are."""
    rows = np.asarray(rows[:, :_AXES], np.float64)
    sizes = np.sqrt((rows**2).mean(axis=0))
    if rows.shape[1] < _FEWEST_AXES or not (sizes > 0).all():
        return False
    rows = rows / sizes
    products = np.einsum("ij,ik->jk", rows, rows) / len(rows) - np.eye(len(sizes))
    return bool(max(np.abs(rows.mean(axis=0)).max(), np.abs(products).max()) <= _UNCORRELATED)
