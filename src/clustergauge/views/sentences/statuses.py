"""The sentences that say why each cluster has its status."""

from typing import Any

from ..._base.words import counted, listed, percent
from ...duplicates.distinct import FEWEST_JUDGED
from ...judge.results import EvaluationRecord
from ...separation.status import Diagnosis

LOOSE = 0.5  # A sound cluster that holds a smaller share of its rows' neighbours may be a catch-all.
_WORTH_NAMING = 0.05  # the share of a sound cluster's neighbours that another must hold to be named
_PART_WORDS = 3  # the keywords or markers that are quoted for each side of a split or a merge


def status_evidence(result: EvaluationRecord) -> list[str]:
    """Return the ``evidence`` column of the table of clusters."""
    names, sizes = result.clusters["label"].tolist(), result.clusters["size"].tolist()
    return [
        _evidence(diagnosis, names, sizes[code], result._side_words.get(code, [[], []]))
        for code, diagnosis in enumerate(result._diagnoses)
    ]


def _sides(found: Diagnosis, part_words: list[list[str]]) -> str:
    """Return the two sides of a split, as in "60% (apple, pear) and 40% (oak)"."""
    shares = [percent(len(part) / sum(map(len, found.parts))) for part in found.parts]
    words = [f" ({', '.join(each[:_PART_WORDS])})" * bool(each) for each in part_words]
    return listed([share + quoted for share, quoted in zip(shares, words, strict=True)])


def _evidence(found: Diagnosis, names: list[Any], size: int, part_words: list[list[str]]) -> str:
    if found.cause == "not_examined":
        return "It was not examined, because these clusters are not the best candidate's."
    if found.cause == "few_rows":
        if size >= FEWEST_JUDGED:
            return f"Fewer than {FEWEST_JUDGED} of its rows could be examined, which is too few to judge."
        return f"It has {counted(size, 'row')}, and a test needs {FEWEST_JUDGED}."
    own, other = f"{percent(found.own)} of its rows' neighbours are in it", names[found.partner]
    match found.cause:
        case "apart":
            touches = f", and {percent(found.toward)} in {other}" if found.toward >= _WORTH_NAMING else ""
            loose = " That is low, but far above chance." * (found.own < LOOSE)
            return f"{own}{touches}.{loose} No gap runs through it."
        case "unseen_gap":
            return f"{own}. A gap separates it from {other}, though the verdict's test missed that gap."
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
            return f"No gap separates it from {other}, and the verdict finds none between any two clusters."
        case "low_cut_ratio":
            links = f"Neighbours link across the gap {percent(found.cut_ratio)} as often as within a part."
            links = links if found.cut_ratio > 1e-9 else "No row has a neighbour across the gap."
            return f"A gap splits its rows into {_sides(found, part_words)}. {links}"
        case "valley":
            cut = f" It splits most easily into {_sides(found, part_words)}." if found.parts else ""
            return f"It has two or more density peaks, with a valley between them.{cut}"
        case "no_partner":
            chance = percent(found.by_chance)
            return f"Only {own}, against {chance} by chance. The rest are spread over other clusters."
        case "fragmented":
            return f"It falls into pieces of under {FEWEST_JUDGED} rows that are not each other's neighbours."
    return "The verdict finds no real clusters, so there is no evidence for this one."
