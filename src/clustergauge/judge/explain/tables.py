"""The tables of clusters and of rows."""

from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...data.labels.codes import Partition
from ...geometry.geography import EARTH_RADIUS_KM
from ..scoring import Scoring
from ..study import Study
from .centres import spans_km
from .examples import texts_of
from .named_columns import named_columns
from .profiles import DESCRIBING, Profiles
from .rules import MOST_RULED, Rule, Rules
from .trust import Trust

_EXAMPLES, _TABLE_SIDE = 3, 50  # the examples of a cluster, and the rows and columns of a contingency table
OF_RULES, NO_RULE = ("rule", "rule_precision", "rule_recall"), Rule("", np.nan, np.nan)
OF_ROWS = ("examples", "typical_rows", "doubtful_rows", "borderline_examples")


def scored_rows(scoring: Scoring) -> Array:
    """Return the rows that are scored one by one: all of them, or the sample if the data is streamed."""
    return scoring.study.sample().rows if scoring.streamed else np.arange(scoring.space.n_rows)


def cluster_table(scoring: Scoring, centres: Array | None, profiles: Profiles, trust: Trust) -> pd.DataFrame:
    study, clusters, k = scoring.study, scoring.clusters, scoring.clusters.n_clusters
    rows = scored_rows(scoring)
    members = Partition.of_codes(clusters.codes_at(rows), k)
    columns: dict[str, Any] = {
        "label": clusters.names,
        "size": clusters.sizes,
        "share": clusters.masses / study.total_weight,
        **({} if clusters.weights is None else {"weight": clusters.masses}),
        "centre": [None] * k if centres is None else centres.tolist(),
    }
    if profiles.study.space.kind.on_earth:
        columns["span_km"] = spans_km(study, clusters)
    unknown = np.full(k, np.nan)
    columns |= {"silhouette": unknown, "mean_distance": unknown, "nearest_cluster": [None] * k}
    columns |= scoring.by_cluster
    if scoring.widths is not None and k:
        columns |= _distance_columns(scoring, members)
    words: list[dict[str, Any]] = [{} for _ in range(k)]
    orders = _orders(scoring, trust)
    for code, record in zip(profiles.codes.tolist(), profiles.records, strict=True):
        if code >= 0:
            words[code] = record | (_examples(study, rows, members.members(code), *orders) if orders else {})
    columns["title"] = [record.get("title", "") for record in words]
    columns |= rule_columns(profiles, clusters)
    for key in (*DESCRIBING, *OF_ROWS):
        columns[key] = [record.get(key, []) for record in words]
    return pd.DataFrame(columns | _trust_columns(trust, clusters, members))


def rule_columns(profiles: Profiles, clusters: Partition) -> dict[str, Any]:
    study, found = profiles.study, [NO_RULE] * clusters.n_clusters
    sample = study.sample()
    rules = study.space.keep("rules", lambda: Rules(named_columns(study), sample.space.weights))
    codes = clusters.codes_at(sample.rows)
    for code in profiles.codes[profiles.codes >= 0][:MOST_RULED].tolist():
        found[code] = rules.rule_for(codes == code) or NO_RULE
    return {name: [rule[at] for rule in found] for at, name in enumerate(OF_RULES)}


def _trust_columns(trust: Trust, clusters: Partition, members: Partition) -> dict[str, Any]:
    found = trust.diagnoses
    partners = np.array([each.partner if each.status == "merge" else -1 for each in found], int)
    columns = {
        "status": [each.status for each in found],
        "merge_with": named(clusters.names, partners),
        "neighbours_kept": np.array([each.own for each in found]),
    }
    if trust.votes is not None:
        moved = members.codes[(trust.votes.suggested >= 0) & (members.codes >= 0)]
        columns["n_misfiled"] = np.bincount(moved, minlength=clusters.n_clusters)
    return columns


def _orders(scoring: Scoring, trust: Trust) -> tuple[Array, Array] | None:
    """Return two sort keys for the scored rows: the most typical first, and the most doubtful first."""
    if scoring.widths is not None:
        return scoring.widths.own, scoring.widths.silhouettes()
    return trust.votes and (-trust.votes.confidence, trust.votes.confidence)


def _examples(study: Study, rows: Array, places: Array, typical: Array, doubtful: Array) -> dict[str, Any]:
    found = {}
    kinds = ("typical", "examples", typical), ("doubtful", "borderline_examples", doubtful)
    for kind, examples, order in kinds:
        chosen = rows[places[_lowest(order[places])]]
        found[f"{kind}_rows"] = study.dataset.row_names(chosen).tolist()
        found[examples] = list(filter(None, texts_of(study, chosen)))
    return found


def _lowest(values: Array) -> Array:
    some = np.argpartition(values, _EXAMPLES) if len(values) > _EXAMPLES else np.arange(len(values))
    some = some[:_EXAMPLES]
    return some[np.lexsort((some, values[some]))]


def _distance_columns(scoring: Scoring, members: Partition) -> dict[str, Any]:
    """Return each cluster's mean distance, and the other cluster that is nearest to most of its rows."""
    assert scoring.widths is not None
    codes, k, width = members.codes[members.order], members.n_clusters, scoring.partition.n_clusters
    unit = EARTH_RADIUS_KM if scoring.study.options.in_degrees else scoring.space.distance.unit
    weights = np.ones(len(codes)) if scoring.space.weights is None else scoring.space.weights[members.order]
    sums = np.bincount(codes, weights * scoring.widths.own[members.order], k)
    masses = np.bincount(codes, weights, k)
    pairs = codes.astype(np.int64) * width + scoring.widths.nearest[members.order]
    pairs, voting = np.unique(pairs, return_inverse=True)
    pairs = pairs[np.lexsort((-np.bincount(voting, weights), pairs // width))]
    owners, first = np.unique(pairs // width, return_index=True)
    nearest = np.full(k, -1)
    nearest[owners] = pairs[first] % width
    return {
        "mean_distance": sums / np.where(masses > 0, masses, np.nan) * unit,
        "nearest_cluster": named(scoring.partition.names, nearest),
    }


def named(names: Array, codes: Array) -> Any:
    """Return the names of these codes. The code -1 gives a missing entry, and integers stay integers."""
    if len(codes) and codes.min() >= 0:
        return names[codes]
    return pd.array(names, dtype=None if names.dtype.kind in "iub" else object).take(codes, allow_fill=True)


def input_labels(scoring: Scoring) -> Any:
    """Return one label for each row of the input, which is missing for a skipped row."""
    labels, dataset = scoring.labels, scoring.study.dataset
    if not isinstance(labels.codes, np.ndarray) and not len(dataset.skipped):
        return labels.codes.map_blocks(labels.names.take, meta=labels.names[:0])
    return named(labels.names, _in_place(np.asarray(labels.codes), dataset.used, len(dataset.index), -1))


def _in_place(values: Array, places: Array | slice, length: int, fill: float) -> Array:
    if len(values) == length:
        return values
    whole = np.full(length, fill, values.dtype)
    whole[places] = values
    return whole


def point_table(scoring: Scoring, trust: Trust, titles: list[str]) -> pd.DataFrame:
    dataset, rows, widths = scoring.study.dataset, scored_rows(scoring), scoring.widths
    index = dataset.row_names(rows) if scoring.streamed else dataset.index

    def placed(values: Array, fill: float) -> Array:
        return values if scoring.streamed else _in_place(values, dataset.used, len(index), fill)

    nearest = np.full(len(rows), -1) if widths is None else widths.nearest
    columns = {
        "cluster": named(scoring.labels.names, placed(scoring.labels.codes_at(rows), -1)),
        "silhouette": placed(np.full(len(rows), np.nan) if widths is None else widths.silhouettes(), np.nan),
        "nearest_cluster": named(scoring.partition.names, placed(nearest, -1)),
    }
    columns |= {name: placed(values[rows], np.nan) for name, values in scoring.by_row.items()}
    if scoring.widths_are_estimates:
        columns["silhouette_estimated"] = ~np.isnan(columns["silhouette"])
    if trust.votes is not None:
        confidence, suggested = trust.votes
        is_clustered = scoring.clusters.codes_at(rows) >= 0
        columns["misfiled"] = placed((suggested >= 0) & is_clustered, False)
        names, codes = scoring.clusters.names, placed(suggested, -1)
        # An AnnData can save categories with missing values, but not text with them.
        is_text = names.dtype.kind in "OU"
        columns["suggested_cluster"] = (
            pd.Categorical.from_codes(codes, names) if is_text else named(names, codes)
        )
        columns["confidence"] = placed(confidence, np.nan)
    if scoring.space.kind.is_mixed:
        distinct = pd.factorize(np.array([*(title or None for title in titles), None], object))
        codes = placed(distinct[0][scoring.clusters.codes], -1)
        columns["cluster_title"] = pd.Categorical.from_codes(codes, distinct[1])
    return pd.DataFrame(columns, index=index)


def contingency_frame(scoring: Scoring) -> pd.DataFrame:
    """Return the counts of true labels (down) against clusters (across), for the largest of each."""
    table = scoring.table
    down, across = (
        np.sort(np.argsort(-totals, kind="stable")[:_TABLE_SIDE])
        for totals in (table.row_totals, table.column_totals)
    )
    shown = np.isin(table.rows, down) & np.isin(table.columns, across)
    cells = np.zeros((len(down), len(across)), table.counts.dtype)
    places = np.searchsorted(down, table.rows[shown]), np.searchsorted(across, table.columns[shown])
    cells[places] = table.counts[shown]
    truth = pd.Index(table.row_names[down], name="truth")
    return pd.DataFrame(cells, truth, pd.Index(table.column_names[across], name="cluster"))
