"""Score, test and describe one labeling, and gather the results in its record."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from .._base.words import list_names
from ..cluster.methods.dbscan import Dbscan
from ..data.labels.codes import Labels, Partition
from ..geometry.axes import MOST_AXES
from ..geometry.distances.table import name_of_metric
from ..hierarchy.variation import variation_explained
from ..separation.connectivity import Connectivity
from ..separation.islands import Islands, find_islands
from ..separation.valleys import FEW_ROWS
from ..separation.verdict import Judgement, judge, with_hierarchy
from .candidates import Candidate
from .explain import findings, tables
from .explain.batches import check_batches
from .explain.centres import centres_of
from .explain.pictures import k_distances_of, picture_of
from .explain.profiles import DESCRIBING, MOST_DESCRIBED, Profiles, in_users_units, profiles_of
from .explain.rules import unreachable_names
from .explain.support import BATCH, are_shared
from .explain.trust import side_words, trust_of
from .groups import Groups, groups_of
from .reference_sample import reference_sample_of
from .results import EvaluationRecord
from .scoring import Scoring
from .study import MULTIMODALITY_ROWS, Study


def assess(
    study: Study, candidate: Candidate, stability: Array | None = None, is_chosen: bool = True
) -> EvaluationRecord:
    """Return a fitted candidate's record. On large data, misfiled rows are sought only if ``is_chosen``."""
    assert candidate.labels is not None
    dataset, space, clusterer, truth = study.dataset, study.space, candidate.clusterer, study.dataset.truth
    scoring = Scoring(study, space, candidate.labels, truth)
    scores, clusters = scoring.all(), scoring.clusters
    if stability is not None:
        scoring.by_cluster["stability"] = stability
    described = in_users_units(study, clusters)
    centres = centres_of(described, clusters)
    profiles = profiles_of(described, clusters, centres)
    judgement, connectivity, islands = judgement_of(scoring)
    trust = trust_of(scoring, connectivity, judgement, is_chosen)
    metadata, batches, k_distances = dataset.metadata, None, None
    if (batch := metadata.batch) is not None:
        hidden = {code for code, support in profiles.support.items() if support.hides(BATCH)}
        batches = check_batches(batch, metadata.batch_name, clusters, _shared(study, batch), hidden)
    if isinstance(clusterer, Dbscan):
        k_distances = k_distances_of(study, candidate.space, clusterer)
    table, sample = tables.cluster_table(scoring, centres, profiles, trust), study.sample()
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
        points=tables.point_table(scoring, trust, table["title"].tolist()),
        noise=_noise_record(clusters, profiles, study.total_weight),
        profiles=profiles.table,
        variation_explained=variation_explained(sample.space, clusters.codes_at(sample.rows)),
        contingency=None if truth is None else tables.contingency_frame(scoring),
        batch=batches.record if batches else None,
        verdict=judgement.verdict,
        decisions=[
            *study.decisions,
            *candidate.decisions,
            *scoring.decisions,
            *_method_notes(study, clusters, islands),
            *trust.decisions,
            *_graph_notes(study, judgement),
            *_caveats(stability, unreachable_names(described.columns or (), table["rule"])),
        ],
        parameters=candidate.parameters,
        _judgement=judgement,
        _diagnoses=trust.diagnoses,
        _side_words=side_words(study, trust.diagnoses),
        _coverage=study.input_coverage(clusters),
        _shared_truths=[] if truth is None else truth.names[_shared(study, truth)].tolist(),
        _support=profiles.support,
        _picture=picture_of(scoring, profiles, trust, k_distances),
        _findings=[
            *study.warnings,
            *(findings.ClustererWarned(None, each.message) for each in candidate.warnings),
            *(batches.findings if batches else ()),
            *judgement.findings,
            *findings.about_labels(scoring, scores),
            *findings.about_data(study),
        ],
        _short_name=candidate.short_name or candidate.name,
        _method=candidate.call or candidate.name,
        _prose=metadata.prose_names,
        _reference_sample=reference_sample_of(scoring, candidate.predictors),
    )


def judgement_of(scoring: Scoring) -> tuple[Judgement, Connectivity, Islands]:
    """Return a labeling's verdict, and the connectivity and isolated clusters that it rests on."""
    study, clusters, codes = scoring.study, scoring.clusters, scoring.held_clusters.codes
    tested, multimodality = study.multimodality(_effective_count(clusters))
    is_dominated = findings.overlap_under_one_column(study, scoring.labels)
    islands = find_islands(study.space, clusters, tested, multimodality, study.seed)
    connectivity = Connectivity(scoring.held.space, codes, clusters.n_clusters, multimodality, study.seed)
    judgement = judge(multimodality, clusters.codes_at(tested), clusters, islands, is_dominated, connectivity)
    if judgement.verdict == "none" and (groups := _many_groups(study)):
        credits = groups.credits(clusters.codes_at(groups.sample.rows), groups.sample.rows)
        judgement = with_hierarchy(judgement, round(groups.hierarchy.effective_count), credits.sum())
    return judgement, connectivity, islands


def _many_groups(study: Study) -> Groups | None:
    """Return the study's groups if they are many. They are not sought if the valleys saw everything."""
    space = study.space
    if space.kind.is_mixed and study.graph is None:
        return None
    is_all_tested = (
        space.n_rows <= MULTIMODALITY_ROWS and space.n_columns <= MOST_AXES and space.matrix is None
    )
    groups = None if is_all_tested and study.graph is None else groups_of(study)
    return groups if groups and groups.are_many else None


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


def _graph_notes(study: Study, judgement: Judgement) -> Iterator[Note]:
    if (judgement.reason == "communities" or study.graph is not None) and (groups := groups_of(study)):
        yield groups.note(study.space.n_rows)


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


def _effective_count(clusters: Partition) -> int:
    """Return the number of clusters, or clustered rows / the second largest's size, if that is greater."""
    second = int(np.sort(clusters.sizes)[-2]) if clusters.n_clusters > 1 else 0
    return max(clusters.n_clusters, clusters.n_members // second if second >= FEW_ROWS else 0)


def _method_notes(study: Study, clusters: Partition, islands: Islands) -> Iterator[Note]:
    if study.space.weights is not None:
        message = (
            "The weights count in the scaling, shares, profiles and rules, the silhouette, "
            "Calinski-Harabasz, Davies-Bouldin and scores against the truth. The verdict, statuses and "
            "misfiled rows count each row once, so that weights cannot make a gap look more certain. So do "
            "Dunn, DISCO, DBCV, stability, keywords and the check of batches, which cannot use weights."
        )
        yield Note("weighted", message + " A pipeline's steps are fitted without them." * bool(study.steps))
    n_rows, described = study.space.n_rows, len(study.sample().rows)
    if (tested := study.multimodality_rows(_effective_count(clusters))) < n_rows:
        message = f"The verdict comes from a random sample of {tested:,} rows, which can miss a tiny group"
        if islands.clusters.any():
            message += ", and from measuring some small clusters against every row"
        if described < n_rows:
            what = "plots, profiles and table of rows" if study.dataset.streamed else "plots and profiles"
            message += f"; the {what} come from at most {described:,}"
        message += ". Scores, sizes and centres use every row. rng= (--seed) sets the draw."
        yield Note("sampled", message)
    if clusters.n_clusters > MOST_DESCRIBED:
        yield Note("largest_described", f"Only the {MOST_DESCRIBED} largest clusters are described in words.")
