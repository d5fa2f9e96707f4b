"""The tables of one clustering: its scores, clusters, misfiled rows, rules, profiles and true labels."""

import functools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.words import counted, listed, number, percent
from ...judge.explain.summary import MEAN
from ...judge.results import EvaluationRecord
from ...metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES
from ...metrics.score import Score
from ..blocks import Table
from ..selection import shown_clusters
from ..sentences.actions import are_segments
from ..sentences.descriptions import first_clauses
from ..tables import cell, cells_of, form_of, table_of
from ..text import clipped
from .marks import marks_of

LISTED, LISTED_IN_REPORT = 30, 1000  # the most clusters that are listed
HEADLINE = tuple(name for name in INTERNAL if SCORES[name].headline)
_JUDGING_NOISE = listed([info.title for info in SCORES.values() if info.judges_noise])
_NOISE = {
    "exclude": "The scores that judge fewer than 100% of the rows leave out the noise.",
    "cluster": f"Noise is scored as one more cluster, except by {_JUDGING_NOISE}.",
    "singletons": f"Each noise row is scored as a cluster of its own, except by {_JUDGING_NOISE}.",
}


def _described_by(result: EvaluationRecord) -> list[str] | None:
    """Return the columns that centres and traits are given in."""
    pipeline = result.space.get("pipeline")
    return pipeline["described_by"] if pipeline else result.space["columns"]


def main_scores(result: EvaluationRecord, full: bool) -> Table:
    """Return the internal scores. A summary adds the first five scores against the truth."""
    against_truth = [] if full else [name for name in AGAINST_TRUTH if name in result.scores][:5]
    return score_table(result, [*INTERNAL, *against_truth], full)


def score_table(result: EvaluationRecord, names: Iterable[str], explained: bool) -> Table:
    scores = {name: result.scores[name] for name in names if name in result.scores}
    remarks = [score.reason or SCORES[name].meaning * explained for name, score in scores.items()]
    columns = {
        "Score": [SCORES[name].title for name in scores],
        "Value": [_value(name, score) for name, score in scores.items()],
        "Better": [f"{score.direction}{_limit(name)}" for name, score in scores.items()],
        "Rows judged": [cell(score.coverage, percent) for score in scores.values()],
        "Meaning" if explained else "Why not": remarks,
    }
    has_values = any(score.value is not None and name in INTERNAL for name, score in scores.items())
    footnote = _NOISE[result.space["noise"]] if result.n_noise and has_values else ""
    footnote = f"{footnote} {skipped_footnote(result)}".strip() if scores else ""
    return table_of(columns, ("Score", "Better", "Meaning", "Why not"), footnote, {"Meaning": "long"})


def skipped_footnote(result: EvaluationRecord) -> str:
    count = result.n_skipped
    return f"These shares leave out the {counted(count, 'skipped row')}." * bool(count)


def _value(name: str, score: Score) -> str:
    if score.value is None:
        return "none"
    if score.interval is None:
        return form_of(name)(score.value)
    return f"{score.value:.4f} ±{(score.interval[1] - score.interval[0]) / 2:.4f}"


def _limit(name: str) -> str:
    low, high = SCORES[name].bounds
    return f", from {low:g} to {high:g}" if high - low < 3 else ""


def status_of(cluster: Any) -> str:
    status = cluster["status"]
    return f"merge with {clipped(cluster['merge_with'], 24)}" if status == "merge" else status


def cluster_table(result: EvaluationRecord, full: bool) -> Table:
    shown = shown_clusters(result, LISTED_IN_REPORT if full else LISTED)
    column, unit = functools.partial(cells_of, shown), result.space["unit"] or ""
    on_earth, describes = "span_km" in shown, full and has_words(result)
    has_misfiled = "n_misfiled" in shown and bool(shown["n_misfiled"].any())
    scores = HEADLINE[:1] if not full else HEADLINE if on_earth else INTERNAL
    columns = {
        "Cluster": column("label", lambda label: clipped(label, 40)),
        "Name": [
            clipped(each["title"], 40) * bool(each.get("named") and not full)
            for each in shown.to_dict("records")
        ],
        "Rows": column("size", "{:,}".format),
        "Share": column("share", percent),
        "Status": [status_of(each) * (not are_segments(result)) for each in shown.to_dict("records")],
        "What is in it": column("description", lambda text: first_clauses(text) * describes),
        "Misfiled": column("n_misfiled", lambda count: f"{count:,}" * has_misfiled),
        "Follows batch": column("follows_batch", lambda follows: "yes" * follows),
        "Centre": _centres(result, shown),
        "Span": column("span_km", lambda km: f"{number(km)} km"),
        **{SCORES[name].title: column(name, "{:.2f}".format) for name in scores},
        "Stability": column("stability", "{:.2f}".format),
        "Neighbours kept": column("neighbours_kept", lambda share: percent(share) * full),
        "Mean distance": column("mean_distance", lambda length: f"{number(length)} {unit}".strip()),
        "Nearest": column("nearest_cluster", lambda label: _label(label, 40)),
        "Typical row": column("examples", lambda names: clipped(names[0], 40) if names and on_earth else ""),
    }
    for heading in ["Share"] * on_earth if full else ("Mean distance", *["Share", "Nearest"] * on_earth):
        del columns[heading]
    more = result.n_clusters - len(shown)
    footnote = f"And {counted(more, 'more cluster')}; .clusters and --json list them all." if more else ""
    if "weight" in shown:
        footnote = f"Shares are weighted, but counts of rows are not. {footnote}".strip()
    if "pipeline" in result.space and any(columns["Centre"]):
        names = [f"column {name}" if name.isdigit() else name for name in _described_by(result) or ()]
        footnote = f"Centres are in {listed(names)}. {footnote}".strip()
    words = (
        "Cluster",
        "Name",
        "Status",
        "What is in it",
        "Follows batch",
        "Centre",
        "Nearest",
        "Typical row",
    )
    table = table_of(columns, words, footnote, {"Status": "status", "What is in it": "long"})
    if not full:
        return table
    marks = marks_of(result)
    return replace(table, marks=[marks[code] for code in shown.index], is_searched=True)


def has_words(result: EvaluationRecord) -> bool:
    """Return whether the descriptions say more than that some numbered column is high or low."""
    clusters = result.clusters
    if result._picture.has_named_profile and not all(map(str.isdigit, _described_by(result) or ())):
        return True
    names = (trait["column"] for traits in clusters["traits"] for trait in traits)
    has_lists = any(any(clusters[key]) for key in ("keywords", "markers", "common_values"))
    return has_lists or not all(name.startswith("column ") for name in names)


def _centres(result: EvaluationRecord, shown: pd.DataFrame) -> list[str]:
    centres = [centre for centre in shown["centre"] if centre is not None]
    is_readable = result._picture.has_named_profile or "span_km" in shown
    if not centres or len(centres[0]) > 3 or "kinds" in result.space or not is_readable:
        return [""] * len(shown)
    texts = iter(_centre_texts(result, centres))
    return ["–" if centre is None else next(texts) for centre in shown["centre"]]


def _centre_texts(result: EvaluationRecord, centres: list[list[float]]) -> list[str]:
    if "span_km" in result.clusters:
        turn = 1.0 if result.space["unit"] == "km" else math.degrees(1)
        return [
            f"{abs(lat) * turn:.2f}°{'NS'[lat < 0]} {abs(lon) * turn:.2f}°{'EW'[lon < 0]}"
            for lat, lon in centres
        ]
    ranges = [max(values) - min(values) for values in zip(*centres, strict=True)]
    return [
        "; ".join(
            number(value, resolution=span / 10) if abs(value) > span / 100 else f"{value:.2g}"
            for value, span in zip(centre, ranges, strict=True)
        )
        for centre in centres
    ]


def contingency_table(result: EvaluationRecord, full: bool) -> Table | None:
    table = result.contingency
    if table is None or table.empty:
        return None
    whole, most = table.shape, 20 if full else 8
    for axis in (0, 1):
        largest = table.sum(axis=1 - axis).to_numpy().argsort(kind="stable")[::-1][:most]
        table = table.take(sorted(largest), axis=axis)
    headings = ["Truth ↓ Cluster →", *map(_label, table.columns)]
    rows = [
        [_label(label), *(f"{n:,.0f}" if n else "·" for n in row)]
        for label, row in zip(table.index, table.to_numpy(), strict=True)
    ]
    footnote = "Only the largest are shown." if table.shape != whole else ""
    return Table(rows, headings, ["words"] + ["number"] * table.shape[1], footnote, is_matrix=True)


def _label(label: Any, most: int = 24) -> str:
    return "noise" if label in (-1, "-1") else clipped(label, most)


def has_segment_tables(result: EvaluationRecord) -> bool:
    """Return whether the summary shows titles, rules and profiles, as it does for segments of a table."""
    return ("kinds" in result.space or are_segments(result)) and result.profiles is not None


def rule_table(result: EvaluationRecord, full: bool) -> Table | None:
    shown = shown_clusters(result, 50 if full else 10)
    if not any(shown["rule"]) or not (full or has_segment_tables(result)):
        return None
    columns = {
        "Cluster": [clipped(label, 24) for label in shown["label"]],
        "Title": [clipped(title, 120) for title in shown["title"]],
        "Rule": [clipped(rule, 240) for rule in shown["rule"]],
        "Precision": cells_of(shown, "rule_precision", percent),
        "Recall": cells_of(shown, "rule_recall", percent),
    }
    table = table_of(columns, ("Cluster", "Title", "Rule"), styles={"Rule": "long"})
    return replace(table, is_searched=True)


def profile_table(result: EvaluationRecord, full: bool) -> Table | None:
    """Return the means and shares of the largest clusters, in the columns that differ most."""
    if (
        (table := result.profiles) is None
        or result.n_clusters < 2
        or not (full or has_segment_tables(result))
    ):
        return None
    most_clusters, most_lines = (12, 40) if full else (8, 14)
    share_of = dict(zip(result.clusters["label"].tolist(), result.clusters["share"], strict=True))
    shares = np.array([share_of[label] for label in table.columns[:-1]])
    places = np.sort(np.argsort(-shares, kind="stable")[:most_clusters])
    names = table.index.get_level_values("column")
    shown = table.iloc[np.flatnonzero(names.isin(names[:most_lines])), [*places, -1]]
    first = "Weighted share" if "weight" in result.clusters else "Share of rows"
    rows = [[first, *map(percent, shares[places]), "100%"]]
    for (column, value), values in zip(shown.index, shown.to_numpy(), strict=True):
        if value == MEAN:
            rows.append([clipped(column, 30), *_with_equal_decimals(values)])
        else:
            rows.append([f"{clipped(column, 30)}: {clipped(value, 24)}", *(cell(x, percent) for x in values)])
    hidden = {"more line": len(table) - len(shown), "more cluster": len(shares) - len(places)}
    more = [counted(count, noun) for noun, count in hidden.items() if count]
    headings = ["Profile", *(clipped(label, 16) for label in shown.columns[:-1]), "All"]
    footnote = f"And {' and '.join(more)}; .profiles and --json have them." if more else ""
    return Table(rows, headings, ["words"] + ["number"] * shown.shape[1], footnote, is_matrix=True)


def _with_equal_decimals(values: np.ndarray) -> list[str]:
    """Write one column's means with enough decimals to tell the least from the greatest."""
    longest = number(
        float(np.nanmax(np.abs(values))), resolution=float(np.nanmax(values) - np.nanmin(values))
    )
    if "e" in longest:
        return [cell(value, number) for value in values]
    return [cell(value, f"{{:z,.{len(longest.partition('.')[2])}f}}".format) for value in values]
