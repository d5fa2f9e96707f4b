"""Assemble one labeling's ``Evaluation``."""

from typing import Any

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from ..data.labels import Labels, Partition
from ..structure.valleys import FEW_ROWS
from ..structure.verdict import judge
from .clusterers import Density, notes_on, parameters_of
from .explain import findings, tables
from .explain.pictures import k_distances_of, picture_of
from .explain.profiles import MOST_DESCRIBED, centres_of, profiles_of
from .results import Evaluation
from .scoring import Scoring
from .stability import unstable
from .study import Study


def assess(
    study: Study, name: str, labels: Labels, clusterer: Any = None, stability: Array | None = None
) -> Evaluation:
    dataset, space = study.dataset, study.space
    scoring = Scoring(study, space, labels, study.truth)
    scores, clusters = scoring.all(), scoring.clusters
    if stability is not None:
        scoring.by_cluster["stability"] = stability
    centres = centres_of(study, clusters)
    profiles = profiles_of(study, clusters, centres)
    surveyed, survey = study.survey(_fineness(clusters))
    about_labels, about_data = list(findings.about_labels(scoring, scores)), findings.about_data(study)
    drowned = {"dominant_column", "rows_nearer_another"} <= {note.code for note in about_labels + about_data}
    judgement = judge(survey, np.asarray(clusters.codes[surveyed]), clusters, drowned)

    k_distances = None
    if isinstance(clusterer, Density):
        k_distances = k_distances_of(study, clusterer.radius(space), clusterer.min_samples)
    noise = None
    if clusters.n_left_out:
        words = (
            profiles.records[-1]
            if -1 in profiles.codes
            else {"traits": [], "common_values": [], "description": ""}
        )
        noise = {"size": clusters.n_left_out, "share": clusters.n_left_out / space.n_rows, **words}
    return Evaluation(
        name=name,
        labels=tables.input_labels(scoring),
        n_rows=space.n_rows,
        n_skipped=len(dataset.skipped),
        n_clusters=clusters.n_clusters,
        n_noise=clusters.n_left_out,
        space={
            "metric": space.metric
            if isinstance(space.metric, str)
            else getattr(space.metric, "__name__", "custom"),
            "scale": space.scale,
            "columns": dataset.columns,
            "noise": study.noise,
            "unit": "km" if dataset.in_degrees else None,
        },
        scores=scores,
        clusters=tables.cluster_table(scoring, centres, profiles),
        points=tables.point_table(scoring),
        noise=noise,
        contingency=None if study.truth is None else tables.contingency_frame(scoring),
        verdict=judgement.verdict,
        evidence=judgement.evidence,
        findings=[
            *judgement.findings,
            *about_labels,
            *(() if stability is None else unstable(stability, clusters.names)),
            *about_data,
        ],
        decisions=[
            *dataset.decisions,
            *(() if clusterer is None else notes_on(clusterer, space)),
            *scoring.decisions,
            *_sampling_notes(study, clusters),
        ],
        parameters=None if clusterer is None else parameters_of(clusterer),
        _picture=picture_of(scoring, profiles, k_distances),
    )


def _fineness(clusters: Partition) -> int:
    """The count of clusters to size the verdict's sample for. A small second cluster asks as much as many."""
    second = int(np.sort(clusters.sizes)[-2]) if clusters.n_clusters > 1 else 0
    return max(clusters.n_clusters, clusters.n_members // second if second >= FEW_ROWS else 0)


def _sampling_notes(study: Study, clusters: Partition) -> list[Note]:
    n_rows, described = study.space.n_rows, len(study.sample().rows)
    surveyed = study.survey_rows(_fineness(clusters))
    notes = []
    if surveyed < n_rows:
        message = f"The verdict comes from a random sample of {surveyed:,} rows, which can miss a tiny group"
        if described < n_rows:
            what = (
                "the plots, profiles and table of rows"
                if study.dataset.streamed
                else "the plots and profiles"
            )
            message += f"; {what} come from at most {described:,}"
        notes.append(
            Note(
                "sampled", f"{message}. Scores, sizes and centres use every row. rng= (--seed) sets the draw."
            )
        )
    if clusters.n_clusters > MOST_DESCRIBED:
        notes.append(
            Note("largest_described", f"Only the {MOST_DESCRIBED} largest clusters are described in words.")
        )
    return notes
