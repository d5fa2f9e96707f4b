"""Split a text into the terms that can be its keywords, in any script."""

import functools
import re
import unicodedata

from ...data.columns.categories import UNSPACED

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")
_ONE_HAN = re.compile(f"[{_HAN}]")
_ONE_HANGUL = re.compile("[\uac00-\ud7a3]")
_PLAIN_WORD = re.compile(r"\w+(?:['-]\w+)*[+#]*", re.ASCII)  # a faster _word_pattern for ASCII
_JOINERS = "\u200c\u200d"  # these marks shape the letters inside a Persian or Indian word
# A soft hyphen, a word joiner and Arabic's lengthening stroke affect only how a word is typeset.
_TIDIED = str.maketrans({"\u00ad": "", "\u2060": "", "\u0640": "", "’": "'", "İ": "i"})
# Turkish has a dotless i whose capital is I, and Persian is often typed with Arabic's y and k.
_FOLDED = str.maketrans({"ı": "i", "\u064a": "\u06cc", "\u0643": "\u06a9"} | dict.fromkeys(_JOINERS, ""))


def lowered(text: str) -> str:
    """Return the text in lower case and NFKC form, without the marks that affect only typesetting."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).translate(_TIDIED).lower()


def folded(term: str) -> str:
    """Return one key for all the spellings of a lowered term."""
    return term if term.isascii() else term.casefold().translate(_FOLDED)


def is_unspaced(term: str) -> bool:
    """Return whether the term comes from a script without spaces, and so may be only part of a word."""
    return bool(_PAIR.match(term) or _ONE_HAN.match(term))


def terms_of(text: str) -> list[str]:
    """Return the words. A script without spaces gives pairs of letters and single Chinese characters."""
    if text.isascii():
        return [word for word in _PLAIN_WORD.findall(text) if len(word) > 1 and not word.isdigit()]
    words = (word for word in _word_pattern().findall(text) if not word.isdigit())
    words = (word for word in words if len(word) > 1 or _ONE_HANGUL.match(word))
    return [*words, *_PAIR.findall(text), *_ONE_HAN.findall(text)]


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    """Return the pattern of a word. It adds accents and vowel signs, which Python's letters lack."""
    marks = "".join(each for each in map(chr, range(0xFE00)) if unicodedata.category(each)[0] == "M")
    marks = re.sub(f"[{UNSPACED}]", "", marks)
    letter = f"(?:[^\\W{UNSPACED}]|[{marks}])"
    return re.compile(f"{letter}+(?:['{_JOINERS}-]{letter}+)*[+#]*")
