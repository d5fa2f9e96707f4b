"""The words that set each group of texts apart from the others, in any language."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ..._base.types import Array
from ...data.columns.categories import UNSPACED
from ...data.metadata.record import Beside
from ...data.summaries import evenly_spaced
from .terms import folded, is_unspaced, lowered, terms_of

_KEYWORDS = 8
_TEXTS, _FEWEST_TEXTS = 20_000, 40  # read in all, and of each group; shares are then good to a few hundredths
_LETTERS = 2000  # of each text, which has named its subject by then
_FEWEST_USES = 5  # texts; a word in fewer could be traced to its writer, even in a report without rows
_LEAST_RATIO = 3  # its share inside over that outside; "my" and "the" vary less from topic to topic
_LEAST_SHARE = 0.05  # of the group's texts
# English fillers need more, and rank lower. They are not barred, as "off" or "not" can be the point.
_FILLERS = frozenset(
    re.findall(
        r"\S+",
        """about all also am an and any are as at be been but by can could did do does for from get had has
        have he her his how if i'm in into is it it's its just me my no not of off on or our out please she
        should so some than that the their them there these they this to up us was we were what what's when
        where which who why will with would you your""",
    )
)
_FILLER_RATIO, _FILLER_SHARE, _FILLER_WEIGHT = 8, 0.3, 0.25
_SURE = 2.0  # log odds beyond those that the luckiest of a group's words reaches by chance
_ALWAYS_WITH, _LONGEST = 0.8, 8  # a pair of letters grows while so many of its texts go on alike
_GROWN_FROM = 500  # texts


def keywords_of(beside: Beside, groups: Sequence[Array]) -> list[list[str]]:
    """Ranked by the share of a group's texts that use the word, times its log ratio to that outside."""
    each, sizes = max(_FEWEST_TEXTS, _TEXTS // max(len(groups), 1)), np.array(list(map(len, groups)))
    read = [rows[evenly_spaced(len(rows), each)] for rows in groups]
    spellings = Counter[str]()
    uses = [_uses(_texts(beside, rows), spellings) for rows in read]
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
        order = _telling(terms, inside / len(rows), len(rows), outside, n_read - len(rows))
        found.append(_distinct_words([usual[terms[place]] for place in order.tolist()], beside, rows))
    return found


def _telling(terms: list[str], inside: Array, n_inside: int, outside: Array, n_outside: int) -> Array:
    """The places of the telling words, best first, from the shares of texts that use each."""
    from scipy.special import rel_entr

    both = np.clip((inside * n_inside + outside * n_outside) / (n_inside + n_outside), 1e-12, 1 - 1e-12)
    evidence = sum(
        count * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
        for share, count in ((inside, n_inside), (outside, n_outside))
    )
    ratio, is_filler = inside / (outside + 0.5 / n_outside), np.array([term in _FILLERS for term in terms])
    is_high = np.where(is_filler, (ratio >= _FILLER_RATIO) & (inside >= _FILLER_SHARE), ratio >= _LEAST_RATIO)
    kept = np.flatnonzero(is_high & (evidence >= np.log1p(len(terms)) + _SURE))
    weights = inside * np.log(ratio) * np.where(is_filler, _FILLER_WEIGHT, 1)
    return kept[np.argsort(-weights[kept], kind="stable")]


def _texts(beside: Beside, rows: Array) -> list[str]:
    return list(map(lowered, beside.texts(rows, _LETTERS)))


def _uses(texts: list[str], spellings: Counter[str]) -> Counter[str]:
    """How many of the texts use each folded term. Their spellings are added to ``spellings``."""
    uses = Counter[str]()
    for text in texts:
        spellings.update(terms := set(terms_of(text)))
        uses.update(terms if text.isascii() else set(map(folded, terms)))
    return uses


def _distinct_words(terms: list[str], beside: Beside, rows: Array) -> list[str]:
    words = list[str]()
    texts = (
        _texts(beside, rows[evenly_spaced(len(rows), _GROWN_FROM)]) if any(map(is_unspaced, terms)) else []
    )
    for term in terms[: _KEYWORDS * _LONGEST]:
        if not is_unspaced(term):
            words.append(term)
        elif not any(term in word for word in words):
            grown = _grown(term, texts)
            # A character that stands for a word has many neighbours, and no such pair says more than it does.
            if not any(word in grown for word in words if len(word) == 1 == len(grown) - 1):
                words.append(grown)
    return words[:_KEYWORDS]


def _grown(word: str, texts: list[str]) -> str:
    """The longest run of letters that nearly always holds these."""
    texts = [text for text in texts if word in text]
    for pattern in ("{}[{}]", "[{1}]{0}"):
        while len(word) < _LONGEST:
            longer = re.compile(pattern.format(re.escape(word), UNSPACED))
            counts = Counter(found[0] for text in texts if (found := longer.search(text)))
            if not counts or max(counts.values()) < max(_ALWAYS_WITH * len(texts), _FEWEST_USES):
                break
            word = counts.most_common(1)[0][0]
    return word
