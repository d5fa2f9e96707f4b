"""What the report's script knows of the rows on the map."""

import json
from typing import Any

import numpy as np

from .._base.types import Array
from ..judge.results import Assessment
from .grids import clipped
from .style import colours
from .text import harmless

_GRID = 2000  # places are whole parts of the picture's side
_MOST_BYTES = 900_000  # of ids and texts; pictures and cards need the rest of 3 MB
_LENGTHS = (160, 80, 40, 20, 10, 0)  # of a text, in letters: the first that fits
_ID_LETTERS = 40


def page_data(result: Assessment, places: Array, has_rows: bool) -> dict[str, Any]:
    """``places`` are in parts of the picture, from its lower left corner."""
    mapped = result._picture.mapped
    shown = np.unique(np.r_[mapped.codes, mapped.suggested, -1]).tolist()
    labels, tints = result.clusters["label"].tolist(), colours(result)
    data = {
        "grid": _GRID,
        "x": np.rint(places[:, 0] * _GRID).astype(int).tolist(),
        "y": np.rint((1 - places[:, 1]) * _GRID).astype(int).tolist(),
        "codes": mapped.codes.tolist(),
        "clusters": {code: [_text("noise" if code < 0 else labels[code], 40), tints[code]] for code in shown},
    }
    if not has_rows:
        return data
    for length in _LENGTHS:
        rows = {
            "ids": [_text(name, min(_ID_LETTERS, max(2 * length, 12))) for name in mapped.names.tolist()],
            "texts": [_text(text, length) if length else "" for text in mapped.texts],
        }
        written = json.dumps(rows, ensure_ascii=False)
        if len(written.encode()) + 5 * sum(map(written.count, "<>&'")) <= _MOST_BYTES:
            break
    return data | rows | {"suggested": mapped.suggested.tolist()}


def _text(value: object, most: int) -> str:
    return harmless(clipped(value, most))
