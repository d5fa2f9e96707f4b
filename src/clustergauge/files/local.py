"""Turning a path or standard input into an unpacked local file of a known format."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import InputError, as_input_error
from .._base.interrupts import with_cleanup
from . import guard, limits

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, gzip.BadGzipFile)
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SIGNATURES = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"\x89HDF": "hdf5", b"\xd0\xcf\x11\xe0": "workbook"}
# These formats are refused by name, since some would otherwise be read as a table of text.
_UNSUPPORTED = {
    rb"\x80[\x02-\x05]": "Python's (pickles are never loaded)",
    rb"\x28\xb5\x2f\xfd": "Zstandard",
    rb"CDF[\x01\x02\x05]": "netCDF",
    rb"ARROW1|FEA1|\xff\xff\xff\xff": "Arrow or Feather",
    rb"%PDF": "PDF",
    rb"PK\x03\x04": "a zip inside a zip",
    rb"SQLite format": "SQLite",
    rb"MATLAB \d": "MATLAB",
    rb"(RD[XA]\d\n)?X\n\x00\x00\x00": "R's own",
    rb"\$FL[23]@": "SPSS",
    rb"<stata_dta>": "Stata",
    rb"%%MatrixMarket": "Matrix Market",
    rb"(?i)(?:[ \t\r]*+(?:%[^\n]*+)?\n)*+[ \t]*+@relation\s": "Weka's ARFF",
    rb"(?:#[^\n]*+\n)*+(?:[-+]?[\d.]++(?: qid:\d++)?(?: \d++:[-+\d.eE]++){3,}+[ \r]*+(?:\n|$)){2}": "LIBSVM",
}
_BINARY_SUFFIXES = {".npy", ".npz", ".h5ad", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".ods"}


@dataclass(frozen=True)
class LocalFile:
    path: Path
    format: str  # "npy", "npz", "parquet", "hdf5", "workbook", "json" or "delimited"
    scratch: Path  # a folder that lasts as long as the file

    @property
    def is_temporary(self) -> bool:
        return self.path.parent == self.scratch


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = tempfile.TemporaryDirectory(prefix="clustergauge-", ignore_cleanup_errors=True)
    with with_cleanup(folder.cleanup):
        yield Path(folder.name)


@contextmanager
def open_file(path: str) -> Iterator[LocalFile]:
    """Yield ``path`` as an unpacked local file. Any error in reading it inside the block names the path."""
    try:
        with scratch_folder() as scratch:
            with reading_bytes():
                local = _prepare(path, scratch)
            yield local
    except (InputError, OSError, MemoryError, *DAMAGE) as error:
        raise InputError(
            f"Cannot read {'standard input' if path == '-' else path}: {_explain(error)}"
        ) from error


@contextmanager
def reading_bytes() -> Iterator[None]:
    """Report the errors of a library that decodes the file as damage to the file, and not as bugs."""
    try:
        with as_input_error("it is damaged (", "). Save or download it again."):
            yield
    except NotImplementedError as error:
        raise InputError(f"it is packed in a way that cannot be read ({error}). Unpack it first.") from error


def _explain(error: Exception) -> str:
    if isinstance(error, DAMAGE):
        return f"it is cut short or damaged ({error}). Save or download it again."
    if isinstance(error, MemoryError):
        return "it does not fit in memory. Use a sample, or save it as .npy or Parquet."
    if isinstance(error, OSError):
        return f"{error.strerror or error}. Check the path and the file."
    return str(error)


def _prepare(path: str, scratch: Path) -> LocalFile:
    file = Path(path)
    if path == "-":
        with suppress(io.UnsupportedOperation):  # A notebook's standard input is not a file.
            guard.check_stream(sys.stdin.buffer.fileno())
        guard.check_piped(file := _spool(sys.stdin.buffer, scratch / "piped", limits.MAX_UNPACKED_BYTES))
    elif file.is_dir():
        return LocalFile(file, "parquet", scratch)
    elif file.is_file():
        guard.check_input(file)
    else:  # A named pipe can be read only once, so it is copied.
        with file.open("rb") as pipe:
            guard.check_piped(file := _spool(pipe, scratch / "piped", limits.MAX_UNPACKED_BYTES))
    start, size = read_start(file), file.stat().st_size
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, start):
            with unpack(file) as stream:
                file = _spool(stream, scratch / "unpacked", size)
    if read_start(file).startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise InputError("it has a password. Unpack it first.")
            if names and all(name.endswith(".npy") for name in names):
                return LocalFile(file, "npz", scratch)
            if "[Content_Types].xml" in names or "mimetype" in names:
                return LocalFile(file, "workbook", scratch)
            if len(names) != 1:
                raise InputError(f"the archive holds {len(names)} files. Unpack it and name one of them.")
            with archive.open(names[0]) as stream:
                file = _spool(stream, scratch / "member", size)
    return LocalFile(file, _format(read_start(file, 2**16), Path(path).suffix.lower()), scratch)


def _format(start: bytes, suffix: str) -> str:
    if not start:
        raise InputError("it is empty. Check that it was saved with its data.")
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    if suffix in _BINARY_SUFFIXES:
        raise InputError(f"it is damaged, or not really a {suffix} file. Save it again, or correct its name.")
    for signature, name in _UNSUPPORTED.items():
        if re.match(signature, start.removeprefix(codecs.BOM_UTF8)):
            raise InputError(f"its format, {name}, is not supported. Save it as CSV, Parquet or .npy.")
    letters = start[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # This suits UTF-16 too.
    looks_like_json = re.match(rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*("[^"]*"|[-\d.]+)\s*,)', letters)
    return "json" if looks_like_json or suffix in (".json", ".jsonl", ".ndjson") else "delimited"


def _spool(stream: Any, target: Path, packed_size: int) -> Path:
    with target.open("wb") as copy:
        while chunk := stream.read(2**20):
            limits.check_unpacked(copy.tell() + len(chunk), packed_size)
            copy.write(chunk)
    return target


def read_start(file: Path, n_bytes: int = 4096) -> bytes:
    with file.open("rb") as stream:
        return stream.read(n_bytes)
