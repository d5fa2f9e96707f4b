"""The words that set each group of texts apart from the others, in any language."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ..._base.types import Array
from ...data.columns.categories import UNSPACED
from ...data.metadata.record import Metadata
from ...sampling import evenly_spaced
from .terms import folded, is_unspaced, lowered, terms_of

_KEYWORDS = 8
_TEXTS, _FEWEST_TEXTS = 20_000, 40  # the texts that are read in all, and the fewest for each group
_LETTERS = 2000  # only this much of each text is read
_FEWEST_USES = 5  # a word in fewer texts could be traced to its writer, even in a report without rows
_LEAST_RATIO = 3  # the share inside over the share outside; "my" and "the" vary less between topics
_LEAST_SHARE = 0.05  # the share of a group's texts that must use a keyword
# English stop words must pass a stricter test, and rank lower. They can matter, as "off" or "not" do.
_STOP_TEXT = """about all also am an and any are as at be been but by can could did do does for from get had
has have he her his how if i'm in into is it it's its just me my no not of off on or our out please she should
so some than that the their them there these they this to up us was we were what what's when where which who
why will with would you your"""
_STOP_WORDS = frozenset(_STOP_TEXT.split())
_STOP_RATIO, _STOP_SHARE, _STOP_WEIGHT = 8, 0.3, 0.25
_SURE = 2.0  # the log-likelihood ratio that is required beyond the best that chance gives
_ALWAYS_WITH, _LONGEST = 0.8, 8  # the share of texts that must continue a word alike, and its greatest length
_GROWN_FROM = 500  # the texts that are read to extend a word


def keywords_of(metadata: Metadata, groups: Sequence[Array]) -> list[list[str]]:
    """Return each group's keywords, ranked by p * log(p / q).

    Here p is the share of the group's texts that use the word, and q is the share of the other texts.
    """
    each, sizes = max(_FEWEST_TEXTS, _TEXTS // max(len(groups), 1)), np.array(list(map(len, groups)))
    read = [rows[evenly_spaced(len(rows), each)] for rows in groups]
    spellings = Counter[str]()
    uses = [_uses(_texts(metadata, rows), spellings) for rows in read]
    usual = {folded(term): term for term in sorted(spellings, key=lambda term: (spellings[term], term))}
    overall: dict[str, float] = defaultdict(float)  # the rows that use each word, read or not
    for counts, rows, size in zip(uses, read, sizes.tolist(), strict=True):
        for term, count in counts.items():
            overall[term] += count * size / len(rows)
    n_read, found = sum(map(len, read)), []
    for counts, rows, size in zip(uses, read, sizes.tolist(), strict=True):
        fewest = max(_FEWEST_USES, _LEAST_SHARE * len(rows))
        terms = sorted(term for term, count in counts.items() if count >= fewest)
        if not terms or len(rows) == n_read:
            found.append(list[str]())
            continue
        inside, used = (np.array([table[term] for term in terms]) for table in (counts, overall))
        outside = np.clip((used - inside * size / len(rows)) / (sizes.sum() - size), 0, 1)
        order = _distinctive(terms, inside / len(rows), len(rows), outside, n_read - len(rows))
        found.append(_distinct_words([usual[terms[place]] for place in order.tolist()], metadata, rows))
    return found


def _distinctive(terms: list[str], inside: Array, n_inside: int, outside: Array, n_outside: int) -> Array:
    """Return the positions of the words that pass a G-test and are far commoner inside, best first."""
    from scipy.special import rel_entr

    both = np.clip((inside * n_inside + outside * n_outside) / (n_inside + n_outside), 1e-12, 1 - 1e-12)
    evidence = sum(
        count * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
        for share, count in ((inside, n_inside), (outside, n_outside))
    )
    ratio, is_stop = inside / (outside + 0.5 / n_outside), np.array([term in _STOP_WORDS for term in terms])
    is_high = np.where(is_stop, (ratio >= _STOP_RATIO) & (inside >= _STOP_SHARE), ratio >= _LEAST_RATIO)
    kept = np.flatnonzero(is_high & (evidence >= np.log1p(len(terms)) + _SURE))
    weights = inside * np.log(ratio) * np.where(is_stop, _STOP_WEIGHT, 1)
    return kept[np.argsort(-weights[kept], kind="stable")]


def _texts(metadata: Metadata, rows: Array) -> list[str]:
    return list(map(lowered, metadata.texts(rows, _LETTERS)))


def _uses(texts: list[str], spellings: Counter[str]) -> Counter[str]:
    """Count the texts that use each folded term, and add the terms' spellings to ``spellings``."""
    uses = Counter[str]()
    for text in texts:
        spellings.update(terms := set(terms_of(text)))
        uses.update(terms if text.isascii() else set(map(folded, terms)))
    return uses


def _distinct_words(terms: list[str], metadata: Metadata, rows: Array) -> list[str]:
    """Return the first few terms as whole words, without those that are part of an earlier word."""
    words, some = list[str](), rows[evenly_spaced(len(rows), _GROWN_FROM)]
    texts = _texts(metadata, some) if any(map(is_unspaced, terms)) else []
    for term in terms[: _KEYWORDS * _LONGEST]:
        if not is_unspaced(term):
            words.append(term)
        elif not any(term in word for word in words):
            grown = _grown(term, texts)
            # A pair of characters adds nothing if one of the two is already a keyword.
            if not any(word in grown for word in words if len(word) == 1 == len(grown) - 1):
                words.append(grown)
    return words[:_KEYWORDS]


def _grown(word: str, texts: list[str]) -> str:
    """In a script without spaces, add letters to a word while nearly all texts that use it agree on them."""
    texts = [text for text in texts if word in text]
    for pattern in ("{}[{}]", "[{1}]{0}"):
        while len(word) < _LONGEST:
            longer = re.compile(pattern.format(re.escape(word), UNSPACED))
            counts = Counter(found[0] for text in texts if (found := longer.search(text)))
            if not counts or max(counts.values()) < max(_ALWAYS_WITH * len(texts), _FEWEST_USES):
                break
            word = counts.most_common(1)[0][0]
    return word
