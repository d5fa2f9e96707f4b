"""Score, test and describe one labeling, and gather the results in its record."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from .._base.words import list_names, listed
from ..cluster.methods.dbscan import Dbscan
from ..data.labels.codes import Labels, Partition
from ..diagnosis.verdict import findings_of
from ..geometry.distances.table import name_of_metric
from ..hierarchy.variation import variation_explained
from ..metrics.registry import INTERNAL, by_default, without_weights
from .candidates import Candidate
from .explain import findings, tables
from .explain.batches import check_batches
from .explain.centres import centres_of
from .explain.hinted import hinted_of
from .explain.names import checked_titles, with_names
from .explain.other_labelings import with_labelings_as_categories
from .explain.pictures import k_distances_of, picture_of
from .explain.profiles import DESCRIBING, MOST_DESCRIBED, Profiles, in_users_units, profiles_of
from .explain.rules import unreachable_names
from .explain.support import BATCH, are_shared
from .explain.tree import tree_of
from .explain.trust import side_sizes, side_words, trust_of
from .groups import given_graph_note
from .judging import effective_count, judged_of
from .reference_sample import reference_sample_of
from .results import EvaluationRecord
from .scoring import Scoring
from .study import Study


def assess(
    study: Study,
    candidate: Candidate,
    stability: Array | None = None,
    is_chosen: bool = True,
    former: Array | None = None,
) -> EvaluationRecord:
    """Return a fitted candidate's record.

    Only if it ``is_chosen`` does it get the user's names, and on large data its misfiled rows. ``former`` are
    the labels that it had before it was refined.
    """
    assert candidate.labels is not None
    study = with_labelings_as_categories(study)
    dataset, space, clusterer, truth = study.dataset, study.space, candidate.clusterer, study.dataset.truth
    scoring = Scoring(study, space, candidate.labels, truth)
    scores, clusters = scoring.all(), scoring.clusters
    if stability is not None:
        scoring.by_cluster["stability"] = stability
    described = in_users_units(study, clusters)
    centres = centres_of(described, clusters)
    profiles = profiles_of(described, clusters, centres)
    judged = judged_of(study, clusters)
    judgement, trust = judged.judgement, trust_of(scoring, judged, is_chosen)
    metadata, batches, k_distances = dataset.metadata, None, None
    if (batch := metadata.batch) is not None:
        hidden = {code for code, support in profiles.support.items() if support.hides(BATCH)}
        batches = check_batches(batch, metadata.batch_name, clusters, _shared(study, batch), hidden)
    if isinstance(clusterer, Dbscan):
        k_distances = k_distances_of(study, candidate.space, clusterer)
    table, sample = tables.cluster_table(scoring, centres, profiles, trust), study.sample()
    hints, titles, overruled = hinted_of(study, clusters, trust)
    if (lineage := candidate.lineage) is not None:
        table.insert(1, "given_label", candidate.given_names)
        titles, former = titles | dict(lineage._next.titles), lineage._before.names
    if is_chosen and study.options.names is not None:
        titles |= checked_titles(study.options.titles, clusters.names, former)
    table = with_names(table, titles) if titles else table
    tree, leaves = tree_of(study, judged, table, profiles)
    has_titles = space.kind.is_mixed or "named" in table
    return EvaluationRecord(
        name=candidate.name,
        labels=tables.input_labels(scoring),
        n_rows=space.n_rows,
        n_skipped=len(dataset.skipped),
        n_clusters=clusters.n_clusters,
        n_noise=clusters.n_left_out,
        space=space_record(study, described),
        scores=scores,
        clusters=table.assign(**batches.columns if batches else {}),
        points=tables.point_table(scoring, trust, table["title"].tolist() if has_titles else None),
        tree=tree,
        hints=hints,
        lineage=lineage,
        quality=judged.quality,
        noise=_noise_record(clusters, profiles, study.total_weight),
        profiles=profiles.table,
        variation_explained=variation_explained(sample.space, clusters.codes_at(sample.rows)),
        contingency=None if truth is None else tables.contingency_frame(scoring),
        batch=batches.record if batches else None,
        verdict=judgement.verdict,
        decisions=[
            *study.decisions,
            *candidate.decisions,
            *(lineage.decisions if lineage else ()),
            *scoring.decisions,
            *_method_notes(study, clusters, scores),
            *trust.decisions,
            *_caveats(stability, unreachable_names(described.columns or (), table["rule"])),
        ],
        parameters=candidate.parameters,
        _judgement=judgement,
        _diagnoses=trust.diagnoses,
        _overruled=overruled,
        _side_words=side_words(scoring, trust),
        _codes=study.per_input_row(np.asarray(clusters.codes), -2)
        if len(dataset.skipped)
        else clusters.codes,
        _row_ids=dataset.row_ids,
        _leaves=leaves,
        _side_sizes=side_sizes(scoring.held_clusters, trust),
        _reserved_labels=[*study.options.noise_labels, *((lineage and lineage._next.retired) or ())],
        _coverage=study.input_coverage(clusters),
        _shared_truths=[] if truth is None else truth.names[_shared(study, truth)].tolist(),
        _support=profiles.support,
        _picture=picture_of(scoring, profiles, trust, k_distances),
        _findings=[
            *study.warnings,
            *(findings.ClustererWarned(None, each.message) for each in candidate.warnings),
            *(batches.findings if batches else ()),
            *findings_of(judgement, judged.diagnoses, clusters.names),
            *findings.about_labels(scoring, scores),
            *findings.about_data(study),
        ],
        _short_name=candidate.short_name or candidate.name,
        _method=candidate.call or candidate.name,
        _prose=metadata.prose_names,
        _reference_sample=reference_sample_of(scoring, candidate),
    )


def space_record(study: Study, described: Study) -> dict[str, Any]:
    """Return a result's ``space``. ``described`` is the same study in the user's own columns."""
    record: dict[str, Any] = {
        "metric": name_of_metric(study.space.metric),
        "scale": study.scale,
        "columns": study.columns,
        "noise": study.options.noise,
        "unit": "km" if study.options.in_degrees else None,
    }
    if study.dataset.representation is not None:
        record["use_rep"] = study.dataset.representation
    if (gower := study.space.gower) is not None:
        record["kinds"] = [column.kind for column in gower.schema]
        record["column_weights"] = gower.weights.tolist()
    if study.logged:
        record["log"] = [study.columns[place] if study.columns else str(place) for place in study.logged]
    if study.space.weights is not None:
        record["sample_weight"] = study.dataset.weight_name
    if study.steps:
        record["pipeline"] = {"steps": list(study.steps), "described_by": described.columns}
    return record


def _shared(study: Study, labels: Labels) -> Array:
    """Return whether each label has enough distinct rows to be named in a report without rows."""
    return are_shared(study, Partition(labels.codes, labels.counts, labels.names))[:-1]


def _caveats(stability: Array | None, unreachable: list[str]) -> Iterator[Note]:
    if stability is not None and len(stability) and np.isnan(stability).all():
        yield Note(
            "stability_left_out",
            "Stability is left out, because the clusterer failed on every resample of the rows. Check for a "
            "parameter that needs all the rows, such as n_clusters close to their number.",
        )
    if unreachable:
        yield Note(
            "rule_names",
            f"DataFrame.query cannot find {list_names(unreachable)}, because Python normalises letters such "
            "as the micro sign. To run the rules, use X.rename(columns=lambda name: "
            "unicodedata.normalize('NFKC', name)).",
        )


def _noise_record(clusters: Partition, profiles: Profiles, total: float) -> dict[str, Any] | None:
    if not clusters.n_left_out:
        return None
    words = profiles.records[-1] if -1 in profiles.codes else {key: [] for key in DESCRIBING}
    return {"size": clusters.n_left_out, "share": float((total - clusters.masses.sum()) / total), **words}


def _method_notes(study: Study, clusters: Partition, scores: Iterable[str]) -> Iterator[Note]:
    if study.space.weights is not None:
        named = dict.fromkeys([*by_default(INTERNAL), *scores])
        unable = listed([*without_weights(named), "stability", "keywords", "the check of batches"], 10)
        message = (
            "The weights count in the scaling, shares, profiles, rules and most scores. The quality, "
            "verdict, statuses and misfiled rows count each row once, so that weights cannot make a gap look "
            f"more certain. So do {unable}, which cannot use weights."
        )
        yield Note("weighted", message + " A pipeline's steps are fitted without them." * bool(study.steps))
    if study.graph is not None:
        yield given_graph_note(study.space.n_rows)
    n_rows, described = study.space.n_rows, len(study.sample().rows)
    if (tested := study.multimodality_rows(effective_count(clusters))) < n_rows:
        message = f"Gaps in density are sought in a random sample of {tested:,} rows"
        if described < n_rows:
            what = "plots, profiles and table of rows" if study.dataset.streamed else "plots and profiles"
            message += f"; the {what} come from at most {described:,}"
        message += ". Scores, sizes and centres use every row. rng= (--seed) sets the draw."
        yield Note("sampled", message)
    if clusters.n_clusters > MOST_DESCRIBED:
        yield Note("largest_described", f"Only the {MOST_DESCRIBED} largest clusters are described in words.")
