"""Doubtful columns: keys, coded categories, a few numbers beside an embedding, and numbers among text."""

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
from .cells import is_categorical
from .kinds import is_key_name, name_words

_NUMBERED = re.compile(r"(.*?)\d+", re.DOTALL)
_FEWEST_IN_A_VECTOR = 8  # a shorter one is a place, a colour or a box
_FEWEST_NUMBERED = 50  # fewer columns with one stem are questions or months as often as an embedding
_SURE_WIDTH = 32  # a vector this long is a whole description of its row
_FEW_BESIDE = 0.25  # of an embedding's width; more columns than that are a data set of their own
_CODED_NAME = re.compile("species|group|category|cat|(cell)?type|kind|code|genre|batch|cohort|region|variety")
_MOST_CODES = 100
_FEWEST_KEYS = 20
_LEAST_KEY = 10_000  # a key with no telling name has five digits or more
_EXPECTED_REPEATS = 10  # a measurement that chance would repeat so often, and never does, is a key
# Kolmogorov's bound at 5%, over the root of the rows: keys are spread evenly and amounts are not
_EVEN = 1.36
_MANY_FRACTIONS = 0.1  # of a column's cells; names and codes are hardly ever fractions


class Embeddings(NamedTuple):
    """The wide runs of columns in a table, and the other measurements, by their positions."""

    names: list[str]
    width: int
    others: list[int]
    are_sure: bool  # whether they are plainly embeddings, and the others few


def find_embeddings(keys: Sequence[Any], numbers: Mapping[int, Array]) -> Embeddings | None:
    """None unless a few other columns stand beside them. JSON's vectors come as emb.0, emb.1 and so on."""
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
        if width_of(positions) >= (_FEWEST_IN_A_VECTOR if stem.endswith(".") else _FEWEST_NUMBERED)
        and not all(_are_flags(numbers[position]) for position in positions)
    }
    inside = {position for positions in wide.values() for position in positions}
    others, width = [position for position in numbers if position not in inside], width_of(list(inside))
    if not others or width_of(others) > _FEW_BESIDE * width:
        return None
    names = [
        stem[:-1] if stem.endswith(".") else f"{keys[run[0]]} to {keys[run[-1]]}"
        for stem, run in wide.items()
    ]
    return Embeddings(names, width, others, width >= _SURE_WIDTH and all(stem.endswith(".") for stem in wide))


def _are_flags(values: Array) -> bool:
    return not ((values[:1000] != 0) & (values[:1000] != 1) & ~np.isnan(values[:1000])).any()


def beside_embedding(found: Embeddings, keys: Sequence[Any]) -> Note:
    """A decision if they are sure, and else a doubt."""
    others = [keys[position] for position in found.others]
    it, embedding = (
        "it" if len(others) == 1 else "them",
        f"{found.width:,} values of {list_names(found.names)}",
    )
    if found.are_sure:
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
    """About a column that was left out as text, though many of its cells are fractions."""
    if text.dtype.kind not in "OU" or is_categorical(text):
        return None
    cells = text.iloc[:: max(1, len(text) // 1000)].dropna().astype(str)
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
    """Of whole numbers, sorted, that never repeat."""
    count, low, high = len(distinct), distinct[0], distinct[-1]
    quartile_range = distinct[3 * count // 4] - distinct[count // 4]
    if is_key_name(name) or (count / 2) ** 2 / (2 * quartile_range) > _EXPECTED_REPEATS:
        return True
    unevenness = np.abs((distinct - low) / (high - low) - np.linspace(0, 1, count)).max()
    fills_its_digits = high - low > 0.8 * 10 ** len(str(int(high)))
    is_narrow = high - low < low / 10
    return high >= _LEAST_KEY and (fills_its_digits or is_narrow) and unevenness < _EVEN / count**0.5
