"""Build a result's table of clusters, its table of rows, and its contingency table."""

from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...data.labels.codes import Partition, named
from ...geometry.geography import EARTH_RADIUS_KM
from ...pairwise.backends import reductions_of
from ..scoring import Scoring
from ..study import Study
from .examples import texts_of
from .named_columns import named_columns
from .profiles import DESCRIBING, Profiles
from .rules import MOST_RULED, Rule, Rules
from .trust import Trust

_EXAMPLES, _TABLE_SIDE = 3, 50  # the examples of a cluster, and the rows and columns of a contingency table
OF_RULES, NO_RULE = ("rule", "rule_precision", "rule_recall"), Rule("", np.nan, np.nan)
OF_ROWS = ("examples", "typical_rows", "doubtful_rows", "borderline_examples")


def cluster_table(scoring: Scoring, centres: Array | None, profiles: Profiles, trust: Trust) -> pd.DataFrame:
    """Return a result's ``clusters``, which has each cluster's size, scores, description and status."""
    study, clusters, k = scoring.study, scoring.clusters, scoring.clusters.n_clusters
    rows, members = scoring.held.rows, scoring.held_clusters
    columns: dict[str, Any] = {
        "label": clusters.names,
        "size": clusters.sizes,
        "share": clusters.masses / study.total_weight,
        **({} if clusters.weights is None else {"weight": clusters.masses}),
        "centre": [None] * k if centres is None else centres.tolist(),
    }
    if profiles.study.space.kind.on_earth:
        spans = reductions_of(scoring.held.space).greatest_by_group(members)
        columns["span_km"] = study.space.distance.lengths(spans) * EARTH_RADIUS_KM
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
    partners = np.array([each.partner if each.status == "merge" else -1 for each in trust.diagnoses], int)
    columns["status"] = [each.status for each in trust.diagnoses]
    columns["merge_with"] = named(clusters.names, partners)
    columns["overlap"] = np.array([each.overlap for each in trust.diagnoses], float)
    columns["neighbours_kept"] = np.array([each.own for each in trust.diagnoses], float)
    if trust.votes is not None:
        moved = members.codes[(trust.votes.suggested >= 0) & (members.codes >= 0)]
        columns["n_misfiled"] = np.bincount(moved, minlength=k)
    return pd.DataFrame(columns)


def rule_columns(profiles: Profiles, clusters: Partition) -> dict[str, Any]:
    """Return each cluster's rule, precision and recall, as three columns. Only the largest get a rule."""
    study, found = profiles.study, [NO_RULE] * clusters.n_clusters
    sample = study.sample()
    rules = study.space.keep("rules", lambda: Rules(named_columns(study), sample.space.weights))
    codes = clusters.codes_at(sample.rows)
    for code in profiles.codes[profiles.codes >= 0][:MOST_RULED].tolist():
        found[code] = rules.rule_for(codes == code) or NO_RULE
    return {name: [rule[at] for rule in found] for at, name in enumerate(OF_RULES)}


def _orders(scoring: Scoring, trust: Trust) -> tuple[Array, Array] | None:
    """Return two sort keys for the scored rows: the most typical first, and the most doubtful first."""
    if scoring.widths is not None:
        return scoring.widths.own, scoring.widths.silhouettes()
    return trust.votes and (-trust.votes.confidence, trust.votes.confidence)


def _examples(study: Study, rows: Array, places: Array, typical: Array, doubtful: Array) -> dict[str, Any]:
    found = {}
    kinds = ("typical", "examples", typical), ("doubtful", "borderline_examples", doubtful)
    for kind, examples, order in kinds:
        values, first = order[places], np.arange(min(len(places), _EXAMPLES))
        if len(values) > _EXAMPLES:
            first = np.argpartition(values, _EXAMPLES)[:_EXAMPLES]
        chosen = rows[places[first[np.lexsort((first, values[first]))]]]
        found[f"{kind}_rows"] = study.dataset.row_names(chosen).tolist()
        found[examples] = list(filter(None, texts_of(study, chosen)))
    return found


def _distance_columns(scoring: Scoring, members: Partition) -> dict[str, Any]:
    """Return each cluster's mean distance, and the other cluster that is nearest to most of its rows."""
    assert scoring.widths is not None
    codes, k, width = members.codes[members.order], members.n_clusters, scoring.partition.n_clusters
    unit = EARTH_RADIUS_KM if scoring.study.options.in_degrees else scoring.space.distance.unit
    weights = np.ones(len(codes)) if scoring.space.weights is None else scoring.space.weights[members.order]
    sums = np.bincount(codes, weights * scoring.widths.own[members.order], k)
    masses = np.bincount(codes, weights, k)
    pairs = codes.astype(np.int64) * width + scoring.widths.nearest[members.order]
    pairs, cells = np.unique(pairs, return_inverse=True)
    pairs = pairs[np.lexsort((-np.bincount(cells, weights), pairs // width))]
    owners, first = np.unique(pairs // width, return_index=True)
    nearest = np.full(k, -1)
    nearest[owners] = pairs[first] % width
    return {
        "mean_distance": sums / np.where(masses > 0, masses, np.nan) * unit,
        "nearest_cluster": named(scoring.partition.names, nearest),
    }


def titles_at(titles: list[str], codes: Array) -> pd.Categorical:
    """Return the titles of these codes. The code -1, or an empty title, gives a missing entry."""
    places, distinct = pd.factorize(np.array([*(title or None for title in titles), None], object))
    return pd.Categorical.from_codes(places[codes], distinct)


def input_labels(scoring: Scoring) -> Any:
    """Return one label for each row of the input, which is missing for a skipped row."""
    labels, dataset = scoring.labels, scoring.study.dataset
    if not isinstance(labels.codes, np.ndarray) and not len(dataset.skipped):
        return labels.codes.map_blocks(labels.names.take, meta=labels.names[:0])
    return named(labels.names, scoring.study.per_input_row(np.asarray(labels.codes), -1))


def point_table(scoring: Scoring, trust: Trust, titles: list[str] | None) -> pd.DataFrame:
    """Return a result's ``points``, which has each row's cluster, scores and suggested cluster."""
    dataset, rows, widths = scoring.study.dataset, scoring.held.rows, scoring.widths
    index = dataset.index[dataset.positions(rows)] if scoring.streamed else dataset.index

    def placed(values: Array, fill: float) -> Array:
        return values if scoring.streamed else scoring.study.per_input_row(values, fill)

    nearest = np.full(len(rows), -1) if widths is None else widths.nearest
    columns = {
        "cluster": named(scoring.labels.names, placed(scoring.labels.codes_at(rows), -1)),
        "silhouette": placed(np.full(len(rows), np.nan) if widths is None else widths.silhouettes(), np.nan),
        "nearest_cluster": named(scoring.partition.names, placed(nearest, -1)),
    }
    columns |= {name: placed(values[rows], np.nan) for name, values in scoring.by_row.items()}
    if scoring.widths_are_estimates:
        columns["silhouette_estimated"] = ~np.isnan(columns["silhouette"])
    columns["part"] = pd.arrays.IntegerArray(parts := placed(trust.parts, -1), parts < 0)
    if trust.votes is not None:
        confidence, suggested = trust.votes
        columns["misfiled"] = placed((suggested >= 0) & (scoring.held_clusters.codes >= 0), False)
        names, codes = scoring.clusters.names, placed(suggested, -1)
        # An AnnData can save categories with missing values, but not text with them.
        is_text = names.dtype.kind in "OU"
        suggestions = pd.Categorical.from_codes(codes, names) if is_text else named(names, codes)
        columns |= {"suggested_cluster": suggestions, "confidence": placed(confidence, np.nan)}
    if titles is not None:
        columns["cluster_title"] = titles_at(titles, placed(scoring.held_clusters.codes, -1))
    return pd.DataFrame(columns, index=index)


def contingency_frame(scoring: Scoring) -> pd.DataFrame:
    """Return the counts of true labels (down) against clusters (across), for the largest of each."""
    table = scoring.table
    totals = table.row_totals, table.column_totals
    down, across = (np.sort(np.argsort(-each, kind="stable")[:_TABLE_SIDE]) for each in totals)
    shown = np.isin(table.rows, down) & np.isin(table.columns, across)
    cells = np.zeros((len(down), len(across)), table.counts.dtype)
    places = np.searchsorted(down, table.rows[shown]), np.searchsorted(across, table.columns[shown])
    cells[places] = table.counts[shown]
    truth = pd.Index(table.row_names[down], name="truth")
    return pd.DataFrame(cells, truth, pd.Index(table.column_names[across], name="cluster"))
