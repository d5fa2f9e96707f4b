"""Why each cluster has its status, in a sentence."""

from typing import Any

import numpy as np

from ..._base.types import Array
from ..._base.words import counted, listed, percent
from ...data.labels.codes import Partition
from ...duplicates.distinct import FEWEST_JUDGED
from ...separation.status import Diagnosis
from ..study import Study
from .keywords import keywords_of
from .markers import Moments

NO_CLUSTERS = "The verdict finds no real clusters, so nothing bears this one out."
LOOSE = 0.5  # of a sound cluster's neighbours, in it; with fewer it may be a catch-all
_WORTH_NAMING = 0.05  # of a sound cluster's neighbours, in one other
_PART_WORDS, _MOST_PARTED = 3, 50  # words for each of two sides, and the clusters that get any


def evidence_of(study: Study, clusters: Partition, diagnoses: list[Diagnosis]) -> list[str]:
    words: dict[int, list[list[str]]] = {}
    for status in ("split", "merge"):
        codes = [code for code, each in enumerate(diagnoses) if each.parts and each.status == status][
            :_MOST_PARTED
        ]
        words.update(zip(codes, _part_words(study, [diagnoses[code].parts for code in codes]), strict=True))
    names, sizes = clusters.names.tolist(), clusters.sizes.tolist()
    return [
        _evidence(each, names, sizes[code], words.get(code, [[], []])) for code, each in enumerate(diagnoses)
    ]


def _part_words(study: Study, pairs: list[tuple[Array, ...]]) -> list[list[list[str]]]:
    """What tells each of two sides from the other. Any two sides are the same rows, or share none."""
    dataset, beside = study.dataset, study.dataset.beside
    if beside.prose or not beside.features or not pairs:
        return [keywords_of(beside, sides) if beside.prose else [[], []] for sides in pairs]
    groups, places = np.full(len(dataset.index), -1), np.arange(len(dataset.index))[dataset.used]
    for group, rows in enumerate(rows for sides in pairs for rows in sides):
        groups[places[rows]] = group
    moments = Moments.of(max(beside.features, key=lambda each: each.are_many), groups, 2 * len(pairs))
    sides = ([int(groups[places[rows[0]]]) for rows in pair] for pair in pairs)
    return [
        [[marker["name"] for marker in moments.markers(*order)] for order in (both, both[::-1])]
        for both in sides
    ]


def _sides(found: Diagnosis, part_words: list[list[str]]) -> str:
    whole = sum(map(len, found.parts))
    return listed(
        [
            percent(len(part) / whole) + f" ({', '.join(words[:_PART_WORDS])})" * bool(words)
            for part, words in zip(found.parts, part_words, strict=True)
        ]
    )


def _evidence(found: Diagnosis, names: list[Any], size: int, part_words: list[list[str]]) -> str:
    if found.cause == "few_rows":
        if size >= FEWEST_JUDGED:
            return f"Fewer than {FEWEST_JUDGED} of its rows could be examined, which is too few to judge."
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
            ours, theirs = (listed(words[:_PART_WORDS]) for words in part_words)
            differences = f" It has more {ours}." * bool(ours) + f" {other} has more {theirs}." * bool(theirs)
            return (
                f"It and {other} are two sides of one group: rows are no sparser on their border than inside "
                f"them. {own}, and {percent(found.toward)} in {other}.{differences}"
            )
        case "no_gap":
            return f"No gap parts it from {other}, or any of these clusters from the rest."
        case "seam":
            links = f"Rows link across it {percent(found.seam)} as much as within a part."
            return f"A gap parts its rows into {_sides(found, part_words)}. " + (
                links if found.seam > 1e-9 else "No row has a neighbour across it."
            )
        case "valley":
            cut = f" It parts most easily into {_sides(found, part_words)}." if found.parts else ""
            return f"It holds two peaks of density or more, with a valley between them.{cut}"
        case "no_partner":
            return (
                f"Only {own}, where chance gives {percent(found.by_chance)}. The rest are spread over other "
                "clusters."
            )
        case "crumbs":
            return f"It falls into pieces of under {FEWEST_JUDGED} rows that are not each other's neighbours."
    return NO_CLUSTERS
