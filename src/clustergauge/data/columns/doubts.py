"""Notes on columns that may not hold what they seem to: keys, codes, categories and numbers as text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..._base.types import Array
from ..._base.words import list_names
from ..containers.arrays import has_fractions
from ..containers.schema import Column
from .categories import look_like_amounts
from .cells import is_categorical, thinned
from .kinds import is_key_name, name_words
from .names import FEWEST_IN_A_VECTOR

_NUMBERED = re.compile(r"(.*?)\d+", re.DOTALL)
_FEWEST_NUMBERED = 50  # Fewer numbered columns with one stem could as well be questions or months.
_CERTAIN_WIDTH = 32  # A vector this long is certainly an embedding.
_FEW_OTHERS = 0.25  # Other columns are few if they number at most this share of the embedding's width.
_CODED_NAME = re.compile("species|group|category|cat|(cell)?type|kind|code|genre|batch|cohort|region|variety")
_MOST_CODES = 100
_FEWEST_KEYS = 20
_LEAST_KEY = 10_000  # A column whose name does not suggest a key needs five digits to count as one.
_EXPECTED_REPEATS = 10  # If chance would give this many repeated values and there are none, it is a key.
# Keys are uniform and amounts are not. The Kolmogorov-Smirnov bound at 5% is this over sqrt(n).
_KOLMOGOROV = 1.36
_MANY_FRACTIONS = 0.1  # Text with a larger share of fractional numbers is unlikely to be names or codes.


class Embeddings(NamedTuple):
    """The embeddings among a table's columns, and the positions of its other measurements."""

    names: list[str]
    width: int
    others: list[int]
    are_certain: bool  # whether they are certainly embeddings, so that the others can be left out


def find_embeddings(keys: Sequence[Any], numbers: Mapping[int, Array]) -> Embeddings | None:
    """Return the table's embeddings if it also has a few other numeric columns, and otherwise None."""
    runs: dict[str, list[int]] = defaultdict(list)
    for position, values in numbers.items():
        if values.ndim > 1:
            runs[f"{keys[position]}."].append(position)
        elif numbered := _NUMBERED.fullmatch(str(keys[position])):
            runs[numbered[1]].append(position)

    def width_of(positions: Sequence[int]) -> int:
        return sum(numbers[position][0].size for position in positions)

    wide = {
        stem: positions
        for stem, positions in runs.items()
        if width_of(positions) >= (FEWEST_IN_A_VECTOR if stem.endswith(".") else _FEWEST_NUMBERED)
        and not all(_are_flags(numbers[position]) for position in positions)
    }
    inside = {position for positions in wide.values() for position in positions}
    others, width = [position for position in numbers if position not in inside], width_of(list(inside))
    if not others or width_of(others) > _FEW_OTHERS * width:
        return None
    names = [
        stem[:-1] if stem.endswith(".") else f"{keys[run[0]]} to {keys[run[-1]]}"
        for stem, run in wide.items()
    ]
    return Embeddings(
        names, width, others, width >= _CERTAIN_WIDTH and all(stem.endswith(".") for stem in wide)
    )


def _are_flags(values: Array) -> bool:
    return not ((values[:1000] != 0) & (values[:1000] != 1) & ~np.isnan(values[:1000])).any()


def embedding_note(found: Embeddings, keys: Sequence[Any]) -> Note:
    """Return a note that the columns beside an embedding were left out, or a warning if they were kept."""
    others = [keys[position] for position in found.others]
    it, embedding = "them" if others[1:] else "it", f"{found.width:,} values of {list_names(found.names)}"
    if found.are_certain:
        return Note(
            "embedding_only",
            f"Measured the {embedding} alone, and left out {list_names(others)}, which could outweigh them. "
            f"To use {it} too, list all in columns= (--columns).",
        )
    return Note(
        "beside_embedding",
        f"{list_names(others)} {'is' if len(others) == 1 else 'are'} measured beside the {embedding}, and "
        f"can outweigh them. Unless that is meant, leave {it} out with ignore= (--ignore).",
    )


def partly_numbers(text: pd.Series) -> Note | None:
    """Return a warning if a column that was left out as text holds many fractional numbers."""
    if text.dtype.kind not in "OU" or is_categorical(text):
        return None
    cells = thinned(text).dropna().astype(str)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if np.sum(values > np.floor(values)) <= _MANY_FRACTIONS * len(cells) or not np.isnan(values).any():
        return None
    return Note(
        "partly_numbers",
        f"Column {str(text.name)!r} is left out, since it holds such text as "
        f"{RowValue(repr(cells.iloc[np.isnan(values).argmax()][:60]))} among its numbers. To measure it, "
        "correct those cells; if it is text, name it in ignore= (--ignore).",
    )


def doubts_about(columns: Mapping[Any, Array]) -> Iterator[Note]:
    """Yield warnings about measured columns of integers that look like keys or category codes."""
    keys, codes = [], []
    for name, values in columns.items():
        if values.ndim > 1 or has_fractions(values[:100]) or np.isinf(values).any():
            continue
        distinct = np.unique(present := values[~np.isnan(values)])
        if has_fractions(distinct):
            continue
        if (len(distinct) == len(present) >= _FEWEST_KEYS and _could_be_keys(name, distinct)) or (
            is_key_name(name) and len(distinct) and distinct[-1] >= _LEAST_KEY
        ):
            keys.append(name)
        elif _CODED_NAME.fullmatch(name_words(name)[-1]) and 2 < len(distinct) <= _MOST_CODES:
            codes.append(name)
    remedy = "leave {0} out with ignore= (--ignore); if not, list the columns to use in columns= (--columns)."
    for code, names, what, question in (
        ("looks_like_key", keys, "keys or serial numbers", "name rows"),
        ("looks_like_codes", codes, "codes for categories or classes", "are not amounts"),
    ):
        if names:
            yield Note(
                code,
                f"The whole numbers in {list_names(names)} are measured, but look like {what}. If they "
                f"{question}, {remedy.format('it' if len(names) == 1 else 'them')}",
            )


def _could_be_keys(name: Any, distinct: Array) -> bool:
    """Return whether sorted integers that never repeat look like keys rather than amounts."""
    count, low, high = len(distinct), distinct[0], distinct[-1]
    quartile_range = distinct[3 * count // 4] - distinct[count // 4]
    if is_key_name(name) or (count / 2) ** 2 / (2 * quartile_range) > _EXPECTED_REPEATS:
        return True
    unevenness = np.abs((distinct - low) / (high - low) - np.linspace(0, 1, count)).max()
    fills_its_digits = high - low > 0.8 * 10 ** len(str(int(high)))
    is_narrow = high - low < low / 10
    return high >= _LEAST_KEY and (fills_its_digits or is_narrow) and unevenness < _KOLMOGOROV / count**0.5


def category_notes(frame: pd.DataFrame, columns: dict[int, Column], stored: dict[Any, str]) -> Iterator[Note]:
    """Yield notes on the categorical ``columns``, keyed by position. ``stored`` has the file's kinds."""
    keys = frame.columns
    if respelt := [keys[at] for at, column in columns.items() if column.spellings]:
        yield Note(
            "category_spellings",
            f"Took values of {list_names(respelt)} that differ only in case, width, spacing or a full stop "
            "as one category. Rename any that are meant to differ.",
        )
    unordered = (at for at, column in columns.items() if column.kind != "ordered")
    if ordered := [keys[at] for at in unordered if stored.get(keys[at]) == "ordered"]:
        yield Note(
            "category_order",
            f"Took all levels of {list_names(ordered)} as equally far apart, since their order cannot be "
            "read from the file. To use the order, save the levels' ranks as plain numbers.",
        )
    undeclared = (at for at in columns if keys[at] not in stored and not is_categorical(frame.iloc[:, at]))
    if amounts := [keys[at] for at in undeclared if look_like_amounts(columns[at].levels)]:
        yield Note(
            "numbers_as_categories",
            f"Took {list_names(amounts)} as categories with no order, though most values look like numbers. "
            "To measure amounts, write plain numbers, and mark any word as missing (--missing WORD).",
        )
