"""Read an AnnData's matrix and metadata. Nothing here imports anndata or modifies the object."""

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

_DEFAULT_MATRIX, USUAL_MAP = "X_pca", "X_umap"
_TRIED_ROWS = 200  # Scaling makes most values negative, so this many rows are enough to detect it.
# Under this key in ``uns``, the file reader leaves the numbers given to --missing.
MISSING_MARKS = "clustergauge_missing_marks"


@dataclass(frozen=True, eq=False)
class AnnDataParts:
    """The parts of an AnnData that are used: the matrix to measure, and the cells' metadata."""

    key: str  # the name of the measured matrix, such as X_pca
    rows: Any
    obs: pd.DataFrame
    obsm: Any
    names: list[str] | None  # the columns' names, if the matrix is X or a table in obsm
    expression: Features | None
    decisions: list[Note]
    loadings: Loadings = field(default_factory=dict)
    # These are the settings of Scanpy's neighbour graph, unless the user gave use_rep.
    n_axes: int | None = None
    metric: str | None = None


def is_anndata(X: Any) -> bool:
    return is_a(X, "anndata", "AnnData")


def annotated(X: Any, use_rep: Any) -> AnnDataParts | None:
    """Choose the matrix of an AnnData to measure. Return None if X is not an AnnData."""
    if not is_anndata(X):
        if use_rep is not None:
            raise InputError(
                "use_rep= (--use-rep) names a matrix of an AnnData, and the data is not one. Choose a "
                "table's columns with columns= (--columns)."
            )
        return None
    decisions, recorded = list[Note](), _neighbour_settings(X) if use_rep is None else {}
    is_default = use_rep is None
    if is_default:
        use_rep = recorded.get("use_rep", _DEFAULT_MATRIX if _DEFAULT_MATRIX in X.obsm else "X")
    if use_rep == "X" and _matrix_of(X) is None:
        raise InputError(f"The AnnData has no X. Give use_rep= (--use-rep) one of {list_names(X.obsm)}.")
    key, held = ("X", X.X) if use_rep == "X" else entry_of(X.obsm, use_rep, "use_rep= (--use-rep)")
    names = X.var_names if key == "X" else getattr(held, "columns", None)
    rows = in_memory(held)
    if (marks := X.uns.get(MISSING_MARKS)) is not None:
        rows = ArraySource(without_marks(as_matrix(rows), marks), has_missing=True)
    n_axes = int(recorded.get("n_pcs") or 0)
    n_axes = n_axes if key != "X" and 0 < n_axes < rows.shape[1] else 0
    if is_default:
        others = [other for other in X.obsm if other != key]
        choice = f" Choose among {list_names([*others, 'X'])} with use_rep= (--use-rep)." if others else ""
        part = f"the first {n_axes} columns of " * bool(n_axes)
        why = ", from which its neighbours were found" * bool(n_axes or "use_rep" in recorded)
        decisions.append(Note("representation", f"Measured {part}the AnnData's {key}{why}.{choice}"))
    return AnnDataParts(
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


def _neighbour_settings(adata: Any) -> dict[str, Any]:
    """Return the settings that Scanpy recorded for its neighbour graph, on which Leiden clusters."""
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
    """Return ``adata.obs`` as a DataFrame, loading it if the AnnData was read lazily."""
    return adata.obs if isinstance(adata.obs, pd.DataFrame) else adata.obs.to_memory()


def entry_of(obsm: Any, key: Any, option: str) -> tuple[str, Any]:
    """Return the name and value of an entry of ``obsm``. As in Scanpy, "pca" also means "X_pca"."""
    for name in (str(key), f"X_{key}"):
        if name in obsm:
            return name, obsm[name]
    there = f"It has {list_names(obsm)}" if len(obsm) else "It is empty"
    raise InputError(f"The AnnData's obsm has no {str(key)[:60]!r}. {there}. Correct {option}.")


def _matrix_of(adata: Any) -> Any:
    """Return ``adata.X``, or None. A backed AnnData without X raises KeyError instead of giving None."""
    try:
        return adata.X
    except KeyError:
        return None


def expression_of(adata: Any, decisions: list[Note]) -> Features | None:
    """Return the expression from which marker genes are found: X, or ``raw`` if X is scaled or absent."""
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
    are_counts = not has_fractions(values) and values.min(initial=0) >= 0 and values.max(initial=0) > 1
    if not (features.are_wide and are_counts):
        return features
    message = (
        "The genes hold raw counts, so markers come from log(1 + counts per 10,000), which corrects for "
        "sequencing depth. To use other values, pass describe=(matrix, names)."
    )
    decisions.append(Note("normalised_markers", message))
    return replace(features, are_counts=True)


def in_memory(matrix: Any) -> Any:
    """Load a matrix that is on disk or on Dask. A large, dense Dask array stays lazy."""
    if is_dask(matrix):
        return matrix if is_large(matrix.shape) and not is_sparse(matrix._meta) else matrix.compute()
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    check_indices(matrix)
    return matrix if is_sparse(matrix) else np.asarray(matrix)
