"""What the report's script knows of the clusters and the rows."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ..._base.formulas import FORMULA, HARMLESS
from ..._base.types import Array
from ..._base.words import counted, percent
from ...data.columns.kinds import is_label_name
from ...data.containers.arrays import EXACT_FLOATS
from ...data.labels.codes import Partition
from ...data.labels.fresh import FreshLabels
from ...data.labels.titles import key_of
from ...judge.explain.held_rows import STAYS, HeldRows, targets_of
from ...judge.results import EvaluationRecord
from ..families import every_family, top_families
from ..plots.anchors import anchor_of
from ..plots.maps import caveat_of, true_aspect
from ..plots.style import ON_DARK, colours
from ..sentences.actions import are_segments, words_for
from ..tables import cell, row_heading
from ..text import clipped, inert
from .cluster_tables import has_words
from .mending import MOST_STEPS, moves_in, steps_of

_GRID = 99_999  # The script gets each point in this many steps along each side of the map.
_COARSE = 50  # Without rows, a point is rounded to this many steps, so that it gives no exact value.
_MOST_BYTES = 6_500_000  # the room for rows, which leaves the rest of 10 MB to pictures, cards and tables
_BYTES_OF_FIGURES = 16  # for each row's place and state
_LENGTHS = (280, 160, 100)  # Texts are cut to the first of these at which all rows fit, or else to the last.
_MOST_LABELLED = 1_000_000  # The labels of more rows would not fit.
_MOST_ANCHORED = 3000  # Only this many of the largest clusters can have a name on the map.
_SKIPPED = -2  # a row's code


def report_data(result: EvaluationRecord, has_rows: bool) -> dict[str, Any]:
    layout, rows = result._picture.whole_map, result._picture.rows
    low, extent = _bounds(layout.points)
    spots = ((layout.points - low) / extent * _GRID).round().astype(int)
    spots, start = spots if has_rows else spots // _COARSE * _COARSE, result._picture.map
    about_map = {
        "grid": _GRID,
        "low": low.tolist(),
        "extent": extent.tolist(),
        "aspect": true_aspect(start, layout.points),
        "kind": start.kind,
        "titles": [_text(title, 50) for title in start.titles],
        "caveat": caveat_of(start, layout.points, len(layout.rows), result.n_rows),
    }
    return {
        "map": about_map,
        **_clusters(result, spots, rows.codes[rows.on_map]),
        "steps": _steps(result),
        "rows": _rows(result, spots) if has_rows else _dots(rows.codes[rows.on_map], spots),
        "formula": [FORMULA, HARMLESS],
    }


def _bounds(points: Array) -> tuple[Array, Array]:
    """Return the map's corner and sides. They are rounded outward, or they would quote the outermost rows."""
    low, high = points.min(axis=0), points.max(axis=0)
    step = 10.0 ** np.floor(np.log10(np.where(high > low, high - low, 1))) / 100
    low, high = (np.ceil(low / step) - 1) * step, (np.floor(high / step) + 1) * step
    return low, np.where(high > low, high - low, 1)


def _text(value: object, most: int) -> str:
    return inert(clipped(value, most))


def _clusters(result: EvaluationRecord, spots: Array, codes: Array) -> dict[str, Any]:
    clusters, families = result.clusters, every_family(top_families(result))
    on_map = Partition.of_codes(codes.astype(np.int32), result.n_clusters)

    def anchor(own: Any) -> list[int] | None:
        places = np.concatenate([on_map.members(code) for code in own])
        return anchor_of(spots[places], np.full(2, _GRID)).tolist() if len(places) else None

    family_of, parents = np.full(result.n_clusters, -1), []
    for number, family in enumerate(families):
        parents.append(int(family_of[family.codes[0]]))
        family_of[family.codes] = number
    is_anchored = (-clusters["size"].to_numpy()).argsort(kind="stable").argsort() < _MOST_ANCHORED
    records, is_worded = clusters.to_dict("records"), has_words(result)
    inks = list(zip(colours(result), colours(result, ON_DARK), strict=True))
    places = {ink: place for place, ink in enumerate(dict.fromkeys(inks))}
    return {
        "inks": list(places),
        "clusters": {
            "labels": [key_of(label) for label in clusters["label"].tolist()],
            "shown": [_text(label, 40) for label in clusters["label"].tolist()],
            "names": [each["title"] if each.get("named") else "" for each in records],
            "words": ["" if each.get("named") else inert(words_for(each, 60, is_worded)) for each in records],
            "statuses": [] if are_segments(result) else clusters["status"].tolist(),
            "sizes": clusters["size"].tolist(),
            "inks": [places[ink] for ink in inks[:-1]],
            "families": family_of.tolist(),
            "anchors": [anchor([code]) if is_anchored[code] else None for code in range(len(records))],
        },
        "families": [
            {
                "title": _text(each.title, 60),
                "parent": parent,
                "size": each.size,
                "anchor": anchor(each.codes[:200]),
            }
            for each, parent in zip(families, parents, strict=True)
        ],
    }


def _steps(result: EvaluationRecord) -> list[dict[str, Any]]:
    """Return the steps, with the label that each side of a split would get. The largest keeps its own."""
    fresh, steps = FreshLabels(result.clusters["label"].to_numpy(), result._reserved_labels), []
    for step in steps_of(result)[:MOST_STEPS]:
        sides = result._side_sizes.get(step.code, [])[1:] if step.kind == "split" else []
        steps.append(step._asdict() | {"sides": [key_of(fresh.child_of(step.code)) for _ in sides]})
    return steps


def _dots(codes: Array, spots: Array) -> dict[str, Any]:
    """Return the map's points alone, sorted by place, since their order would tell which row each is."""
    order, none = np.lexsort(spots.T), np.full(len(codes), -1)
    states, found = _states(codes[order], none, np.full(len(codes), STAYS))
    x, y = spots[order].T.tolist()
    why_not = "This page was written without rows, so it can save names but not labels."
    return {"x": x, "y": y, "states": states, "state": found, "moves": [], "whyNoLabels": why_not}


def _states(codes: Array, parts: Array, targets: Array) -> tuple[list[list[int]], list[int]]:
    """Return the distinct triples of code, side and target, and which of them each row has."""
    shifted = np.array([codes, parts, targets], np.int64) + 2
    shape = tuple((shifted.max(axis=1) + 1).tolist())
    found, keys = pd.factorize(np.ravel_multi_index(tuple(shifted), shape))
    return (np.transpose(np.unravel_index(keys, shape)) - 2).tolist(), found.tolist()


def _rows(result: EvaluationRecord, spots: Array) -> dict[str, Any]:
    rows, n_input = result._picture.rows, result.n_rows + result.n_skipped
    # A script would round longer integers, so those go as text.
    are_numbers = rows.names.dtype == np.int64 and np.abs(rows.names).max() < EXACT_FLOATS
    ids = rows.names.tolist() if are_numbers else _spelt(rows.names)
    moves = moves_in(result)
    can_label = len(result.points) == n_input <= _MOST_LABELLED
    room = _MOST_BYTES - 3 * n_input * (can_label and len(ids) < n_input)
    kept, texts, length = _fitting(rows, ids, moves, room)
    places = np.full(len(ids), -1)
    places[kept] = np.arange(len(kept))
    x, y = np.full((2, len(ids)), -1)
    x[rows.on_map], y[rows.on_map] = spots.T
    moves = moves[places[moves] >= 0]
    states, state = _states(rows.codes[kept], rows.parts[kept], rows.targets[kept])
    found = {
        "x": x[kept].tolist(),
        "y": y[kept].tolist(),
        "ids": [ids[place] for place in kept.tolist()],
        "texts": texts if any(texts) else None,
        "heading": row_heading(rows.names),
        "states": states,
        "state": state,
        "moves": places[moves].tolist(),
        "confidence": [cell(share, percent) for share in rows.confidence[moves].tolist()],
        "lacks": _lack_sentence(result, len(kept), len(moves), length),
    }
    if not can_label:
        why = "are read in blocks" if len(result.points) < n_input else "are too many"
        return found | {
            "whyNoLabels": f"The rows {why} for this page to save their labels, but it saves names."
        }
    return found | _labelling(result, kept, len(kept) == result.n_rows)


def _spelt(names: pd.Index) -> list[str]:
    """Return the rows' names as a file of labels must spell them to match the data."""
    flat = names.to_flat_index()
    spelt = (flat.astype(str) if flat.dtype.kind == "M" else flat).tolist()
    return ["" if is_missing else str(name) for name, is_missing in zip(spelt, flat.isna(), strict=True)]


def _fitting(rows: HeldRows, ids: list[Any], moves: Array, room: int) -> tuple[Array, list[str], int | None]:
    """Return the places of the rows that fit, their texts, and the length of those if any were cut."""

    def bytes_of(values: list[Any]) -> Array:
        if not any(values) or isinstance(values[0], int):
            return np.full(len(values), len(str(max(values))) + 1)
        written = (json.dumps(value, ensure_ascii=False) for value in values)
        # Each of these signs takes six bytes in a script.
        return np.array([len(each.encode()) + 5 * sum(map(each.count, "<>&")) + 1 for each in written])

    fixed, texts = bytes_of(ids) + _BYTES_OF_FIGURES, rows.texts
    fixed[moves] += _BYTES_OF_FIGURES
    for length in _LENGTHS:
        texts = [text and _text(text, length) for text in rows.texts]
        if (sizes := fixed + bytes_of(texts)).sum() <= room:
            break
    # Rows to act on are kept first, then the map's, and of each kind an even share along the input.
    ranks = np.full(len(ids), 3)
    ranks[rows.on_map], ranks[rows.parts >= 0], ranks[moves] = 2, 1, 0
    order = np.lexsort((np.arange(len(ids)) * (5**0.5 - 1) / 2 % 1, ranks))
    kept = np.sort(order[np.cumsum(sizes[order]) <= room])
    is_cut = any(len(text) > length for text in rows.texts)
    return kept, [texts[place] for place in kept.tolist()], length if is_cut else None


def _lack_sentence(result: EvaluationRecord, n_held: int, n_moves: int, length: int | None) -> str:
    sentences, lacking = [], result._picture.rows.n_moves - n_moves
    if n_held < result.n_rows:
        of_those = f", {lacking:,} of them to move" * bool(lacking)
        sentences.append(
            f"This page lacks {counted(result.n_rows - n_held, 'row')} of {result.n_rows:,}{of_those}."
        )
        is_whole = len(result.points) >= result.n_rows
        sentences.append("They are all in .points and --out." if is_whole else "Their labels are in .labels.")
    if length is not None:
        sentences.append(f"The search reads the first {length} letters of each text.")
    return " ".join(sentences)


def _labelling(result: EvaluationRecord, kept: Array, has_ids: bool) -> dict[str, Any]:
    """Return what a file of labels needs. It has a line for every row of the input, used or skipped."""
    rows, points, codes = result._picture.rows, result.points, np.asarray(result._codes)
    found: dict[str, Any] = {}
    if has_ids:
        names = points.index if result._row_ids is None else result._row_ids
        # --key knows an AnnData's cells by this heading.
        unnamed = "obs_names" if "use_rep" in result.space else "row" if names.dtype.kind in "iu" else "id"
        name = str(names.name or unnamed)
        skipped = _spelt(names[codes == _SKIPPED])
        found = {"idColumn": "id" if is_label_name(name) else name, "skippedIds": skipped}
    if len(kept) < len(codes):
        suggested = np.full(len(codes), -1)
        if has_votes := "suggested_cluster" in points:
            suggested = pd.Index(result.clusters["label"]).get_indexer(pd.Index(points["suggested_cluster"]))
        is_scattered = (result.clusters["status"] == "scattered").to_numpy() & has_votes
        parts = points["part"].to_numpy(np.int64, na_value=-1)
        states, state = _states(codes, parts, targets_of(codes, suggested, is_scattered))
        found["input"] = {"states": states, "state": state, "positions": rows.positions[kept].tolist()}
    return found
