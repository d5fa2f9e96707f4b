"""A result as headings, sentences and tables of text, shared by the terminal and the report."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from .._base.notes import Note
from .._base.words import counted, listed, number, percent
from ..geometry.distances.table import EUCLIDEAN, KINDS
from ..judge.choose.comparing import CandidatesDiffer
from ..judge.results import Assessment, Listed, Recommendation
from ..metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES
from ..metrics.score import Score
from .sentences import notes

VERDICTS = {"clear": "Clear clusters", "weak": "Weak clusters", "none": "No real clusters"}
_SCALES = {"none": "as given", "standard": "standardised", "robust": "scaled by their quartiles"}
_HEADLINE = tuple(name for name in INTERNAL if SCORES[name].headline)
_HEADLINE_AGAINST_TRUTH = tuple(name for name in AGAINST_TRUTH if SCORES[name].headline)
_JUDGING_NOISE = listed([info.title for info in SCORES.values() if info.judges_noise])
_NOISE = {
    "exclude": "Noise is left out of the scores that judge under 100% of the rows.",
    "cluster": f"Noise is scored as one more cluster, except by {_JUDGING_NOISE}.",
    "singletons": f"Each noise row is scored as a cluster of its own, except by {_JUDGING_NOISE}.",
}


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    footnote: str = ""
    keys: tuple[int, ...] = ()  # for a table of clusters, each row's code


def _grid(
    columns: dict[str, list[str]], words: Iterable[str], footnote: str = "", keys: Iterable[int] = ()
) -> Grid:
    """Columns that are empty throughout are dropped; those named in ``words`` align left."""
    kept = {
        heading: cells for heading, cells in columns.items() if any(cell not in ("", "–") for cell in cells)
    }
    rows = [list(row) for row in zip(*kept.values(), strict=True)]
    return Grid(list(kept), rows, [heading not in words for heading in kept], footnote, tuple(keys))


def cell(value: Any, form: Callable[[Any], str] = str) -> str:
    return "–" if value is None or (not isinstance(value, list | dict) and pd.isna(value)) else form(value)


def _column(table: pd.DataFrame, name: str, form: Callable[[Any], str]) -> list[str]:
    return [cell(value, form) for value in table[name]] if name in table else [""] * len(table)


def score_text(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else number(value)


def clipped(text: object, most: int) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def headline(result: Assessment) -> str:
    noise = (
        f"{result.n_noise:,} ({percent(result.n_noise / result.n_rows)}) are noise"
        if result.n_noise
        else "no noise"
    )
    return f"{counted(result.n_clusters, 'cluster')} in {counted(result.n_rows, 'row')}; {noise}"


def space_sentence(result: Assessment) -> str:
    metric, columns, pipeline = result.space["metric"], result.space["columns"], result.space.get("pipeline")
    kind, scaling = KINDS.get(metric, EUCLIDEAN), _SCALES[result.space["scale"]]
    distance = "Great-circle" if kind.on_earth else metric.capitalize()
    if pipeline:
        width = "" if columns is None else f" ({counted(len(columns), 'column')})"
        first = "" if result.space["scale"] == "none" else f" The data was first {scaling}."
        return (
            f"{distance} distance on the output of the pipeline's {listed(pipeline['steps'])}{width}.{first}"
        )
    if kind.is_precomputed:
        return "Precomputed distances."
    if columns is None:
        what = "all columns"
    elif all(name.isdigit() for name in columns):
        what = (
            counted(len(columns), "column")
            if len(columns) > 6
            else f"column{'s' * (len(columns) > 1)} {listed(columns)}"
        )
    else:
        what = listed(columns, 8)
    return (
        f"{distance} distance from {what}." if kind.on_earth else f"{distance} distance on {what}, {scaling}."
    )


def described_by(result: Assessment) -> list[str] | None:
    """The columns that centres and traits are in."""
    pipeline = result.space.get("pipeline")
    return pipeline["described_by"] if pipeline else result.space["columns"]


def score_grid(result: Assessment, names: Iterable[str], explained: bool) -> Grid:
    scores = {name: result.scores[name] for name in names if name in result.scores}
    columns = {
        "Score": [SCORES[name].title for name in scores],
        "Value": [_value(score) for score in scores.values()],
        "Better": [f"{score.direction}{_limit(name)}" for name, score in scores.items()],
        "Rows judged": [cell(score.coverage, percent) for score in scores.values()],
        "Meaning": [
            score.reason or (SCORES[name].meaning if explained else "") for name, score in scores.items()
        ],
    }
    if not explained:
        columns["Why not"] = columns.pop("Meaning")
    noted = result.n_noise and any(
        score.value is not None and name in INTERNAL for name, score in scores.items()
    )
    return _grid(
        columns, ("Score", "Better", "Meaning", "Why not"), _NOISE[result.space["noise"]] if noted else ""
    )


def _value(score: Score) -> str:
    if score.value is None:
        return "none"
    if score.interval is None:
        return score_text(score.value)
    return f"{score.value:.4f} ±{(score.interval[1] - score.interval[0]) / 2:.4f}"


def _limit(name: str) -> str:
    low, high = SCORES[name].bounds
    return f", from {low:g} to {high:g}" if high - low < 3 else ""


def largest_clusters(result: Assessment, most: int) -> pd.DataFrame:
    clusters = result.clusters
    return (
        clusters
        if len(clusters) <= 10
        else clusters.sort_values("size", ascending=False, kind="stable").head(most)
    )


def cluster_grid(result: Assessment, most: int, wide: bool) -> Grid:
    shown = largest_clusters(result, most)
    column = functools.partial(_column, shown)
    on_earth = "span_km" in shown
    scores = _HEADLINE[:1] if not wide else _HEADLINE if on_earth else INTERNAL
    columns = {
        "Cluster": column("label", lambda label: clipped(label, 40)),
        "Rows": column("size", "{:,}".format),
        "Share": column("share", percent),
        "Centre": _centres(result, shown),
        "Span": column("span_km", lambda km: f"{number(km)} km"),
        **{SCORES[name].title: column(name, "{:.2f}".format) for name in scores},
        "Stability": column("stability", "{:.2f}".format),
        "Mean distance": column(
            "mean_distance", lambda length: f"{number(length)} {result.space['unit'] or ''}".strip()
        ),
        "Nearest": column("nearest_cluster", lambda label: _label(label, 40)),
        "Typical row": column("examples", lambda names: clipped(names[0], 40) if names and on_earth else ""),
    }
    for heading in ["Share"] * on_earth if wide else ("Mean distance", *["Share", "Nearest"] * on_earth):
        del columns[heading]
    more = result.n_clusters - len(shown)
    footnote = f"And {counted(more, 'smaller cluster')}; .clusters and --json list them all." if more else ""
    if "pipeline" in result.space and any(columns["Centre"]):
        names = [f"column {name}" if name.isdigit() else name for name in described_by(result) or ()]
        footnote = f"Centres are in {listed(names)}. {footnote}".strip()
    return _grid(columns, ("Cluster", "Centre", "Nearest", "Typical row"), footnote, shown.index)


def _centres(result: Assessment, shown: pd.DataFrame) -> list[str]:
    centres = [centre for centre in shown["centre"] if centre is not None]
    if not centres or len(centres[0]) > 3:
        return [""] * len(shown)
    if "span_km" in shown:
        turn = 1.0 if result.space["unit"] == "km" else math.degrees(1)
        return [
            f"{abs(lat) * turn:.2f}°{'NS'[lat < 0]} {abs(lon) * turn:.2f}°{'EW'[lon < 0]}"
            for lat, lon in centres
        ]
    ranges = [max(values) - min(values) for values in zip(*centres, strict=True)]
    return [
        "; ".join(
            number(value, beside=gap / 10) if abs(value) > gap / 100 else f"{value:.2g}"
            for value, gap in zip(centre, ranges, strict=True)
        )
        for centre in centres
    ]


def portraits(result: Assessment, most: int) -> list[tuple[str, str]]:
    """What sets each cluster, and the noise, apart."""
    found = []
    for cluster in largest_clusters(result, most).to_dict("records"):
        like = [
            f"such as {clipped(name, 50)}" for name in cluster["examples"][:1] if "span_km" not in cluster
        ]
        found.append(
            (clipped(cluster["label"], 40), "; ".join(filter(None, [cluster["description"], *like])))
        )
    found += [("noise", result.noise["description"])] if result.noise else []
    return [(label, words) for label, words in found if words]


def contingency_grid(result: Assessment, most: int) -> Grid | None:
    table = result.contingency
    if table is None:
        return None
    whole = table.shape
    for axis in (0, 1):
        largest = table.sum(axis=1 - axis).to_numpy().argsort(kind="stable")[::-1][:most]
        table = table.take(sorted(largest), axis=axis)
    headings = ["Truth ↓ Cluster →", *map(_label, table.columns)]
    rows = [
        [_label(label), *(f"{n:,}" if n else "·" for n in row)]
        for label, row in zip(table.index, table.to_numpy(), strict=True)
    ]
    return Grid(
        headings,
        rows,
        [False] + [True] * table.shape[1],
        "Only the largest are shown." if table.shape != whole else "",
    )


def _label(label: Any, most: int = 24) -> str:
    return "noise" if label in (-1, "-1") else clipped(label, most)


def candidate_grid(ranking: Recommendation, most: int, wide: bool, prefix: str = "") -> Grid:
    """The leading candidates; with the prefix "shared_", their scores on the rows that all of them cover."""
    table = listing(ranking)
    table = table[table["same_as"].isna() & table["reason"].isna()] if ranking._searched else table
    shown = table.head(most)
    column = functools.partial(_column, shown)
    columns = {"Candidate": list(shown["short_name"])}
    if not prefix:
        columns |= {"Clusters": column("n_clusters", "{:,.0f}".format), "Covers": column("coverage", percent)}
        columns["Agreement"] = column("agreement", "{:.2f}".format)
        columns["Rating"] = column("rating", "{:.3f}".format)
    for name in (*(INTERNAL if wide or prefix else _HEADLINE), *_HEADLINE_AGAINST_TRUTH * wide):
        cells = column(prefix + name, score_text)
        if f"{prefix}{name}_low" in shown:
            margins = (shown[f"{prefix}{name}_high"] - shown[f"{prefix}{name}_low"]) / 2
            cells = [
                text + cell(margin, " ±{:.3f}".format).strip("–")
                for text, margin in zip(cells, margins, strict=True)
            ]
        columns[SCORES[name].title] = cells
    footnote = f"The best {len(shown)} of {len(ranking.table):,} tried; .table and --json list them all."
    return _grid(columns, ("Candidate",), footnote if len(shown) < len(ranking.table) else "")


def listing(ranking: Recommendation) -> pd.DataFrame:
    """The table, with what else is known of each row."""
    known = pd.DataFrame(map(vars, ranking._listed), columns=[field.name for field in fields(Listed)])
    return ranking.table.join(known.assign(short_name=[short(name) for name in known["short_name"]]))


def short(name: str) -> str:
    return clipped(name, 48)


def worth_knowing(result: Assessment | Recommendation) -> list[Note]:
    if isinstance(result, Assessment):
        return notes(result._findings)
    others = (finding for finding in result._findings if not isinstance(finding, CandidatesDiffer))
    return notes([*result.best._findings, *others])


def differences(ranking: Recommendation) -> list[Note]:
    return notes(finding for finding in ranking._findings if isinstance(finding, CandidatesDiffer))


def has_shared_scores(ranking: Recommendation) -> bool:
    return any(note.code == "shared_rows" for note in ranking.decisions)


def unranked(ranking: Recommendation, failed_only: bool = False) -> list[tuple[str, str]]:
    table = listing(ranking)
    table = table.loc[table["failed"] if failed_only else table["reason"].notna()]
    return list(zip(table["short_name" if failed_only else "name"], table["reason"], strict=True))


def range_sentence(ranking: Recommendation) -> str:
    held = ranking.holds_over
    if held is None or ranking.verdict == "none":
        return ""
    if held["low"] == held["high"]:
        return f"Of the values tried, only {held['parameter']}={held['low']} gives this clustering."
    return (
        f"Nearly the same clustering comes from any {held['parameter']} between {held['low']} and "
        f"{held['high']}."
    )
