"""An AnnData as rows to measure and what stands beside them. Nothing here imports anndata or changes one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.libraries import is_a
from ..._base.notes import Note
from ..._base.words import list_names
from ..columns.lookup import are_positions
from ..columns.missing_marks import without_marks
from ..metadata.features import Features, rows_of
from .arrays import as_matrix, check_indices, has_fractions, is_dask, is_sparse, stored_values
from .principal_axes import Loadings, loadings_of
from .sources import ArraySource, is_large

_USUAL_SPACE, USUAL_MAP = "X_pca", "X_umap"
_TRIED_ROWS = 200  # scaling makes most values negative, so a few rows show it
# In an AnnData's uns: the numbers that --missing names, which apply to whichever matrix is measured
MISSING_MARKS = "clustergauge_missing_marks"


@dataclass(frozen=True, eq=False)
class Annotated:
    key: str  # of the matrix that is measured
    rows: Any
    obs: pd.DataFrame
    obsm: Any
    names: list[str] | None  # of the columns, if they are the genes or those of a table in obsm
    expression: Features | None
    decisions: list[Note]
    loadings: Loadings = field(default_factory=dict)
    # As the AnnData's neighbour graph was made, if that chose the matrix
    n_axes: int | None = None
    metric: str | None = None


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
    decisions, recorded = list[Note](), _recorded_space(X) if use_rep is None else {}
    is_default = use_rep is None
    if is_default:
        use_rep = recorded.get("use_rep", _USUAL_SPACE if _USUAL_SPACE in X.obsm else "X")
    if use_rep == "X" and _matrix_of(X) is None:
        raise InputError(f"The AnnData has no X. Give use_rep= (--use-rep) one of {list_names(X.obsm)}.")
    key, held = ("X", X.X) if use_rep == "X" else entry_of(X.obsm, use_rep, "use_rep= (--use-rep)")
    names = X.var_names if key == "X" else getattr(held, "columns", None)
    rows = _in_memory(held)
    if (marks := X.uns.get(MISSING_MARKS)) is not None:
        rows = ArraySource(without_marks(as_matrix(rows), marks), has_gaps=True)
    n_axes = int(recorded.get("n_pcs") or 0)
    n_axes = n_axes if key != "X" and 0 < n_axes < rows.shape[1] else 0
    if is_default:
        others = [other for other in X.obsm if other != key]
        choice = f" Choose among {list_names([*others, 'X'])} with use_rep= (--use-rep)." if others else ""
        part = f"the first {n_axes} columns of " * bool(n_axes)
        why = ", from which its neighbours were found" * bool(n_axes or "use_rep" in recorded)
        decisions.append(Note("representation", f"Measured {part}the AnnData's {key}{why}.{choice}"))
    return Annotated(
        key,
        rows,
        annotations_of(X),
        X.obsm,
        None if names is None or are_positions(names) else list(map(str, names)),
        expression_of(X, decisions),
        decisions,
        loadings_of(X) if "pca" in key.lower() else {},
        n_axes or None,
        recorded.get("metric"),
    )


def _recorded_space(adata: Any) -> dict[str, Any]:
    """What Scanpy recorded of the neighbour graph, from which Leiden's clusters come."""
    record = adata.uns.get("neighbors")
    params = record.get("params") if isinstance(record, Mapping) else None
    if not isinstance(params, Mapping):
        return {}
    # Older files hold each value as an array of one.
    values = {name: np.ravel(params.get(name, ())).tolist() for name in ("use_rep", "n_pcs", "metric")}
    found = {name: value[0] for name, value in values.items() if value and isinstance(value[0], str | int)}
    if found.get("n_pcs") == 0:
        found.setdefault("use_rep", "X")
    if found.get("use_rep", "X") != "X" and found["use_rep"] not in adata.obsm:
        raise InputError(
            f"The AnnData's neighbours were found from {found['use_rep']!r}, which its obsm no longer holds. "
            f"Name the matrix to measure with use_rep= (--use-rep): one of {list_names([*adata.obsm, 'X'])}."
        )
    return found


def annotations_of(adata: Any) -> pd.DataFrame:
    """Its ``obs``, which a lazily read AnnData has not loaded."""
    return adata.obs if isinstance(adata.obs, pd.DataFrame) else adata.obs.to_memory()


def entry_of(obsm: Any, key: Any, option: str) -> tuple[str, Any]:
    """As in Scanpy, "pca" also means "X_pca"."""
    for name in (str(key), f"X_{key}"):
        if name in obsm:
            return name, obsm[name]
    there = f"It has {list_names(obsm)}" if len(obsm) else "It is empty"
    raise InputError(f"The AnnData's obsm has no {str(key)[:60]!r}. {there}. Correct {option}.")


def coordinates_of(entry: Any) -> Any:
    """The first two columns of an entry of ``obsm``."""
    return _in_memory(entry)[:, :2]


def _matrix_of(adata: Any) -> Any:
    """Its ``X``, or None. A backed AnnData that has none raises when it is asked."""
    try:
        return adata.X
    except KeyError:
        return None


def expression_of(adata: Any, decisions: list[Note]) -> Features | None:
    """Scaled values no longer say which cells express a gene, so then the raw ones are used."""
    check_indices(matrix := _matrix_of(adata))
    if matrix is not None and not adata.n_vars:
        return None
    is_scaled = matrix is None or (stored_values(rows_of(matrix, 0, _TRIED_ROWS)) < 0).any()
    names = adata.var_names
    if is_scaled and adata.raw is not None:
        why = "empty" if matrix is None else "scaled"
        decisions.append(Note("raw_markers", f"Took markers from the AnnData's raw, since its X is {why}."))
        check_indices(matrix := adata.raw.X)
        names = adata.raw.var_names
        # SeuratDisk numbers raw's genes, and leaves their names in this column.
        names = adata.raw.var["_index"] if are_positions(names) and "_index" in adata.raw.var else names
    if matrix is None:
        return None
    features = Features(list(map(str, names)), matrix, are_genes=True)
    values = np.nan_to_num(stored_values(rows_of(matrix, 0, _TRIED_ROWS)))
    if (
        not features.are_wide
        or has_fractions(values)
        or values.min(initial=0) < 0
        or values.max(initial=0) <= 1
    ):
        return features
    message = (
        "The genes hold raw counts, so markers come from log(1 + counts per 10,000), in which a cell's depth "
        "has no part. To use other values, pass describe=(matrix, names)."
    )
    decisions.append(Note("normalised_markers", message))
    return replace(features, are_counts=True)


def _in_memory(matrix: Any) -> Any:
    """A matrix that is backed by its file is read. So is one on Dask, unless it is large and dense."""
    if is_dask(matrix):
        return matrix if is_large(matrix.shape) and not is_sparse(matrix._meta) else matrix.compute()
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    check_indices(matrix)
    return matrix if is_sparse(matrix) else np.asarray(matrix)
