"""The data about the map's rows that the report's script needs."""

import json
from typing import Any

import numpy as np

from ...judge.results import EvaluationRecord
from ..plots.style import colours
from ..sentences.actions import title_of
from ..text import clipped, harmless

_MOST_BYTES = 900_000  # the room for ids and texts; pictures and cards need the rest of 3 MB
_LENGTHS = (160, 80, 40, 20, 10, 0)  # texts are cut to the first of these lengths at which they fit
_ID_LETTERS = 40


def map_data(result: EvaluationRecord, has_rows: bool) -> dict[str, Any]:
    mapped = result._picture.mapped
    shown = np.unique(np.r_[mapped.codes, mapped.suggested, -1]).tolist()
    records, tints = result.clusters.to_dict("records"), colours(result)
    labels = [title_of(each, 40) if each.get("named") else each["label"] for each in records]
    data = {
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
