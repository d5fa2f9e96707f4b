"""An AnnData as rows to measure and what stands beside them. Nothing here imports anndata or changes one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.libraries import is_a
from .._base.notes import Note
from .._base.words import list_names
from .arrays import is_sparse, stored_values
from .features import Features, rows_of

_USUAL_SPACE, USUAL_MAP = "X_pca", "X_umap"
_TRIED_ROWS = 200  # scaling makes most values negative, so a few rows show it


@dataclass(frozen=True, eq=False)
class Annotated:
    key: str  # of the matrix that is measured
    rows: Any
    obs: pd.DataFrame
    obsm: Any
    names: list[str] | None  # of the columns, if they are the genes
    expression: Features | None
    decisions: list[Note]


def is_anndata(X: Any) -> bool:
    return is_a(X, "anndata", "AnnData")


def annotated(X: Any, use_rep: Any) -> Annotated | None:
    if not is_anndata(X):
        if use_rep is not None:
            raise InputError(
                "use_rep= (--use-rep) names a matrix of an AnnData, and the data is not one. Choose a "
                "table's columns with columns= (--columns)."
            )
        return None
    decisions = []
    if use_rep is None:
        use_rep = _USUAL_SPACE if _USUAL_SPACE in X.obsm else "X"
        others = [key for key in X.obsm if key != use_rep]
        choice = f" Choose among {list_names([*others, 'X'])} with use_rep= (--use-rep)." if others else ""
        decisions.append(Note("representation", f"Measured the AnnData's {use_rep}.{choice}"))
    if use_rep == "X" and X.X is None:
        raise InputError(f"The AnnData has no X. Give use_rep= (--use-rep) one of {list_names(X.obsm)}.")
    key, rows = (
        ("X", _in_memory(X.X)) if use_rep == "X" else entry_of(X.obsm, use_rep, "use_rep= (--use-rep)")
    )
    names = list(map(str, X.var_names)) if use_rep == "X" else None
    return Annotated(key, rows, X.obs, X.obsm, names, expression_of(X, decisions), decisions)


def entry_of(obsm: Any, key: Any, option: str) -> tuple[str, Any]:
    """As in Scanpy, "pca" also means "X_pca"."""
    for name in (str(key), f"X_{key}"):
        if name in obsm:
            return name, obsm[name].to_numpy() if isinstance(obsm[name], pd.DataFrame) else obsm[name]
    there = f"It has {list_names(obsm)}" if len(obsm) else "It is empty"
    raise InputError(f"The AnnData's obsm has no {str(key)[:60]!r}. {there}. Correct {option}.")


def expression_of(adata: Any, decisions: list[Note]) -> Features | None:
    """Scaled values no longer say which cells express a gene, so then the raw ones are used."""
    if adata.X is not None and not adata.n_vars:
        return None
    is_scaled = adata.X is None or (stored_values(rows_of(adata.X, 0, _TRIED_ROWS)) < 0).any()
    if is_scaled and adata.raw is not None:
        why = "empty" if adata.X is None else "scaled"
        decisions.append(Note("raw_markers", f"Took markers from the AnnData's raw, since its X is {why}."))
        adata = adata.raw
    return None if adata.X is None else Features(list(map(str, adata.var_names)), adata.X, are_genes=True)


def _in_memory(matrix: Any) -> Any:
    """A backed file's matrix is read. Dask's stays where it is."""
    if is_sparse(matrix) or hasattr(matrix, "dask"):
        return matrix
    return matrix.to_memory() if hasattr(matrix, "to_memory") else np.asarray(matrix)
