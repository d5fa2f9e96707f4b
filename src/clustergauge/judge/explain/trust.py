"""Which clusters and rows to trust, as columns of their tables."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted
from ...data.labels.codes import Partition
from ...geometry.space import Space
from ...neighbors.reference_rows import reference_count
from ...separation.connectivity import Connectivity
from ...separation.misfiled import Votes, vote
from ...separation.multimodality import Multimodality
from ...separation.status import Diagnosis, Gaps, diagnose, merged_sets
from ...separation.verdict import Judgement, LooksLikeTwo, NoGap
from ..study import Study


@dataclass(frozen=True)
class Trust:
    diagnoses: list[Diagnosis]  # by code
    votes: Votes | None  # of the rows that have values of their own
    decisions: list[Note]


def _held(study: Study, clusters: Partition) -> tuple[Space, Array]:
    """The rows in memory, which for streamed data are the study's sample, and their codes."""
    if not study.dataset.streamed:
        return study.space, np.asarray(clusters.codes, np.int32)
    return study.sample().space, np.asarray(clusters.codes_at(study.sample().rows), np.int32)


def connectivity_of(study: Study, clusters: Partition, multimodality: Multimodality) -> Connectivity:
    return Connectivity(*_held(study, clusters), clusters.n_clusters, multimodality, study.seed)


def trust_of(
    study: Study, clusters: Partition, connectivity: Connectivity, judgement: Judgement, is_chosen: bool
) -> Trust:
    (space, codes), diagnoses = _held(study, clusters), diagnose(connectivity, _gaps_of(judgement, clusters))
    if study.dataset.streamed:
        rows = study.sample().rows
        diagnoses = [replace(each, parts=tuple(rows[part] for part in each.parts)) for each in diagnoses]
    n_voters, n_distinct = reference_count(space, clusters.n_clusters), len(connectivity.distinct.rows)
    votes = None
    if is_chosen or n_voters >= n_distinct:
        votes = vote(
            space, codes, connectivity.distinct, study.sample(study.multimodality_rows()).space, study.seed
        )
        votes.suggested[_is_idle(votes.suggested, codes, diagnoses)] = -1
    n_rows = study.space.n_rows if study.dataset.streamed else n_distinct
    notes = _sampling_notes(n_rows, len(connectivity.rows), n_voters, votes is not None)
    if n_blank := int(np.sum(connectivity.distinct.stand_ins < 0)):
        what = "nearly all values missing" if space.kind.is_mixed else "only zeros"
        message = f"Statuses and the check of rows leave out {counted(n_blank, 'row')} with {what}."
        notes.append(Note("blank_rows", f"{message} Such a row would seem near to every other."))
    return Trust(diagnoses, votes, notes if clusters.n_clusters else [])


def _is_idle(suggested: Array, codes: Array, diagnoses: list[Diagnosis]) -> Array:
    """Whether each move is between clusters whose rows are mingled, or into one that is to be dissolved."""
    # The last of each is the noise's.
    sets = merged_sets(
        np.array([each.partner if each.cause == "mingled" else -1 for each in diagnoses] + [-1])
    )
    is_strewn = np.array([each.status == "scattered" for each in diagnoses] + [False])
    return (sets[codes] == sets[suggested]) | is_strewn[suggested]


def _gaps_of(judgement: Judgement, clusters: Partition) -> Gaps:
    places = {name: code for code, name in enumerate(clusters.names.tolist())}

    def codes_of(names: Array) -> Array:
        return np.array([places[name] for name in names.tolist()], int)

    joined, double = list[Array](), np.empty(0, int)
    for finding in judgement.findings:
        if isinstance(finding, NoGap):
            joined = (
                [np.arange(len(places))] if finding.joined is None else list(map(codes_of, finding.joined))
            )
        elif isinstance(finding, LooksLikeTwo):
            double = codes_of(finding.clusters)
    return Gaps(judgement.verdict == "none", joined, double)


def _sampling_notes(n_rows: int, n_examined: int, n_voters: int, has_votes: bool) -> list[Note]:
    parts = (
        [f"Each cluster's status comes from a sample of {n_examined:,} rows."] if n_examined < n_rows else []
    )
    if not has_votes:
        parts.append(
            "With this many rows, only the best candidate has each checked. evaluate checks any other."
        )
    elif n_voters < n_rows:
        parts.append(f"Rows are checked against their neighbours among a sample of about {n_voters:,}.")
    return [Note("sampled_neighbours", " ".join(parts))] if parts else []
