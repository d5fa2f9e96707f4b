"""AnnData's .h5ad files, through the anndata extra."""

import warnings
from collections.abc import Sequence
from typing import Any

from ..._base.errors import InputError
from ...data.columns.missing_marks import numbers_among
from ...data.containers.anndata import MISSING_MARKS
from .. import limits
from ..local import LocalFile
from ..missing import blank_table


def read_h5ad(local: LocalFile, missing: Sequence[str], originals: dict[Any, Any]) -> Any:
    adata = _read(local)
    adata.uns.pop(MISSING_MARKS, None)
    if missing:
        adata.uns[MISSING_MARKS] = numbers_among(missing)
        blank_table(adata.obs, missing, originals)
    return adata


def _read(local: LocalFile) -> Any:
    try:
        import anndata
        import h5py
    except ImportError:
        raise InputError(
            "it is HDF5. To read an .h5ad file, install clustergauge with its anndata extra; save any other "
            "as CSV, Parquet or .npy."
        ) from None
    sizes: list[int] = []
    try:
        with h5py.File(local.path, "r") as file:
            if not {"obs", "var"} <= file.keys():
                raise InputError("it is HDF5, but no AnnData. Save it as .h5ad, CSV, Parquet or .npy.")
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        limits.check_fits(sum(sizes))
        # Warnings about old layouts and repeated names do not matter here.
        with warnings.catch_warnings(action="ignore"):
            return anndata.read_h5ad(local.path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # anndata raises errors of its own classes for what it cannot decode.
        raise InputError(
            f"it is damaged, or from a newer anndata ({str(error)[:200]}). Save it again, or upgrade anndata."
        ) from error
