"""Telling ids, dates and labels from measurements, by a column's name and values."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..containers.arrays import has_fractions

# Each pattern is matched against a name's lower-case words, joined by spaces.
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|idx|zip|zipcode|postcode)( \d+)?|id .*|(zip|postal|post) code|unnamed( \d+)+"
    r"|index( \d+)?|index level \d+|level 0|key|no|nr|row|row ?(id|index|names?|num)"
    r"|(row|record|serial|sample|case|s|sl|sr) (no|nr|number)|(customer|user|patient|subject|item)id"
)
_LABEL_NAME = re.compile(
    r"(.* )?(clusters?|labels?|class|target|truth|k ?means|h?dbscan|y true|y pred)( id)?( k)?( \d+)?"
)
# The next two patterns apply only if the column's values also look like labels or keys.
_LABELING_NAME = re.compile(
    r"(?!.*\b(n|num|size|count|dist|distance|score|steps|iter)\b)("
    r"(.* )?(leiden|louvain|k ?means|k ?medoids|k ?modes|h?dbscan|gmm|hclust|agglomerative|mean ?shift"
    r"|phenograph|snn res|clustering|clust|cluster)( .*)?"
    r"|(.* )?(segment|topic|community|pred|preds|predicted|prediction|assignment|partition)( k \d+)?)"
)
_KEY_NAME = re.compile(
    r".* (key|pk|no|nr|number|num|ref|code)|(.* )?(sku|isbn|ean|upc|mrn|ssn|phone|barcode|hash)"
    r"|(customer|client|account|user|member|patient|order|invoice|ticket|policy|serial)"
    r" ?(key|no|nr|number|num)?"
)
_FEWEST_TO_TELL = 20  # With fewer rows, a measurement's values may have equal lengths by chance.
_MOST_SIBLINGS = 5
_YEAR_NAME = re.compile(r"\b(year|yr|jahr|année|annee|año|ano|anno|date)\b")
_TIME_NAME = re.compile(r"\b(date|datetime|time|timestamp|ts|epoch|created|updated)\b")
_ALWAYS_WRITTEN = (
    "cluster",
    "silhouette",
    "nearest_cluster",
    "silhouette_estimated",
    "cluster_title",
    "cluster_before",
)
# These are recognised only together and in order, since many tables have their own confidence column.
_BY_NEIGHBOURS = ("misfiled", "suggested_cluster", "confidence")
_BY_ASSIGN = ("confidence", "novel", "suggested_cluster", "new_group")
_BY_MATCH = ("cluster_before", "moved")
_DATE_TEXT = (
    r"(\d{4}[-/]\d\d?([-/]\d\d?)?|\d{4}\.\d\d?\.\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})([T ].*)?|\d\d?:\d\d(:[\d.]+)?"
)


def name_words(name: Any) -> list[str]:
    """Split a name in snake_case, camelCase or plain words. The list is never empty."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower()) or [""]


def is_label_name(name: Any) -> bool:
    return bool(_LABEL_NAME.fullmatch(" ".join(name_words(name))))


def is_id_name(name: Any) -> bool:
    return bool(_ID_NAME.fullmatch(" ".join(name_words(name)))) and not is_label_name(name)


def is_date_text(cells: pd.Series) -> bool:
    return len(cells) > 0 and bool(cells.str.fullmatch(_DATE_TEXT).mean() > 0.8)


def output_columns(names: Sequence[Any], scores: Sequence[str] = ()) -> dict[int, str]:
    """Find the columns that an earlier --out added. Map each position to its name, less any "_2" suffix."""
    stems = [re.sub(r"_\d+$", "", str(name)) for name in names]
    found = {at: stem for at, stem in enumerate(stems) if stem in (*_ALWAYS_WRITTEN, *scores)}
    for at in range(len(stems)):
        for run in (_BY_NEIGHBOURS, ("part", *_BY_NEIGHBOURS), _BY_ASSIGN, _BY_MATCH):
            found |= enumerate(run, at) if tuple(stems[at : at + len(run)]) == run else ()
    kinds = set(found.values())
    return found if "misfiled" in kinds or ("cluster" in kinds and len(kinds) > 1) else {}


def kind_of_numbers(name: Any, values: Array) -> str:
    """Return "number" for a measurement; otherwise "empty", "constant", "label", "id" or "date"."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isnan(low):
        return "empty"
    if np.isinf(low) or np.isinf(high):
        return "number"  # The infinity is refused later, by an error that names its row.
    if low == high and len(values) > 1:
        return "constant"
    words = " ".join(name_words(name))
    is_time = _TIME_NAME.search(words)
    if is_time and any(3e8 * unit < low and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return "date"  # time since 1970, in seconds to nanoseconds
    if not (low.is_integer() and high.is_integer()):
        return "number"
    present = values[~np.isnan(values)]
    if has_fractions(present):
        return "number"
    if is_label_name(name):
        return "label"
    if _YEAR_NAME.search(words) and "per year" not in words and low >= 1000 and high <= 2200:
        return "date"
    if words == "month" and low >= 1 and high <= 12:
        return "date"
    if is_time and low >= 1800_01_01 and high <= 2200_12_31:
        return "date"
    is_flag = (low, high) == (0, 1) and len(present) > 2  # such as zip_10115, from get_dummies
    if (is_id_name(name) and not is_flag) or _counts_rows(present, low, high):
        return "id"
    if _KEY_NAME.fullmatch(words) and len(present) >= _FEWEST_TO_TELL and _has_one_length(low, high):
        return "id"
    if _LABELING_NAME.fullmatch(words) and len(np.unique(present)) <= len(present) / 2:
        return "label"
    return "number"


def could_be_labels(values: Array) -> bool:
    """Return whether integers start as labels do, use most numbers up to their highest, and each recur."""
    known = values[~np.isnan(values)]
    if not len(known) or has_fractions(known) or known.min() not in (-1, 0, 1):
        return False
    distinct = np.unique(known)
    return bool(1 < len(distinct) <= len(known) / 2 and np.ptp(distinct) < 2 * len(distinct))


def sibling_labelings(
    labelings: Sequence[Any], numbers: Mapping[int, Array], keys: Sequence[Any]
) -> list[int]:
    """Return the places of columns that are named and filled like the given labels, as km8 is beside km3."""
    found = []
    for stem in {name_words(name)[0] for name in labelings}:
        alike = [at for at in numbers if name_words(keys[at])[0] == stem]
        # Many such columns, or ones with a single letter, are more likely questions or features.
        if (
            len(stem) > 1
            and len(alike) <= _MOST_SIBLINGS
            and all(numbers[at].ndim == 1 and could_be_labels(numbers[at]) for at in alike)
        ):
            found += [at for at in alike if np.nanmax(numbers[at]) > 1]
    return found if len(found) < len(numbers) else []


def is_key_name(name: Any) -> bool:
    return bool(_KEY_NAME.fullmatch(" ".join(name_words(name))))


def _has_one_length(low: float, high: float) -> bool:
    """Return whether all values have the same number of digits, four or more, as keys usually do."""
    return low >= 1000 and len(str(int(low))) == len(str(int(high)))


def _counts_rows(values: Array, low: float, high: float) -> bool:
    """Return whether the values are row numbers, which mostly rise by one. Being sorted is not enough."""
    n = len(values)
    if n < 5 or not n - 1 <= high - low <= 10 * n:
        return False
    steps = np.diff(values)
    if (steps == 1).all() and low in (0, 1):
        return True
    if n < 20:
        return False
    if (steps > 0).all():
        return bool((steps == 1).mean() >= 0.5)
    return high - low == n - 1 and len(np.unique(values)) == n
