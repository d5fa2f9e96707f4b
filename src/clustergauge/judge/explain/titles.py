"""Make a short title from a group's keywords, with the phrases of its texts, such as "exchange rate"."""

import re
from collections import Counter

from .keywords import FEWEST_USES
from .terms import STOP_WORDS, are_alike, is_unspaced

_USUAL_PARTS, _MOST_PARTS = 2, 4  # A title gets more than the usual parts if it would repeat another title.
_LONGEST = 3  # the words of a phrase
_USUALLY_WITH = 0.5  # A phrase takes the word that adjoins it in this share of its uses.
_PARTICLES = frozenset({"up", "off", "out", "in", "on"})  # These stop words can end a phrase, as in "top up".
# Python's class of letters lacks vowel signs and accents, so a word is what lies between spaces and stops.
_LETTER = r'[^\s.,;:!?…"“”«»()\[\]<>/—।،؟]'
_PARTICLE_WITH = 0.8  # A particle belongs to a word only if it nearly always follows.


def joined_titles(parts: list[list[str]]) -> list[str]:
    """Return a title from the first few of each list of parts."""
    titles = [", ".join(each[:_USUAL_PARTS]) for each in parts]
    for count in range(_USUAL_PARTS + 1, _MOST_PARTS + 1):
        uses = Counter(titles)
        titles = [
            ", ".join(each[:count]) if uses[old] > 1 else old for old, each in zip(titles, parts, strict=True)
        ]
    return titles


def phrases_of(keywords: list[str], texts: list[str]) -> list[str]:
    """Return the keywords grown into the phrases that ``texts`` use. No word comes twice, in any form."""
    phrases, taken = list[str](), list[str]()

    def is_new(word: str) -> bool:
        if is_unspaced(word):  # Such a word is a run of letters, which may overlap an earlier one.
            return not any(
                word[at : at + 2] in other for at in range(max(len(word) - 1, 1)) for other in taken
            )
        return word in STOP_WORDS or not any(are_alike(word, other) for other in taken)

    for keyword in keywords:
        if keyword not in STOP_WORDS and is_new(keyword) and len(phrases) < _MOST_PARTS:
            words = [keyword] if is_unspaced(keyword) else _grown(keyword, texts)
            taken += (words := words if all(map(is_new, words)) else [keyword])
            phrases.append(" ".join(words))
    return phrases


def _grown(keyword: str, texts: list[str]) -> list[str]:
    """Add words on either side while most texts agree on them, and drop stop words from the ends."""
    words, texts, shares = [keyword], [text for text in texts if keyword in text], dict[str, float]()
    for is_after in (True, False):
        while len(words) < _LONGEST:
            phrase = re.escape(" ".join(words))
            phrase = f"(?<!{_LETTER}){phrase}(?!{_LETTER})"
            pattern = (
                f"{phrase}(?: ({_LETTER}+))?" if is_after else f"(?:(?<!{_LETTER})({_LETTER}+) )?{phrase}"
            )
            found = [match[1] for match in map(re.compile(pattern).search, texts) if match]
            [(word, count)] = Counter(filter(None, found)).most_common(1) or [("", 0)]
            if count < max(_USUALLY_WITH * len(found), FEWEST_USES) or word.isdigit() or is_unspaced(word):
                break
            if any(are_alike(word, other) for other in words):
                break
            words, shares[word] = [*words, word] if is_after else [word, *words], count / len(found)
        # A stop word is only worth its place between two other words.
        end = -1 if is_after else 0
        while words[end] in STOP_WORDS:
            if is_after and words[end] in _PARTICLES and shares[words[end]] >= _PARTICLE_WITH:
                break
            del words[end]
    return words
