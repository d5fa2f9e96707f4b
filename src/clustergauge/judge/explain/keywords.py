"""The words that set each group of texts apart from the others, in any language."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..._base.types import Array
from ...data.columns.categories import UNSPACED
from ...data.metadata.record import Metadata
from ...sampling import evenly_spaced
from .terms import STOP_WORDS, are_alike, folded, is_unspaced, lowered, terms_of

_KEYWORDS = 8
_TEXTS, _FEWEST_TEXTS = 20_000, 40  # the texts that are read in all, and the fewest for each group
_LETTERS = 2000  # only this much of each text is read
FEWEST_USES = 5  # a word in fewer texts could be traced to its writer, even in a report without rows
_LEAST_RATIO = 3  # the share inside over the share outside; "my" and "the" vary less between topics
_LEAST_SHARE = 0.05  # the share of a group's texts that must use a keyword
# Stop words must pass a stricter test, and rank lower. They can matter, as "off" or "not" do.
_STOP_RATIO, _STOP_SHARE, _STOP_WEIGHT = 8, 0.3, 0.25
_SURE = 2.0  # the log-likelihood ratio that is required beyond the best that chance gives
_ALWAYS_WITH, _LONGEST = 0.8, 8  # the share of texts that must continue a word alike, and its greatest length
_GROWN_FROM = 300  # the texts that are read to extend a word


class WordCounts:
    """How many texts of each group of rows use each term. Any set of the groups can then get keywords."""

    def __init__(self, metadata: Metadata, groups: Sequence[Array]) -> None:
        from scipy import sparse

        each, spellings = max(_FEWEST_TEXTS, _TEXTS // max(len(groups), 1)), Counter[str]()
        self._texts = [_texts(metadata, rows[evenly_spaced(len(rows), each)]) for rows in groups]
        self._sizes, self._n_read = (np.array(list(map(len, part))) for part in (groups, self._texts))
        uses = [_uses(texts, spellings) for texts in self._texts]
        usual = {folded(term): term for term in sorted(spellings, key=lambda term: (spellings[term], term))}
        places = {term: place for place, term in enumerate(sorted(usual))}
        self._terms = [usual[term] for term in places]
        self._is_stop = np.array([term in STOP_WORDS for term in places], bool)
        counts = np.array([count for own in uses for count in own.values()], float)
        columns = np.array([places[term] for own in uses for term in own], int)
        starts = np.cumsum([0, *map(len, uses)])
        self._uses = sparse.csr_array((counts, columns, starts), (len(groups), len(places)))
        self._rows_a_text = self._sizes / self._n_read.clip(1)
        self._overall = self._rows_a_text @ self._uses  # the rows that use each term, read or not

    def keywords(self, groups: Sequence[int] | Array, against: int | None = None) -> list[str]:
        """Return the keywords of some groups together, ranked by p * log(p / q).

        Here p is the share of their texts that use the word, and q is the share of all other texts. With
        ``against``, q is the share in that group, unless the word is commoner still in the remaining groups.
        """
        uses, size, n_inside = self._uses[groups], self._sizes[groups].sum(), self._n_read[groups].sum()
        terms = np.flatnonzero(uses.sum(axis=0) >= FEWEST_USES)
        using = (self._rows_a_text[groups] @ uses)[terms]
        terms, using = (each[using >= _LEAST_SHARE * size] for each in (terms, using))
        n_outside, rest, n_rest = (
            self._n_read.sum() - n_inside,
            self._overall[terms] - using,
            self._sizes.sum() - size,
        )
        if not len(terms) or not n_outside:
            return []
        outside, is_stop = rest / n_rest, self._is_stop[terms]
        if against is not None:
            theirs, n_outside = self._uses[[against]].toarray()[0, terms], self._n_read[against]
            rest, n_rest = rest - theirs * self._rows_a_text[against], n_rest - self._sizes[against]
            # Two sides can differ in phrasing alone, which is no evidence that they differ in subject.
            outside = np.where(is_stop, 1, np.maximum(theirs / max(n_outside, 1), rest / max(n_rest, 1)))
        order = _distinctive(is_stop, using / size, n_inside, outside.clip(0, 1), max(n_outside, 1))
        return _distinct_words([self._terms[term] for term in terms[order].tolist()], self.texts(groups))

    def texts(self, groups: Sequence[int] | Array) -> list[str]:
        """Return some of these groups' texts in lower case, with each group in proportion to its size."""
        counts = np.ceil(_GROWN_FROM * self._sizes[groups] / max(self._sizes[groups].sum(), 1)).astype(int)
        pairs = ((self._texts[group], count) for group, count in zip(groups, counts, strict=True))
        return [texts[at] for texts, count in pairs for at in evenly_spaced(len(texts), count).tolist()]


def _distinctive(is_stop: Array, inside: Array, n_inside: int, outside: Array, n_outside: int) -> Array:
    """Return the positions of the words that pass a G-test and are far commoner inside, best first."""
    from scipy.special import rel_entr

    both = np.clip((inside * n_inside + outside * n_outside) / (n_inside + n_outside), 1e-12, 1 - 1e-12)
    evidence = sum(
        count * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
        for share, count in ((inside, n_inside), (outside, n_outside))
    )
    ratio = inside / (outside + 0.5 / n_outside)
    is_high = np.where(is_stop, (ratio >= _STOP_RATIO) & (inside >= _STOP_SHARE), ratio >= _LEAST_RATIO)
    kept = np.flatnonzero(is_high & (evidence >= np.log1p(len(inside)) + _SURE))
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


def _distinct_words(terms: list[str], texts: list[str]) -> list[str]:
    """Return the first few terms as whole words, without those that are part or a form of an earlier word."""
    words = list[str]()
    for term in terms[: _KEYWORDS * _LONGEST]:
        if len(words) == _KEYWORDS:
            break
        if not is_unspaced(term):
            words += [term] * (not any(are_alike(term, word) for word in words))
        elif not any(term in word for word in words):
            grown = _grown(term, texts)
            # A pair of characters adds nothing if one of the two is already a keyword.
            if not any(word in grown for word in words if len(word) == 1 == len(grown) - 1):
                words.append(grown)
    return words


def _grown(word: str, texts: list[str]) -> str:
    """In a script without spaces, add letters to a word while nearly all texts that use it agree on them."""
    texts = [text for text in texts if word in text]
    for pattern in ("{}[{}]", "[{1}]{0}"):
        while len(word) < _LONGEST:
            longer = re.compile(pattern.format(re.escape(word), UNSPACED))
            counts = Counter(found[0] for text in texts if (found := longer.search(text)))
            if not counts or max(counts.values()) < max(_ALWAYS_WITH * len(texts), FEWEST_USES):
                break
            word = counts.most_common(1)[0][0]
    return word
