"""NumPy's .npy and .npz files, and SciPy's sparse .npz. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Sequence
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from ..._base.errors import InputError
from ..._base.notes import Note
from .. import limits
from ..local import LocalFile, reading_bytes
from ..missing import blank_table
from ..table import ReadOptions, Table

_PICKLED = "Python objects, which are never loaded. Save it again after .astype(float) or .astype(str)"


def read_npy(local: LocalFile) -> Any:
    with local.path.open("rb") as stream:
        if _check_header(stream, local.path.stat().st_size).hasobject:
            raise InputError(f"it holds pickled {_PICKLED}.")
    if local.is_temporary:
        limits.check_fits(local.path.stat().st_size)
    with reading_bytes():
        return np.load(
            local.path,
            mmap_mode=None if local.is_temporary else "r",
            allow_pickle=False,
            max_header_size=limits.MAX_HEADER_BYTES,
        )


def read_npz(local: LocalFile, notes: list[Note]) -> dict[str, Any]:
    arrays = {}
    with reading_bytes(), zipfile.ZipFile(local.path) as archive:
        limits.check_fits(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                if _check_header(stream, member.file_size).hasobject:
                    notes.append(Note("pickled_array", f"Left out the array {name!r}: it holds {_PICKLED}."))
                    continue
                stream.seek(0)
                arrays[name] = np.lib.format.read_array(
                    stream, allow_pickle=False, max_header_size=limits.MAX_HEADER_BYTES
                )
    if not arrays:
        raise InputError(f"it holds only pickled {_PICKLED}.")
    return arrays


def read_arrays(path: str, local: LocalFile, options: ReadOptions) -> Table:
    if local.format == "npy":
        return Table(path, as_rows(read_npy(local), options.missing))
    notes: list[Note] = []
    arrays = read_npz(local, notes)
    if {"format", "shape", "data"} <= arrays.keys():
        return Table(path, _read_sparse(local, arrays["shape"]))
    name = options.array
    if name is None:
        tables = [key for key, array in arrays.items() if array.ndim == 2 or array.dtype.names]
        tables = [key for key in tables if key in ("X", "data")] or tables or list(arrays)
        if len(tables) > 1:
            raise InputError(f"it holds the arrays {', '.join(tables)}. Name the data with --array.")
        name = tables[0]
        if len(arrays) > 1:
            notes.append(Note("array", f"Used the array {name!r} as the data. Choose another with --array."))
    elif name not in arrays:
        raise InputError(f"it has no array {name!r}. Give --array one of {', '.join(arrays)}.")
    return Table(path, as_rows(arrays.pop(name), options.missing), arrays, notes)


def as_rows(array: Any, missing: Sequence[str]) -> Any:
    """Return a matrix of numbers, or a DataFrame for an array with named fields."""
    if array.ndim not in (1, 2) or not array.size or (array.dtype.names and array.ndim > 1):
        flatten = " Flatten each series or image first, as X.reshape(len(X), -1) does." * (array.ndim > 2)
        raise InputError(
            f"the array has shape {array.shape}. Save one with a row per item, in 1 or 2 dimensions.{flatten}"
        )
    if array.dtype.names:
        from ...data.containers.frames import of_records

        frame = of_records(array)
        frame.index += 1
        return blank_table(frame, missing)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the array holds {array.dtype} values. Save it as real numbers.")
    return array.reshape(len(array), -1)


def _check_header(stream: IO[bytes], size: int) -> np.dtype[Any]:
    """Return an array's dtype, after checking that the file is as long as its header claims."""
    npy = np.lib.format
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read(stream, max_header_size=limits.MAX_HEADER_BYTES)
    except (ValueError, SyntaxError, TokenError, RecursionError) as error:
        raise InputError(
            f"an array's header is damaged, or longer than {limits.MAX_HEADER_BYTES // 2**20} MiB. Save it "
            "again with numpy.save, as a plain matrix."
        ) from error
    claimed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if not dtype.hasobject and not 0 <= claimed <= present:
        raise InputError(
            f"it is cut short or damaged: an array of shape {shape} needs {claimed:,} bytes, "
            f"and {present:,} are there. Save or download it again."
        )
    return dtype


def _read_sparse(local: LocalFile, shape: Any) -> Any:
    from scipy import sparse

    if shape.shape != (2,) or shape.dtype.kind not in "iu":
        raise InputError("the sparse matrix is not two-dimensional. Save one with a row per item.")
    limits.check_fits(8 * int(shape.max()))
    try:
        matrix = sparse.load_npz(local.path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # Compiled kernels do not check the indices.
        return matrix.tocsr()
    except (ValueError, KeyError, TypeError, NotImplementedError) as error:
        raise InputError(f"the sparse matrix is damaged ({error}). Save it again with save_npz.") from error
