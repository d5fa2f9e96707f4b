"""The sentences that say why each cluster has its status."""

from typing import Any

from ..._base.words import counted, listed, percent
from ...diagnosis.status import Diagnosis
from ...judge.results import EvaluationRecord
from ...separation.tuned import FEWEST_JUDGED

LOOSE = 0.5  # A sound cluster that holds a smaller share of its rows' neighbours may be a catch-all.
_WORTH_NAMING = 0.05  # the share of a cluster's neighbours that another must hold to be named
_PART_WORDS = 3  # the keywords or markers that are quoted for each side of a split or a merge


def status_evidence(result: EvaluationRecord) -> list[str]:
    """Return the ``evidence`` column of the table of clusters."""
    names, sizes = result.clusters["label"].tolist(), result.clusters["size"].tolist()
    return [
        _evidence(
            found,
            names,
            sizes[code],
            result._side_sizes.get(code, []),
            result._side_words.get(code, [[], []]),
        )
        for code, found in enumerate(result._diagnoses)
    ]


def _sides(sizes: list[int], words: list[list[str]]) -> str:
    """Return the two largest sides of a split, as in "60% (apple, pear) and 40% (oak)"."""
    quoted = [f" ({', '.join(each[:_PART_WORDS])})" * bool(each) for each in words]
    sides = [percent(size / sum(sizes)) + own for size, own in zip(sizes, quoted, strict=False)]
    return listed(sides + [counted(len(sizes) - 2, "more part")] * (len(sizes) > 2))


def _evidence(found: Diagnosis, names: list[Any], size: int, sides: list[int], words: list[list[str]]) -> str:
    if found.cause == "few_rows":
        if size >= FEWEST_JUDGED:
            return f"Fewer than {FEWEST_JUDGED} of its rows could be examined, which is too few to judge."
        return f"It has {counted(size, 'row')}, and a test needs {FEWEST_JUDGED}."
    other = names[found.partner]
    own = f"{percent(found.own)} of its rows' neighbours are in it"
    own += f", and {percent(found.toward)} in {other}" * (found.toward >= _WORTH_NAMING)
    match found.cause:
        case "one_group":
            return f"It matches one of the data's own groups, with an overlap of {found.overlap:.2f}. {own}."
        case "island":
            return "Its rows are far nearer to each other than to any other row."
        case "mingled":
            return f"Its rows lie among those of {other}: {own}."
        case "piece":
            ours, theirs = (listed(each[:_PART_WORDS]) for each in words)
            differences = f" It has more {ours}." * bool(ours) + f" {other} has more {theirs}." * bool(theirs)
            return (
                f"It is a piece of a group: its rows and those of {other} fall in one group "
                f"{percent(found.together)} of the time. {own}.{differences}"
            )
        case "mixed":
            how_often = (
                f"only {percent(found.together)} of the time" if found.together > 1e-9 else "at no level"
            )
            return f"It splits into {_sides(sides, words)}, whose rows fall in one group {how_often}."
        case "spread":
            return (
                f"Its rows belong to no one group. {own}; chance would put {percent(found.by_chance)} in it."
            )
        case "one_mass":
            return f"The data is one mass, so no gap separates it from {other}."
        case "subgroup":
            return f"It and {other} are parts of one larger group, but the density dips between them. {own}."
        case "unclear":
            return (
                f"It matches no group well (overlap {found.overlap:.2f}), but neither a split nor a merge "
                f"would help. {own}."
            )
    return "There is no other cluster to tell it from."
