"""Split a text into the terms that can be its keywords, in any script."""

import functools
import itertools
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
_STOP_TEXT = """a about after again all also am an and any are aren't as at be because been before being but
by can can't could did didn't do does doesn't don't for from get got had has hasn't have haven't he her here
him his how i i'd i'm i've if in into is isn't it it's its just me mine my no not now of off on or our out
please she should so some than that that's the their them then there there's these they this those to too
up us very was wasn't we were what what's when where which while who why will with won't would you
your"""
STOP_WORDS = frozenset(_STOP_TEXT.split())
_STEM, _STEM_SHARE = 4, 0.75  # Forms of one word share this many letters, and this share of the shorter form.
_ENDINGS = ("s", "es", "ed", "ing", "'s")  # These show a form of a word that is shorter than that.


def lowered(text: str) -> str:
    """Return the text in lower case and NFKC form, without the marks that affect only typesetting."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).translate(_TIDIED).lower()


def folded(term: str) -> str:
    """Return one key for all the spellings of a lowered term."""
    return term if term.isascii() else term.casefold().translate(_FOLDED)


def are_alike(first: str, second: str) -> bool:
    """Return whether two words are forms of one, as "currency" and "currencies" are, by how they begin."""
    shorter, longer = sorted((first, second), key=len)
    stem = sum(itertools.takewhile(bool, map(str.__eq__, first, second)))
    if any(map(str.isdigit, longer[stem:])):  # Names such as "error404" and "error500" differ.
        return False
    ending = longer[stem:].removeprefix(shorter[-1])  # An ending can double the last letter.
    is_inflected = stem == len(shorter) and (
        longer[stem:] in ("", *_ENDINGS) or ending in _ENDINGS or ending[:1] == "-"
    )
    return is_inflected or stem >= max(_STEM, _STEM_SHARE * len(shorter))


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
