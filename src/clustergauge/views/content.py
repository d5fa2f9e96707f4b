"""One clustering as headings, sentences and tables of text, shared by the terminal and the report."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._base.words import counted, listed, number, percent
from ..geometry.distances.table import EUCLIDEAN, KINDS
from ..judge.results import Assessment
from ..metrics.registry import INTERNAL, SCORES
from ..metrics.score import Score
from .actions import are_segments, title_of
from .grids import Grid, cell, cells_of, clipped, grid_of, score_text

_VERDICTS = {"clear": "Clear clusters", "weak": "Weak clusters", "none": "No real clusters"}
_SCALES = {"none": "as given", "standard": "standardised", "robust": "scaled by their quartiles"}
HEADLINE = tuple(name for name in INTERNAL if SCORES[name].headline)
_MARKERS, _COMMON = 6, 0.1  # markers on a card, and the share of a cluster that makes a value worth a line
_JUDGING_NOISE = listed([info.title for info in SCORES.values() if info.judges_noise])
_NOISE = {
    "exclude": "Noise is left out of the scores that judge under 100% of the rows.",
    "cluster": f"Noise is scored as one more cluster, except by {_JUDGING_NOISE}.",
    "singletons": f"Each noise row is scored as a cluster of its own, except by {_JUDGING_NOISE}.",
}


def verdict_title(verdict: str, result: Assessment) -> str:
    return (
        "Segments, not natural clusters" if verdict == "none" and are_segments(result) else _VERDICTS[verdict]
    )


def headline(result: Assessment) -> str:
    noise = (
        f"{result.n_noise:,} ({percent(result.n_noise / result.n_rows)}) are noise"
        if result.n_noise
        else "no noise"
    )
    return f"{counted(result.n_clusters, 'cluster')} in {counted(result.n_rows, 'row')}; {noise}"


def space_sentence(space: dict[str, Any]) -> str:
    weight = space.get("sample_weight")
    return _distance_sentence(space) + (f" Rows are weighted by {weight}." if weight else "")


def _distance_sentence(space: dict[str, Any]) -> str:
    metric, columns, pipeline = space["metric"], space["columns"], space.get("pipeline")
    kind, scaling = KINDS.get(metric, EUCLIDEAN), _SCALES[space["scale"]]
    distance = "Great-circle" if kind.on_earth else metric.capitalize()
    if pipeline:
        width = "" if columns is None else f" ({counted(len(columns), 'column')})"
        first = "" if space["scale"] == "none" else f" The data was first {scaling}."
        return (
            f"{distance} distance on the output of the pipeline's {listed(pipeline['steps'])}{width}.{first}"
        )
    if kind.is_precomputed:
        return "Precomputed distances."
    logs = [f"column {name}" if name.isdigit() else name for name in space.get("log", ())]
    logged = f", with log(1 + x) of {listed(logs)}" * bool(logs)
    if "use_rep" in space:
        what = space["use_rep"] + ("" if columns is None else f" ({counted(len(columns), 'column')})")
    elif columns is None:
        what = "all columns"
    elif all(name.isdigit() for name in columns):
        what = (
            counted(len(columns), "column")
            if len(columns) > 6
            else f"column{'s' * (len(columns) > 1)} {listed(columns)}"
        )
    else:
        what = listed(columns, 8)
    if kind.is_mixed:
        weights = zip(columns or (), space["column_weights"], strict=False)
        unequal = [f"{name} {weight:g}" for name, weight in weights if weight != 1]
        return f"Gower's distance on {what}{logged}." + f" Weights: {listed(unequal)}." * bool(unequal)
    return f"{distance} distance " + (f"from {what}." if kind.on_earth else f"on {what}, {scaling}{logged}.")


def batch_sentence(result: Assessment) -> str:
    """If there was a batch and nothing follows it. Otherwise a finding speaks."""
    batch = result.batch
    if batch is None or batch["follows"] or result.clusters["follows_batch"].any():
        return ""
    if batch["strength"] is None:
        return (
            f"{batch['name']!r} cannot be checked: that takes two clusters, and two batches of several rows."
        )
    return (
        f"The clusters do not follow {batch['name']!r}: the strength is {batch['strength']:.2f}, from 0 to 1."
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
    return grid_of(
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


def shown_clusters(result: Assessment, most: int) -> pd.DataFrame:
    """A few keep their order. Of many, those to act on come first, and then the largest."""
    clusters = result.clusters
    if len(clusters) <= 10:
        return clusters
    is_settled = clusters["status"].isin(("sound", "unsure"))
    return clusters.iloc[np.lexsort((-clusters["size"], is_settled))[:most]]


def status_of(cluster: Any) -> str:
    status = cluster["status"]
    return f"merge with {clipped(cluster['merge_with'], 24)}" if status == "merge" else status


def cluster_grid(result: Assessment, most: int, wide: bool) -> Grid:
    shown = shown_clusters(result, most)
    column = functools.partial(cells_of, shown)
    on_earth, has_words = "span_km" in shown, wide and _has_words(result)
    has_misfiled = "n_misfiled" in shown and bool(shown["n_misfiled"].any())
    scores = HEADLINE[:1] if not wide else HEADLINE if on_earth else INTERNAL
    columns = {
        "Cluster": column("label", lambda label: clipped(label, 40)),
        "Rows": column("size", "{:,}".format),
        "Share": column("share", percent),
        "Status": [status_of(each) * (not are_segments(result)) for each in shown.to_dict("records")],
        "What is in it": column("description", lambda text: clipped(text, 90) * has_words),
        "Misfiled": column("n_misfiled", lambda count: f"{count:,}" * has_misfiled),
        "Follows batch": column("follows_batch", lambda follows: "yes" * follows),
        "Centre": _centres(result, shown),
        "Span": column("span_km", lambda km: f"{number(km)} km"),
        **{SCORES[name].title: column(name, "{:.2f}".format) for name in scores},
        "Stability": column("stability", "{:.2f}".format),
        "Neighbours kept": column("neighbours_kept", lambda share: percent(share) * wide),
        "Mean distance": column(
            "mean_distance", lambda length: f"{number(length)} {result.space['unit'] or ''}".strip()
        ),
        "Nearest": column("nearest_cluster", lambda label: _label(label, 40)),
        "Typical row": column("examples", lambda names: clipped(names[0], 40) if names and on_earth else ""),
    }
    for heading in ["Share"] * on_earth if wide else ("Mean distance", *["Share", "Nearest"] * on_earth):
        del columns[heading]
    more = result.n_clusters - len(shown)
    footnote = f"And {counted(more, 'more cluster')}; .clusters and --json list them all." if more else ""
    if "weight" in shown:
        footnote = f"Shares are weighted, and rows are not. {footnote}".strip()
    if "pipeline" in result.space and any(columns["Centre"]):
        names = [f"column {name}" if name.isdigit() else name for name in described_by(result) or ()]
        footnote = f"Centres are in {listed(names)}. {footnote}".strip()
    words = ("Cluster", "Status", "What is in it", "Follows batch", "Centre", "Nearest", "Typical row")
    return grid_of(columns, words, footnote, shown.index)


def _has_words(result: Assessment) -> bool:
    """Whether the descriptions say more than that some numbered column is high or low."""
    is_numbered = not result._picture.has_named_profile or all(map(str.isdigit, described_by(result) or ()))
    return (
        not is_numbered
        or any(result.clusters[key].map(len).any() for key in ("keywords", "markers", "common_values"))
        or any(
            not trait["column"].startswith("column ")
            for traits in result.clusters["traits"]
            for trait in traits
        )
    )


def lacks_words(result: Assessment) -> bool:
    """Whether nothing but anonymous columns is known of the rows."""
    is_measured = result._picture.has_named_profile or "span_km" in result.clusters
    return bool(result.n_clusters) and not is_measured and not _has_words(result) and not result._prose


NO_WORDS = (
    "To see what is in each cluster, give texts or a table of named features with describe= (--describe)."
)


def marker_grid(record: Any) -> Grid | None:
    """Unless the traits name the same columns."""
    markers = record["marker_stats"][:_MARKERS]
    if {marker["name"] for marker in markers[:1]} <= {trait["column"] for trait in record["traits"]} and len(
        record["markers"]
    ) < _MARKERS:
        return None
    columns = {
        "Marker": [clipped(marker["name"], 30) for marker in markers],
        "Effect": [f"{marker['effect_size']:.1f}" for marker in markers],
        "Inside": [percent(marker["share_inside"]) for marker in markers],
        "Outside": [percent(marker["share_outside"]) for marker in markers],
    }
    return grid_of(columns, ("Marker",))


def has_marker_grids(result: Assessment) -> bool:
    return any(map(marker_grid, result.clusters[["marker_stats", "markers", "traits"]].to_dict("records")))


def telling_values(record: Any, prose: list[str]) -> list[dict[str, Any]]:
    """The commonest values that are worth a line, those that set it apart first."""
    values = (value for value in record["common_values"] if value["share"] >= _COMMON)
    values = (value for value in values if not (record["keywords"] and value["column"] in prose))
    return sorted(values, key=lambda value: value["overall"] - value["share"])[:5]


def misfiled_grid(result: Assessment) -> Grid | None:
    rows = result._picture.misfiled
    if not len(rows.codes):
        return None

    def titles(codes: Any) -> list[str]:
        return [title_of(result.clusters.iloc[code]) for code in codes]

    columns = {
        "Id" if rows.names.name else "Row": [clipped(name, 40) for name in rows.names.tolist()],
        "Text": [clipped(text, 160) for text in rows.texts],
        "Filed in": titles(rows.codes),
        "Belongs in": titles(rows.suggested),
        "Support where it is": list(map(percent, rows.confidence)),
    }
    count = result.clusters["n_misfiled"][result.clusters["status"] != "scattered"].sum()
    footnote = f"The surest {len(rows.codes)} of {count:,}; .points and --out mark them all." * bool(
        count > len(rows.codes)
    )
    if rows.names.name is None and isinstance(index := result.points.index, pd.RangeIndex):
        footnote = f"{footnote} Rows are counted from {index.start}.".strip()
    return grid_of(columns, ("Id", "Row", "Text", "Filed in", "Belongs in"), footnote)


def _centres(result: Assessment, shown: pd.DataFrame) -> list[str]:
    centres = [centre for centre in shown["centre"] if centre is not None]
    if not centres or len(centres[0]) > 3 or "kinds" in result.space:
        return [""] * len(shown)
    if not (result._picture.has_named_profile or "span_km" in shown):
        return [""] * len(shown)
    texts = iter(_centre_texts(result, centres))
    return ["–" if centre is None else next(texts) for centre in shown["centre"]]


def _centre_texts(result: Assessment, centres: list[list[float]]) -> list[str]:
    if "span_km" in result.clusters:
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
    for cluster in shown_clusters(result, most).to_dict("records") if _has_words(result) else ():
        like = [
            f"such as {clipped(name, 50)}" for name in cluster["examples"][:1] if "span_km" not in cluster
        ]
        found.append(
            (clipped(cluster["label"], 40), "; ".join(filter(None, [cluster["description"], *like])))
        )
    found += [("noise", result.noise["description"])] if result.noise and found else []
    return [(label, words) for label, words in found if words]


def contingency_grid(result: Assessment, most: int) -> Grid | None:
    table = result.contingency
    if table is None or table.empty:
        return None
    whole = table.shape
    for axis in (0, 1):
        largest = table.sum(axis=1 - axis).to_numpy().argsort(kind="stable")[::-1][:most]
        table = table.take(sorted(largest), axis=axis)
    headings = ["Truth ↓ Cluster →", *map(_label, table.columns)]
    rows = [
        [_label(label), *(f"{n:,.0f}" if n else "·" for n in row)]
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
