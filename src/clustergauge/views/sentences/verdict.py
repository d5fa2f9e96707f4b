"""The sentence that gives the evidence for a verdict."""

from ..._base.words import counted, listed
from ...judge.results import Assessment
from ...separation.verdict import Doubt, Judgement

_DOUBTS: dict[Doubt, str] = {
    "joined": "{count} of them run into a neighbour",
    "small_ones_touch": "some of the small ones run into a neighbour",
    "double": "{count} of them {look} like two or more",
    "group_in_noise": "a dense group was left out",
    "scattered": "{count:,} of them {are} scattered",
    "shallow": "the gaps are only a little deeper than chance makes",
    "only_standardised": "the gaps show only once the columns are standardised",
    "dominant_column": "they mingle in the one column that dominates the distance",
    "mostly_noise": "most rows are noise",
    "mostly_untested": "most are too small to test",
    "lopsided": "all but a few rows are in one of them",
}


def verdict_evidence(result: Assessment) -> str:
    found, count = result._judgement, result.n_clusters
    match found.reason:
        case "too_few_clusters":
            return f"There {'is only one cluster' if count else 'are no clusters'}.{_about_the_data(found)}"
        case "too_few_rows":
            return f"Fewer than two clusters have enough rows to test for a gap.{_about_the_data(found)}"
        case "one_mass":
            return (
                "Nearly all rows form one mass, and the rest cannot be told from its edge or from outliers."
            )
        case "no_gap":
            levels = " A single step of a count, a rating or a category is not a gap."
            return (
                f"No gap parts these {count:,} clusters: they are slices of the same mass of rows."
                f"{levels * found.has_discrete_levels}{_about_the_data(found)}"
            )
        case "best_of_many":
            return "Its gaps are no deeper than the best of many tries finds by chance."
        case "doubts":
            doubts = [
                _DOUBTS[code].format(count=n, look="look" + "s" * (n == 1), are="is" if n == 1 else "are")
                for code, n in found.doubts.items()
            ]
            return f"Gaps part {'some of ' * found.some_touch}the {count:,} clusters, but {listed(doubts)}."
        case "gaps":
            which = "" if found.n_judged == count else f"the largest {found.n_judged:,} of "
            which = "nearly all of " if found.some_touch else which
            return (
                f"Gaps of low density, deeper than chance makes, part {which}the {counted(count, 'cluster')}."
            )


def _about_the_data(found: Judgement) -> str:
    if found.n_groups:
        return f" The data itself shows {found.n_groups} groups or more; search looks for them."
    if found.n_groups == 0:
        return " The data shows no separate groups at all."
    return (
        " This is a close call: the data's deepest gap is near the most that chance makes."
        * found.is_close_call
    )
