"""Which clusters and rows to trust, as columns of their tables."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted, listed, percent
from ...data.labels import Partition
from ...geometry.space import Space
from ...structure.bonds import FEWEST_JUDGED, Bonds
from ...structure.misfiled import Votes, vote, voter_count
from ...structure.status import Diagnosis, Gaps, diagnose
from ...structure.survey import Survey
from ...structure.verdict import Judgement, LooksLikeTwo, NoGap
from ..study import Study
from .keywords import keywords_of
from .markers import Moments

_NO_CLUSTERS = "The verdict finds no real clusters, so nothing bears this one out."
LOOSE = 0.5  # of a sound cluster's neighbours, in it; with fewer it may be a catch-all
_WORTH_NAMING = 0.05  # of a sound cluster's neighbours, in one other
_PART_WORDS, _MOST_PARTED = 3, 50  # words for each side of a split, and the splits that get any


@dataclass(frozen=True)
class Trust:
    diagnoses: list[Diagnosis]  # by code
    evidence: list[str]
    votes: Votes | None  # of the rows that have values of their own
    decisions: list[Note]


def _held(study: Study, clusters: Partition) -> tuple[Space, Array]:
    """The rows in memory, which for streamed data are the study's sample, and their codes."""
    if not study.dataset.streamed:
        return study.space, np.asarray(clusters.codes, np.int32)
    return study.sample().space, np.asarray(clusters.codes[study.sample().rows], np.int32)


def bonds_of(study: Study, clusters: Partition, survey: Survey) -> Bonds:
    return Bonds(*_held(study, clusters), clusters.n_clusters, survey.has_steps, study.seed)


def trust_of(study: Study, clusters: Partition, bonds: Bonds, judgement: Judgement, is_chosen: bool) -> Trust:
    (space, codes), diagnoses = _held(study, clusters), diagnose(bonds, _gaps_of(judgement, clusters))
    if study.dataset.streamed:
        rows = study.sample().rows
        diagnoses = [replace(each, parts=tuple(rows[part] for part in each.parts)) for each in diagnoses]
    n_voters = voter_count(space, clusters.n_clusters)
    votes = None
    if is_chosen or n_voters == space.n_rows:
        votes = vote(space, codes, study.sample(study.survey_rows()).space, study.seed)
        votes.suggested[_is_idle(votes.suggested, codes, diagnoses)] = -1
    names = clusters.names.tolist()
    parted = [code for code, each in enumerate(diagnoses) if each.parts][:_MOST_PARTED]
    words = dict(zip(parted, _part_words(study, [diagnoses[code].parts for code in parted]), strict=True))
    evidence = [
        _evidence(each, names, int(clusters.sizes[code]), words.get(code, []))
        for code, each in enumerate(diagnoses)
    ]
    notes = _sampling_notes(study.space.n_rows, len(bonds.rows), n_voters, votes is not None)
    return Trust(diagnoses, evidence, votes, notes if clusters.n_clusters else [])


def _is_idle(suggested: Array, codes: Array, diagnoses: list[Diagnosis]) -> Array:
    """Whether each move is between clusters that are to be merged, or into one that is to be dissolved."""
    partners = np.array(
        [each.partner if each.status == "merge" else -2 for each in diagnoses] + [-2], np.int32
    )
    is_strewn = np.array([each.status == "scattered" for each in diagnoses] + [False])
    return (partners[codes] == suggested) | (partners[suggested] == codes) | is_strewn[suggested]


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


def _part_words(study: Study, splits: list[tuple[Array, ...]]) -> list[list[list[str]]]:
    """For each side of each split, the keywords or markers that tell it from the other."""
    dataset, beside = study.dataset, study.dataset.beside
    if beside.prose or not beside.features or not splits:
        return [keywords_of(beside, sides) if beside.prose else [] for sides in splits]
    groups, places = np.full(len(dataset.index), -1), np.arange(len(dataset.index))[dataset.used]
    for group, rows in enumerate(rows for sides in splits for rows in sides):
        groups[places[rows]] = group
    moments = Moments.of(max(beside.features, key=lambda each: each.are_many), groups, 2 * len(splits))
    return [
        [[marker["name"] for marker in moments.markers(side, side ^ 1)] for side in (first, first + 1)]
        for first in range(0, 2 * len(splits), 2)
    ]


def _evidence(found: Diagnosis, names: list[Any], size: int, part_words: list[list[str]]) -> str:
    if found.cause == "few_rows":
        if size >= FEWEST_JUDGED:
            return f"Fewer than {FEWEST_JUDGED} of its rows were in the sample, which is too few to judge."
        return f"It has {counted(size, 'row')}, and a test needs {FEWEST_JUDGED}."
    own, other = f"{percent(found.own)} of its rows' neighbours are in it", names[found.partner]
    match found.cause:
        case "apart":
            touches = f", and {percent(found.toward)} in {other}" if found.toward >= _WORTH_NAMING else ""
            loose = " That is loose, but far above chance." * (found.own < LOOSE)
            return f"{own}{touches}.{loose} No gap runs through it."
        case "unseen_gap":
            return f"{own}, and a gap that the verdict's few axes miss parts it from {other}."
        case "mingled":
            return f"Its rows lie among those of {other}: {own}, and {percent(found.toward)} in {other}."
        case "slice":
            return (
                f"It and {other} are two sides of one group: rows are no sparser on their border than inside "
                f"them. {own}, and {percent(found.toward)} in {other}."
            )
        case "no_gap":
            return f"No gap parts it from {other}, or any of these clusters from the rest."
        case "seam":
            whole = sum(map(len, found.parts))
            sides = [percent(len(part) / whole) for part in found.parts]
            for place, words in enumerate(part_words):
                sides[place] += f" ({', '.join(words[:_PART_WORDS])})" if words else ""
            links = (
                f"{percent(found.seam)} as many links cross it as cross a side"
                if found.seam > 1e-9
                else ("no link between neighbours crosses it")
            )
            return f"A gap parts its rows into {listed(sides)}: {links}."
        case "valley":
            return "It holds two peaks of density or more, with a valley between them."
        case "no_partner":
            return (
                f"Only {own}, where chance gives {percent(found.by_chance)}. The rest are spread over other "
                "clusters."
            )
        case "crumbs":
            return f"It falls into pieces of under {FEWEST_JUDGED} rows that are not each other's neighbours."
    return _NO_CLUSTERS


def doubted(clusters: pd.DataFrame) -> pd.DataFrame:
    """The table of a labeling whose verdict has been overruled."""
    kept = clusters["status"] != "sound"
    return clusters.assign(
        status=clusters["status"].where(kept, "unsure"),
        evidence=clusters["evidence"].where(kept, _NO_CLUSTERS),
    )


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
