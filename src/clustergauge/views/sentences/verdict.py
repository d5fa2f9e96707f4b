"""The sentences that give the quality, and the evidence for a verdict."""

from ..._base.words import listed, percent
from ...diagnosis.verdict import Judgement
from ...judge.results import EvaluationRecord
from ...separation.tuned import CLEAR, REAL_PART
from .actions import are_segments

_VERDICTS = {"clear": "Clear clusters", "weak": "Weak clusters", "none": "No real clusters"}
_FLAWS = {
    "merge": ("is a piece of a group", "are pieces of a group"),
    "split": ("mixes several groups", "mix several groups"),
    "scattered": ("is scattered", "are scattered"),
    "unsure": ("is in doubt", "are in doubt"),
}
ABOUT_QUALITY = (
    "Quality estimates how well the clusters would agree with classes that people drew for these rows, as an "
    "adjusted Rand index: 0 is chance and 1 is a match. The truth lies in its range four times in five. Data "
    "can have more than one right grouping, so a deliberately coarse or fine one scores lower."
)


def quality_sentence(result: EvaluationRecord) -> str:
    """Return the quality with its interval and its meaning, to follow the word "Quality"."""
    value, (low, high) = result.quality.value, result.quality.interval or (0, 1)
    before = f" It was {result._quality_before.value:.2f} before refining." if result._quality_before else ""
    meaning = "the agreement to expect with classes drawn by people"
    return f"{value:.2f} of 1 (likely {low:.2f} to {high:.2f}), {meaning}.{before}"


def verdict_title(result: EvaluationRecord) -> str:
    return "Segments, not natural clusters" if are_segments(result) else _VERDICTS[result.verdict]


def brief_evidence(result: EvaluationRecord) -> str:
    """Return the verdict's reason for a page that already counts the clusters of each status."""
    found, is_sound = result._judgement, result.clusters["status"] == "sound"
    if found.reason not in ("sound", "flawed"):
        return verdict_evidence(result)
    if found.reason == "sound" and is_sound.all():
        return "Each cluster is one of the data's own groups, and the whole of it."
    lost = f" Groups with {percent(found.lost_share)} of the rows were called noise." * found.loses_groups
    if not is_sound.any():
        return f"The data has groups, but no cluster matches one.{lost}"
    share = "Only " * (found.sound_share < CLEAR) + percent(found.sound_share)
    is_spoilt = found.sound_share >= CLEAR and (result.clusters["status"] == "scattered").any()
    but = ", but some rows are in a scattered one" * bool(is_spoilt)
    return f"{share} of the rows are in sound clusters, which match the data's own groups{but}.{lost}"


def verdict_evidence(result: EvaluationRecord) -> str:
    """Return a result's ``evidence``: the reason for its verdict, in words."""
    found, count = result._judgement, result.n_clusters
    counts = result.clusters["status"].value_counts()
    n_sound = int(counts.get("sound", 0))
    match found.reason:
        case "too_few_clusters":
            return f"There {'is only one cluster' if count else 'are no clusters'}. {_about_the_data(found)}"
        case "one_mass" if result.clusters["size"].max() > (1 - REAL_PART) * result.n_rows:
            return "Nearly all rows form one mass, and the rest could be its edge or outliers."
        case "one_mass":
            return f"No gap separates these {count:,} clusters: they are slices of one mass of rows."
        case "unrelated":
            return f"These {count:,} clusters cut across the data's own groups. {_about_the_data(found)}"
        case "sound" if n_sound == count:
            return f"Each of the {count:,} clusters is one of the data's own groups, and the whole of it."
    flaws = [
        f"{counts[status]:,} {words[int(counts[status] > 1)]}"
        for status, words in _FLAWS.items()
        if status in counts
    ]
    flaws += [f"groups with {percent(found.lost_share)} of the rows were called noise"] * found.loses_groups
    if not n_sound:
        return f"The data has groups, but none of these {count:,} clusters matches one: {listed(flaws)}."
    which = f"All {count:,}" if n_sound == count else f"{n_sound:,} of the {count:,}"
    sound = f"{which} clusters {'is' if n_sound == 1 else 'are'} sound"
    flaws = flaws or ["the other rows of their groups were called noise"]
    return f"{sound}, with {percent(found.sound_share)} of the rows; {listed(flaws)}."


def _about_the_data(found: Judgement) -> str:
    if found.n_groups > 1:
        return f"The data itself shows {found.n_groups:,} groups; use search to find them."
    return "The data shows no separate groups at all."
