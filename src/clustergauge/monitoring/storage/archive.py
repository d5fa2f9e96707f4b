"""A zip of one JSON document and some NumPy arrays, read with no trust in what it claims."""

import io
import json
import math
import os
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np

from ..._base.atomic import atomic_path
from ..._base.errors import InputError
from ..._base.types import Array

FORMAT, KIND, DOCUMENT = 2, "clustergauge model", "model.json"
# Unpacked. The kept rows take at most 64 MiB, and the scaling of very wide ones can take as much again.
MOST_BYTES, _MOST_DOCUMENT_BYTES = 256 * 2**20, 32 * 2**20
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    SyntaxError,
    TokenError,
    RuntimeError,
    OSError,
)
_NOT_OURS = (
    "it is not a clustergauge model. Name one that --save or Evaluation.save wrote, and the data after it."
)


class Damaged(Exception):
    """What the file holds does not add up."""


def require(holds: Any, what: str) -> None:
    if not holds:
        raise Damaged(f"its {what} cannot be right")


def numbers(arrays: dict[str, Array], name: str, shape: tuple[int, ...], least: float = -np.inf) -> Array:
    values = arrays[name].astype(np.float64)
    require(values.shape == shape and np.isfinite(values).all() and (values >= least).all(), name)
    return values


def whole(arrays: dict[str, Array], name: str, length: int, stop: int = 2**53) -> Array:
    values = numbers(arrays, name, (length,), 0)
    require(arrays[name].dtype.kind in "iu" and (values < stop).all(), name)
    return values.astype(np.int32 if stop <= np.iinfo(np.int32).max else np.int64)


def write(path: str | os.PathLike[str], document: dict[str, Any], arrays: dict[str, Array]) -> None:
    """The same contents give the same bytes."""
    text = json.dumps({"kind": KIND, "format": FORMAT, **document}, allow_nan=False, indent=1).encode()
    size = len(text) + sum(array.nbytes + 256 for array in arrays.values())  # each has a header
    if size > MOST_BYTES or len(text) > _MOST_DOCUMENT_BYTES:
        raise InputError(
            f"Cannot write {path}: the model would take {size / 2**20:,.0f} MiB, and the limit is "
            f"{MOST_BYTES // 2**20}, with {_MOST_DOCUMENT_BYTES // 2**20} for names. Measure fewer columns "
            "or categories."
        )
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getbuffer(), zipfile.ZIP_DEFLATED, 1)


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Raises ``Damaged``, or an ``InputError`` that goes on from the file's name."""
    with open(path, "rb") as stream:
        if stream.read(2) != b"PK":
            raise InputError(_NOT_OURS)
        _check_size(os.fstat(stream.fileno()).st_size, MOST_BYTES + 2**20)
        try:
            with zipfile.ZipFile(stream) as archive:
                return _contents(archive)
        except InputError:
            raise
        except _DAMAGE as error:
            raise Damaged(error) from error


def _contents(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, Array]]:
    members = {member.filename: member for member in archive.infolist()}
    if DOCUMENT not in members:
        raise InputError(_NOT_OURS)
    _check_size(members[DOCUMENT].file_size, _MOST_DOCUMENT_BYTES)
    document = json.loads(_bytes_of(archive, members.pop(DOCUMENT)))
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(_NOT_OURS)
    if type(version := document.get("format")) is not int or version < 1:
        raise Damaged("it names no format")
    if version > FORMAT:
        raise InputError(
            f"it has format {version}, from a newer clustergauge, and this one reads up to {FORMAT}. Upgrade "
            "clustergauge."
        )
    _check_size(sum(member.file_size for member in members.values()), MOST_BYTES)
    return document, {
        name.removesuffix(".npy"): _array(_bytes_of(archive, each)) for name, each in members.items()
    }


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"it is too large for a model: it holds {size / 2**20:,.0f} MiB where the limit is "
            f"{limit // 2**20}. Check the path, or save it again."
        )


def _bytes_of(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Only a read of a given length, of these two kinds, is unpacked no further than that."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Damaged("it was packed again in another way")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _array(content: bytes) -> Array:
    """A view of the bytes, so that no header can make it allocate or unpickle."""
    np.lib.format.read_magic(stream := io.BytesIO(content))
    shape, is_transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    if (
        dtype.kind not in "biuf"
        or is_transposed
        or math.prod(shape) * dtype.itemsize != len(content) - stream.tell()
    ):
        raise Damaged("an array is not the plain numbers that it should be")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))
