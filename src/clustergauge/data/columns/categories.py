"""Telling categories from names and free text, and turning them into codes."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..containers.schema import Column
from .cells import is_categorical, kind_of_cells, thinned, to_values
from .kinds import is_date_text, is_id_name, is_label_name, name_words

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han are written without spaces between words.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_TRIED_CELLS, _TRIED_CHARACTERS = 500, 200
# These are mean words per cell. Names have fewer than the first, and categories fewer than the second.
WORDS_IN_PROSE, _WORDS_IN_A_SENTENCE = 3, 5
MOST_CATEGORIES = 0.05  # A column with a smaller share of distinct values is a category.
_MOST_ANSWERS = 12  # Up to this many distinct values are a survey's answers, however long their text.
_PROSE_NAME = re.compile("(comment|note|remark|review|description|message|text)s?|feedback")
_MOSTLY_DISTINCT = 0.5  # A column with a larger share of distinct values holds names.
_LONGEST_CODE = 2  # Case can matter in codes of up to this length, such as the genotypes Aa and AA.
MISSING_LEVELS = ("", "?", ".")  # SAS and Stata write a missing value as a full stop.
_AMOUNT = re.compile(r"[-+$€£¥₹ ]*\d[\d,. ]*[+%$€£¥₹]?")
_FULL_STOP = re.compile(r"(?<=[^\W\d])[.。]$")


def is_prose(column: pd.Series, fewest_words: float = WORDS_IN_PROSE) -> bool:
    cells = thinned(column, _TRIED_CELLS).dropna().astype(str)
    words = np.mean([len(_WORD.findall(cell[:_TRIED_CHARACTERS])) for cell in cells]) if len(cells) else 0
    is_varied = cells.nunique() > MOST_CATEGORIES * len(cells) and not is_categorical(column)
    return bool((is_varied and words >= fewest_words) or words >= _WORDS_IN_A_SENTENCE)


def kind_of_text(column: pd.Series) -> str:
    """Classify a text column as "category", "id", "label", "date", "constant" or "text" (names or prose)."""
    if is_id_name(column.name) or is_label_name(column.name):
        return "id" if is_id_name(column.name) else "label"
    count, known = column.nunique(), column.count()
    if count < 2:
        return "constant"
    if has_dated_levels(column):
        return "date"
    if count > max(_MOSTLY_DISTINCT * known, min(_MOST_ANSWERS, known - 1)):
        return "text"
    is_answer = count <= _MOST_ANSWERS and not _PROSE_NAME.fullmatch(name_words(column.name)[-1])
    return "category" if is_answer or not is_prose(column) else "text"


def has_dated_levels(column: pd.Series) -> bool:
    """Return whether a pandas categorical's levels are dates, which ``kind_of_cells`` reports as text."""
    if not is_categorical(column):
        return False
    return is_date_text(pd.Series(column.dropna().unique()[:_TRIED_CELLS]).astype(str))


def has_worded_levels(column: pd.Series) -> bool:
    """Return whether a mostly numeric column has few levels, some of them text, as in 0, 1, 2, 3+."""
    if column.dtype.kind not in "OU" or kind_of_cells(column) != "number":
        return False
    levels = pd.Series([normalised_level(value) for value in column.dropna().unique()[: _MOST_ANSWERS + 1]])
    words = levels[pd.to_numeric(levels, errors="coerce").isna() & ~levels.isin(("", "nan"))]
    return len(levels) <= _MOST_ANSWERS and len(words) > 0 and normalised_level(column.name) not in set(words)


def coded(series: pd.Series) -> tuple[Column, Array]:
    """Encode flags or text as level indices. Unordered levels are sorted, so row order has no effect."""
    name = str(series.name)
    if kind_of_cells(series) == "flags":
        return Column(name, "flag", (False, True)), to_values(series).astype(np.float64)
    if getattr(series.dtype, "ordered", False):
        categories = pd.Categorical(series)
        values = np.where(categories.codes < 0, np.nan, categories.codes)
        return Column(name, "ordered", tuple(categories.categories.tolist())), values
    codes, distinct = pd.factorize(series)
    spellings, counts = distinct.tolist(), np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    keys, alike = list(map(normalised_level, spellings)), dict[str, list[Any]]()
    for place in sorted(range(len(keys)), key=lambda place: (-counts[place], str(spellings[place]))):
        alike.setdefault(keys[place], []).append(spellings[place])
    places = {key: place for place, key in enumerate(sorted(set(keys) - set(MISSING_LEVELS)))}
    values = np.array([*(places.get(key, np.nan) for key in keys), np.nan])[codes]
    merged = tuple(tuple(alike[key]) for key in places)
    commonest = tuple(each[0] for each in merged)
    return Column(name, "category", commonest, merged if any(each[1:] for each in merged) else ()), values


def look_like_amounts(levels: tuple[Any, ...]) -> bool:
    """Return whether most levels are numbers, such as prices with a $, or 0 to 10 and "Don't know"."""
    tried = levels[:_TRIED_CELLS]
    return sum(bool(_AMOUNT.fullmatch(str(level).strip())) for level in tried) > len(tried) / 2


def normalised_level(value: Any) -> str:
    text = _FULL_STOP.sub("", " ".join(unicodedata.normalize("NFKC", str(value)).split()))
    return text.casefold() if len(text) > _LONGEST_CODE else text
