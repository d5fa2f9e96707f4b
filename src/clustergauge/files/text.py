"""Decoding a text file, whole or in pieces."""

import codecs
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from .._base.errors import InputError
from .._base.notes import Note
from . import limits

_UNICODE = ["utf_8", "utf_16", "utf_32"]  # The last two are known by their byte order marks.
_GUESSED = ["utf_16_le", "utf_16_be", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
# The detector expects prose, and gives valid tables a "mess ratio" of up to 2. It gives UTF-16 that is read
# as single bytes a ratio of 4.
_MAX_MESS = 3
_PIECE_BYTES, _SAMPLED_PIECES = 2**19, 4


def encoding_of(file: Path, notes: list[Note]) -> str:
    """Return the name of the file's encoding, and add a note if it is only a guess."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        _sample(file),
        cp_isolation=_UNICODE + _GUESSED,
        threshold=_MAX_MESS,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    if not matches:
        raise InputError("it is not text in a known encoding. If it is text, name that with --encoding.")
    # For many tables in valid UTF-8, the detector's own first choice is an East Asian code page.
    encoding = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset).encoding
    if encoding in _GUESSED:
        notes.append(Note("encoding", f"Read the text as {encoding}. If letters look wrong, set --encoding."))
    return encoding


def _sample(file: Path) -> bytes:
    """Return the file's first piece and its next few that are not plain ASCII, since it may be huge."""
    sample, n_pieces = bytearray(), 0
    with file.open("rb") as stream:
        while n_pieces < _SAMPLED_PIECES and (piece := stream.read(_PIECE_BYTES)):
            if not sample or not piece.isascii():
                sample, n_pieces = sample + piece, n_pieces + 1
                # In each encoding, a character ends at any fourth byte whose value is below that of "0".
                while sample[-1] >= ord("0") and (more := stream.read(4)):
                    sample += more
    return bytes(sample)


def read_text(file: Path, encoding: str | None, notes: list[Note]) -> str:
    """Return the whole text of a file, as ``cleaned`` leaves it."""
    limits.check_fits(4 * file.stat().st_size)
    with decoding():
        text = file.read_bytes().decode(encoding or encoding_of(file, notes))
    return cleaned(text.lstrip("\ufeff").encode(errors="replace")).decode()


def as_utf8(file: Path, encoding: str | None, scratch: Path, notes: list[Note]) -> Path:
    """Return the file itself if it is in UTF-8, or else a UTF-8 copy in the folder ``scratch``."""
    encoding = encoding or encoding_of(file, notes)
    with decoding():
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            return file
        with file.open(encoding=encoding, newline="") as source, (scratch / "utf-8").open("wb") as copy:
            while text := source.read(_PIECE_BYTES):
                copy.write(text.encode(errors="replace"))
    return scratch / "utf-8"


def cleaned(utf8: bytes) -> bytes:
    """Return the text with "\\n" for every line end, and without NULs or the end-of-file mark of DOS."""
    utf8 = utf8.rstrip(b"\x1a")
    utf8 = utf8.replace(b"\0", b"") if b"\0" in utf8 else utf8
    if b"\r" not in utf8:
        return utf8
    from_windows = utf8.replace(b"\r\n", b"\n")  # This usual case is much faster than the regular expression.
    return re.sub(rb"\r+\n|\r", b"\n", utf8) if b"\r" in from_windows else from_windows


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    """Turn an unknown encoding, or bytes that do not fit the encoding, into an ``InputError``."""
    try:
        yield
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{error}. Give another --encoding, such as utf-8, cp1252 or utf-16.") from error
