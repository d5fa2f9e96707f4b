"""The words that set each group of texts apart from the others, in any language."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..._base.types import Array
from ...data.beside import UNSPACED, Beside
from ...data.summaries import evenly_spaced

_KEYWORDS = 8
_TEXTS, _FEWEST_TEXTS = 20_000, 40  # read in all, and of each group; shares are then good to a few hundredths
_LETTERS = 2000  # of each text, which has named its subject by then
_FEWEST_USES = 3  # texts; a word in fewer is one writer's, and could name them
_LEAST_RATIO = 3  # its share inside over that outside; "my" and "the" vary less from topic to topic
_LEAST_SHARE = 0.05  # of the group's texts
# English fillers need more. They are not barred, as "bill", "fire" and "top" are on the usual list.
_FILLER_RATIO, _FILLER_SHARE, _FILLER_WEIGHT = 8, 0.3, 0.25
_SURE = 2.0  # log odds beyond those that the luckiest of a group's words reaches by chance
_ALWAYS_WITH, _LONGEST = 0.8, 8  # a pair of letters grows while so many of its texts go on alike
# Accents and vowel signs, which \w leaves out
_MARKS = "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = f"(?:[^\\W{UNSPACED}]|[{_MARKS}])"
_WORD = re.compile(f"{_LETTER}+(?:['’-]{_LETTER}+)*[+#]*")
_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")
_PLAIN_WORD = re.compile(r"\w+(?:['-]\w+)*[+#]*", re.ASCII)  # the same, several times faster


def keywords_of(beside: Beside, groups: Sequence[Array]) -> list[list[str]]:
    """Ranked by the share of a group's texts that use the word, times its log ratio to that outside."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    each = max(_FEWEST_TEXTS, _TEXTS // max(len(groups), 1))
    texts = [
        [_folded(text) for text in beside.texts(rows[evenly_spaced(len(rows), each)], _LETTERS)]
        for rows in groups
    ]
    everything = [text for own in texts for text in own]
    if len(groups) < 2 or not any(map(_terms, everything)):
        return [[] for _ in groups]
    counter = CountVectorizer(analyzer=_terms, binary=True, dtype=np.float32)
    uses, terms = counter.fit_transform(everything), counter.get_feature_names_out()
    read, sizes = np.array(list(map(len, texts))), np.array(list(map(len, groups)))
    stands_for, starts = sizes / np.maximum(read, 1), np.r_[0, np.cumsum(read)]
    is_filler = np.array([term in ENGLISH_STOP_WORDS for term in terms.tolist()])
    overall, found = uses.T @ np.repeat(stands_for, read), []
    for group, own in enumerate(texts):
        used, counts = np.unique(uses[starts[group] : starts[group + 1]].indices, return_counts=True)
        outside = (overall[used] - counts * stands_for[group]) / max(sizes.sum() - sizes[group], 1)
        order = _telling(counts, read[group], outside, read.sum() - read[group], is_filler[used])
        found.append(_distinct_words(terms[used[order]], own))
    return found


def _telling(counts: Array, n_inside: int, outside: Array, n_outside: int, is_filler: Array) -> Array:
    """The places of the telling words, best first."""
    from scipy.special import rel_entr

    if not n_inside or not n_outside:
        return np.empty(0, int)
    inside, outside = counts / n_inside, np.clip(outside, 0, 1)
    both = np.clip((counts + outside * n_outside) / (n_inside + n_outside), 1e-12, 1 - 1e-12)
    evidence = sum(
        count * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
        for share, count in ((inside, n_inside), (outside, n_outside))
    )
    ratio = inside / (outside + 0.5 / n_outside)
    common = counts >= max(_FEWEST_USES, _LEAST_SHARE * n_inside)
    is_high = np.where(is_filler, (ratio >= _FILLER_RATIO) & (inside >= _FILLER_SHARE), ratio >= _LEAST_RATIO)
    kept = np.flatnonzero(common & is_high & (evidence >= np.log1p(common.sum()) + _SURE))
    return kept[
        np.argsort(-(inside * np.log(ratio) * np.where(is_filler, _FILLER_WEIGHT, 1))[kept], kind="stable")
    ]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'")


def _terms(text: str) -> list[str]:
    """Words, and pairs of letters where a script has no spaces."""
    words = _PLAIN_WORD.findall(text) if text.isascii() else _WORD.findall(text) + _PAIR.findall(text)
    return [word for word in words if len(word) > 1 and not word.isdigit()]


def _distinct_words(terms: Array, texts: list[str]) -> list[str]:
    words: list[str] = []
    for term in terms[: _KEYWORDS * _LONGEST].tolist():
        if not _PAIR.match(term):
            words.append(term)
        elif not any(term in word for word in words):
            words.append(_grown(term, texts))
    return words[:_KEYWORDS]


def _grown(word: str, texts: list[str]) -> str:
    """The longest run of letters that nearly always holds this pair."""
    texts = [text for text in texts if word in text]
    for pattern in ("{}[{}]", "[{1}]{0}"):
        while len(word) < _LONGEST:
            longer = re.compile(pattern.format(re.escape(word), UNSPACED))
            counts = Counter(found[0] for text in texts if (found := longer.search(text)))
            if max(counts.values(), default=0) < _ALWAYS_WITH * len(texts):
                break
            word = counts.most_common(1)[0][0]
    return word
