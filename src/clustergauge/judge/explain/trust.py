"""Find each cluster's status and the misfiled rows, and the words that explain a split or a merge."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted
from ...data.labels.codes import Partition
from ...neighbors.graph import graph_note
from ...neighbors.index import NeighborIndex
from ...neighbors.reference_rows import reference_count
from ...neighbors.searches.cells import EXACT_UP_TO
from ...separation.connectivity import Connectivity
from ...separation.misfiled import Votes, vote
from ...separation.status import Diagnosis, Gaps, diagnose, merged_sets
from ...separation.verdict import Judgement, LooksLikeTwo, NoGap
from ..scoring import Scoring
from ..study import Study
from .keywords import keywords_of
from .markers import Moments, group_codes

_ALL_EXAMINED_UP_TO = 10_000  # With more distinct rows, only the best candidate gets statuses.
_MOST_CONTRASTED = 50  # this many clusters of each status get words for their two sides


@dataclass(frozen=True)
class Trust:
    """Each cluster's status, each row's support from its neighbours, and notes on how both were sampled."""

    diagnoses: list[Diagnosis]  # by code
    votes: Votes | None  # the vote on each of ``Scoring.held``, or None if it was skipped
    decisions: list[Note]


def trust_of(scoring: Scoring, connectivity: Connectivity, judgement: Judgement, is_chosen: bool) -> Trust:
    """Return each cluster's status, and the vote of each row's neighbours on its label.

    Unless ``is_chosen``, the vote is skipped if it would need a sample, and the statuses too on large data.
    """
    study, clusters, codes = scoring.study, scoring.clusters, scoring.held_clusters.codes
    rows, space, distinct = scoring.held.rows, scoring.held.space, connectivity.distinct
    if not is_chosen and len(distinct.rows) > _ALL_EXAMINED_UP_TO:
        message = (
            "To save time, only the best candidate's clusters and rows are examined. Use evaluate for others."
        )
        unexamined = [Diagnosis("unsure", "not_examined")] * clusters.n_clusters
        return Trust(unexamined, None, [Note("sampled_neighbours", message)])
    diagnoses, votes = diagnose(connectivity, _gaps_of(judgement, clusters)), None
    if scoring.streamed:
        diagnoses = [replace(each, parts=tuple(rows[part] for part in each.parts)) for each in diagnoses]
    n_reference = reference_count(space, clusters.n_clusters)
    if is_chosen or n_reference >= len(distinct.rows):
        votes = vote(space, codes, distinct, study.sample(study.multimodality_rows()).space, study.seed)
        votes.suggested[_is_pointless(votes.suggested, codes, diagnoses)] = -1
    n_rows, sentences = study.space.n_rows if scoring.streamed else len(distinct.rows), []
    if len(connectivity.rows) < n_rows:
        sentences.append(f"Each cluster's status comes from a sample of {len(connectivity.rows):,} rows.")
    if votes is None:
        sentences.append("To save time, only the best candidate's rows are checked. Use evaluate for others.")
    elif n_reference < n_rows:
        sentences.append(f"Rows are checked against their neighbours in a sample of about {n_reference:,}.")
    notes = [Note("sampled_neighbours", " ".join(sentences))] if sentences else []
    if votes is not None and len(connectivity.rows) > EXACT_UP_TO and connectivity.judged.any():
        recall = NeighborIndex(connectivity.space).recall()
        notes += [graph_note("Clusters and rows were checked", "the rows", recall)] if recall else []
    if n_blank := int(np.sum(distinct.stand_ins < 0)):
        what = "nearly all values missing" if space.kind.is_mixed else "only zeros"
        message = f"Statuses and the check of rows leave out {counted(n_blank, 'row')} with {what}."
        notes.append(Note("blank_rows", f"{message} Such a row would seem near to every other."))
    return Trust(diagnoses, votes, notes if clusters.n_clusters else [])


def _is_pointless(suggested: Array, codes: Array, diagnoses: list[Diagnosis]) -> Array:
    """Return whether each suggested move is between two mingled clusters, or into a scattered cluster."""
    # Each array has one more entry at its end, which the code -1 of the noise selects.
    partners = np.array([each.partner if each.cause == "mingled" else -1 for each in diagnoses] + [-1])
    is_scattered = np.array([each.status == "scattered" for each in diagnoses] + [False])
    sets = merged_sets(partners)
    return (sets[codes] == sets[suggested]) | is_scattered[suggested]


def _gaps_of(judgement: Judgement, clusters: Partition) -> Gaps:
    """Return the verdict's findings about density gaps, with the clusters' codes in place of their names."""
    places = {name: code for code, name in enumerate(clusters.names.tolist())}

    def codes_of(names: Array) -> Array:
        return np.array([places[name] for name in names.tolist()], int)

    joined, double = list[Array](), np.empty(0, int)
    for finding in judgement.findings:
        if isinstance(finding, NoGap):
            joined = list(map(codes_of, [clusters.names] if finding.joined is None else finding.joined))
        elif isinstance(finding, LooksLikeTwo):
            double = codes_of(finding.clusters)
    return Gaps(judgement.verdict == "none", joined, double)


def side_words(study: Study, diagnoses: list[Diagnosis]) -> dict[int, list[list[str]]]:
    """Return, by cluster code, the keywords or markers that tell apart the sides of its split or merge."""
    words: dict[int, list[list[str]]] = {}
    for status in ("split", "merge"):
        codes = [code for code, each in enumerate(diagnoses) if each.parts and each.status == status]
        pairs = [diagnoses[code].parts for code in codes[:_MOST_CONTRASTED]]
        words.update(zip(codes, _contrast(study, pairs), strict=False))
    return words


def _contrast(study: Study, pairs: list[tuple[Array, ...]]) -> list[list[list[str]]]:
    """Return the words of both sides of each pair. Any two sides must be the same rows or be disjoint."""
    metadata = study.dataset.metadata
    if metadata.prose or not metadata.features or not pairs:
        return [keywords_of(metadata, sides) if metadata.prose else [[], []] for sides in pairs]
    groups = group_codes([rows for sides in pairs for rows in sides], study.space.n_rows, -1)
    features = max(metadata.features, key=lambda each: each.are_gene_like)
    moments = Moments.of(features, study.per_input_row(groups, -1), 2 * len(pairs))

    def markers(inside: Array, outside: Array) -> list[str]:
        return [each["name"] for each in moments.markers(groups[inside[0]], groups[outside[0]])]

    return [[markers(first, second), markers(second, first)] for first, second in pairs]
