"""A zip of one JSON document and some NumPy arrays. Reading checks every size and type that it claims."""

import io
import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..._base.atomic import atomic_path
from ..._base.errors import InputError
from ..._base.types import Array

FORMAT, KIND, DOCUMENT = 2, "clustergauge model", "model.json"
# These limit the unpacked size. The kept rows take up to 64 MiB, and a wide scaling can take as much again.
MOST_BYTES, _MOST_DOCUMENT_BYTES = 256 * 2**20, 32 * 2**20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_PARSE_ERRORS = (ValueError, SyntaxError, TokenError)
_NOT_A_MODEL = "it is not a clustergauge model. Give a file from --save or Evaluation.save, then the data."


class Damaged(Exception):
    """A model's file is unreadable, or its parts are inconsistent."""


def require(holds: Any, what: str) -> None:
    """Raise ``Damaged``, naming the part ``what``, unless the condition holds."""
    if not holds:
        raise Damaged(f"invalid {what}")


def numbers(arrays: dict[str, Array], name: str, shape: tuple[int, ...], least: float = -np.inf) -> Array:
    """Return a stored array as float64. It must have this shape, and finite values from ``least`` up."""
    values = arrays[name].astype(np.float64)
    require(values.shape == shape and np.isfinite(values).all() and (values >= least).all(), name)
    return values


def integers(arrays: dict[str, Array], name: str, length: int, stop: int = 2**53) -> Array:
    """Return a stored vector of integers. It must have this length, and values in [0, stop)."""
    values = numbers(arrays, name, (length,), 0)
    require(arrays[name].dtype.kind in "iu" and (values < stop).all(), name)
    return values.astype(np.int32 if stop <= np.iinfo(np.int32).max else np.int64)


def write(path: str | os.PathLike[str], document: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Write the archive atomically. The same contents always give the same bytes."""
    text = json.dumps({"kind": KIND, "format": FORMAT, **document}, allow_nan=False, indent=1).encode()
    size = len(text) + sum(array.nbytes + 256 for array in arrays.values())  # Each array has a header.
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


def is_model_file(path: str) -> bool:
    """Return whether the file is meant as a saved model, whatever its name."""
    if Path(path).suffix.lower() == ".cgm":
        return True
    if not (Path(path).is_file() and zipfile.is_zipfile(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return DOCUMENT in archive.namelist()
    except zipfile.BadZipFile:  # The reader of tables explains the damage.
        return False


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the document and the arrays. An ``InputError``'s message is to follow "Cannot load FILE:"."""
    with open(path, "rb") as stream:
        if stream.read(2) != b"PK":
            raise InputError(_NOT_A_MODEL)
        _check_size(os.fstat(stream.fileno()).st_size, MOST_BYTES + 2**20)
        try:
            with zipfile.ZipFile(stream) as archive:
                return _contents(archive)
        except InputError:
            raise
        except (*_ZIP_ERRORS, *_PARSE_ERRORS) as error:
            raise Damaged(error) from error


def _contents(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, Array]]:
    members = {member.filename: member for member in archive.infolist()}
    if DOCUMENT not in members:
        raise InputError(_NOT_A_MODEL)
    _check_size(members[DOCUMENT].file_size, _MOST_DOCUMENT_BYTES)
    document = json.loads(_bytes_of(archive, members.pop(DOCUMENT)))
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(_NOT_A_MODEL)
    if type(version := document.get("format")) is not int or version < 1:
        raise Damaged("it names no format")
    if version > FORMAT:
        raise InputError(
            f"it has format {version}, from a newer clustergauge, and this one reads up to {FORMAT}. Upgrade "
            "clustergauge."
        )
    _check_size(sum(member.file_size for member in members.values()), MOST_BYTES)
    arrays = {name.removesuffix(".npy"): _array(_bytes_of(archive, each)) for name, each in members.items()}
    return document, arrays


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"it is too large for a model: it holds {size / 2**20:,.0f} MiB where the limit is "
            f"{limit // 2**20}. Check the path, or save it again."
        )


def _bytes_of(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack a member up to its declared size. zipfile keeps that bound only if it is stored or deflated."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Damaged("it was compressed again by an unsupported method")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _array(content: bytes) -> Array:
    """Return the array in a .npy file's bytes. A false header cannot make this allocate more, or unpickle."""
    np.lib.format.read_magic(stream := io.BytesIO(content))
    shape, is_transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    has_right_size = math.prod(shape) * dtype.itemsize == len(content) - stream.tell()
    if dtype.kind not in "biuf" or is_transposed or not has_right_size:
        raise Damaged("an array has the wrong type or size")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))
