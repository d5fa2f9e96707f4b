"""Decoding a text file, whole or in pieces."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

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
    """Return bytes for detecting the encoding: the first piece, and the next few that are not ASCII."""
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
    limits.check_fits(4 * file.stat().st_size)
    return b"".join(utf8_pieces(file, encoding or encoding_of(file, notes), _PIECE_BYTES)).decode()


def utf8_pieces(file: Path, encoding: str, size: int) -> Iterator[bytes]:
    """Yield the text as UTF-8, in pieces of about ``size``. Only a very long line is cut between pieces.

    Every line ends in "\\n". Byte order marks, NULs and the end-of-file mark of DOS are removed.
    """
    with file.open("rb") as start:
        # --encoding serves all of a command's files, and a report's downloads are UTF-8 whatever the data is.
        is_marked = start.read(3) == codecs.BOM_UTF8
    try:
        # UTF-8 is only validated, which is faster than decoding it.
        is_utf8 = codecs.lookup(encoding).name == "utf-8" or is_marked
        validate = codecs.getincrementaldecoder("utf-8")().decode
        stream: IO[Any] = file.open("rb") if is_utf8 else file.open(encoding=encoding, newline="\n")
        with stream:
            while raw := stream.read(size) + stream.readline(limits.MAX_LINE_BYTES):
                piece = raw if is_utf8 else raw.encode(errors="replace")
                if not piece.isascii():
                    validate(piece, len(raw) < size)
                piece = piece.replace(b"\0", b"") if b"\0" in piece else piece
                if b"\r" in piece:  # The regular expression is slow, so it is kept for unusual line ends.
                    usual = piece.replace(b"\r\n", b"\n")
                    piece = re.sub(rb"\r+\n|\r", b"\n", piece) if b"\r" in usual else usual
                while piece.startswith(codecs.BOM_UTF8):
                    piece = piece.removeprefix(codecs.BOM_UTF8)
                yield piece.rstrip(b"\x1a")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{error}. Give another --encoding, such as utf-8, cp1252 or utf-16.") from error
