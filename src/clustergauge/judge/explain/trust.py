"""Find the misfiled rows, each row's side of a split, and the words that explain a split or a merge."""

from dataclasses import dataclass

import numpy as np

from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted
from ...data.labels.codes import Partition
from ...diagnosis.status import Diagnosis, merged_sets
from ...duplicates.distinct import Distinct
from ...geometry.space import Sample
from ...neighbors.graph import graph_note
from ...neighbors.index import NeighborIndex
from ...neighbors.reference_rows import reference_count
from ...neighbors.searches.cells import EXACT_UP_TO
from ...neighbors.vote import extend_labels
from ...separation.misfiled import Votes, vote
from ..judging import Judged
from ..scoring import Scoring
from ..study import Study
from .keywords import WordCounts
from .markers import Moments, group_codes

_ALL_CHECKED_UP_TO = 10_000  # With more distinct rows, only the best candidate's rows are checked.
_MOST_CONTRASTED = 200  # this many clusters of each status get words for their two sides


@dataclass(frozen=True)
class Trust:
    """Each cluster's status, each row's support from its neighbours, and notes on how both were sampled."""

    diagnoses: list[Diagnosis]  # by code
    votes: Votes | None  # the vote on each of ``Scoring.held``, or None if it was skipped
    parts: Array  # for each of those rows, its side of a cluster to split, or -1
    decisions: list[Note]


def trust_of(scoring: Scoring, judged: Judged, is_chosen: bool) -> Trust:
    """Return each row's vote and side. Unless ``is_chosen``, the vote is skipped on large data."""
    study, held, members = scoring.study, scoring.held, scoring.held_clusters
    distinct, votes = Distinct.of(held.space, members.codes), None
    n_reference = reference_count(held.space, members.n_clusters)
    if is_chosen or len(distinct.rows) <= min(n_reference, _ALL_CHECKED_UP_TO):
        votes = checked_rows(study, held, members.codes, distinct, judged.diagnoses)
    n_rows, sentences = study.space.n_rows if scoring.streamed else len(distinct.rows), []
    if (n_examined := len(judged.examined.sample.rows)) < study.space.n_rows:
        sentences.append(f"The quality, verdict and statuses come from a sample of {n_examined:,} rows.")
    if votes is None:
        sentences.append("To save time, only the best candidate's rows are checked. Use evaluate for others.")
    elif n_reference < n_rows:
        sentences.append(f"Rows are checked against their neighbours in a sample of about {n_reference:,}.")
    notes = [Note("sampled_neighbours", " ".join(sentences))] if sentences else []
    if is_chosen and (linked := judged.examined.structure.linked).n_rows > EXACT_UP_TO:
        recall = NeighborIndex(linked).recall()
        notes += [graph_note("Clusters and rows were checked", "the rows", recall)] if recall else []
    if n_blank := int(np.sum(distinct.stand_ins < 0)):
        what = "nearly all values missing" if held.space.kind.is_mixed else "only zeros"
        message = f"Statuses and the check of rows leave out {counted(n_blank, 'row')} with {what}."
        notes.append(Note("blank_rows", f"{message} Such a row would seem near to every other."))
    return Trust(
        judged.diagnoses, votes, parts_of(held, members, judged), notes if members.n_clusters else []
    )


def checked_rows(
    study: Study, held: Sample, codes: Array, distinct: Distinct, diagnoses: list[Diagnosis]
) -> Votes:
    """Return the neighbours' vote. It suggests no move between mingled clusters, or into a scattered one."""
    votes = vote(held.space, codes, distinct, study.sample(study.multimodality_rows()).space, study.seed)
    # Each array has one more entry at its end, which the code -1 of the noise selects.
    sets = merged_sets(
        np.array([each.partner if each.cause == "mingled" else -1 for each in diagnoses] + [-1])
    )
    is_scattered = np.array([each.status == "scattered" for each in diagnoses] + [False])
    votes.suggested[(sets[codes] == sets[votes.suggested]) | is_scattered[votes.suggested]] = -1
    return votes


def parts_of(held: Sample, members: Partition, judged: Judged) -> Array:
    """Return each held row's side of a cluster to split. A row on no side takes its nearest row's."""
    sides, parts = judged.sides, np.full(len(held.rows), -1, np.int32)
    places = held.rows.searchsorted(judged.examined.rows)
    # The row that stands for a set of copies may itself have another label than most of them.
    is_known = (sides.parts >= 0) & (members.codes[places] == sides.codes)
    parts[places[is_known]] = sides.parts[is_known]
    for code in np.unique(sides.codes[is_known]).tolist():
        rows = members.members(code)
        if len(known := np.flatnonzero(parts[rows] >= 0)) < len(rows):
            parts[rows] = extend_labels(held.space.subset(rows), known, parts[rows[known]])
    return parts


def side_sizes(members: Partition, trust: Trust) -> dict[int, list[int]]:
    """Return, by cluster code, the number of rows on each side of its split."""
    split = np.unique(members.codes[trust.parts >= 0]).tolist()
    return {code: np.bincount(trust.parts[members.members(code)]).tolist() for code in split}


def side_words(scoring: Scoring, trust: Trust) -> dict[int, list[list[str]]]:
    """Return, by cluster code, the keywords or markers that tell apart the sides of its split or merge."""
    study, members, words = scoring.study, scoring.held_clusters, dict[int, list[list[str]]]()
    if not (study.dataset.metadata.prose or study.dataset.metadata.features):
        return words
    for cause in ("mixed", "piece"):
        sides, pairs = dict[tuple[int, int], Array](), {}
        by_size = np.argsort(-members.sizes, kind="stable").tolist()
        for code in [code for code in by_size if trust.diagnoses[code].cause == cause][:_MOST_CONTRASTED]:
            partner = trust.diagnoses[code].partner
            pairs[code] = ((code, 0), (code, 1)) if cause == "mixed" else ((code, -1), (partner, -1))
            for own, part in pairs[code]:
                rows = members.members(own)
                sides[own, part] = scoring.held.rows[rows if part < 0 else rows[trust.parts[rows] == part]]
        places = {key: place for place, key in enumerate(sides)}
        found = _contrasts(study, list(sides.values()), [(places[a], places[b]) for a, b in pairs.values()])
        words.update(zip(pairs, found, strict=True))
    return words


def _contrasts(study: Study, sides: list[Array], pairs: list[tuple[int, int]]) -> list[list[list[str]]]:
    """Return the words of both sides of each pair. The sides are disjoint sets of rows."""
    metadata = study.dataset.metadata
    if not pairs:
        return []
    groups = group_codes(sides, study.space.n_rows, -1)
    if metadata.prose:
        counts = WordCounts(metadata, [*sides, np.flatnonzero(groups < 0)])
        return [[counts.keywords([a], b), counts.keywords([b], a)] for a, b in pairs]
    features = max(metadata.features, key=lambda each: each.are_gene_like)
    moments = Moments.of(features, study.per_input_row(groups, -1), len(sides))
    return [
        [[each["name"] for each in moments.markers(*pair)] for pair in ((a, b), (b, a))] for a, b in pairs
    ]
