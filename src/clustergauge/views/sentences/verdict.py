"""The sentence that gives the evidence for a verdict."""

from ..._base.words import listed
from ...judge.results import EvaluationRecord
from ...separation.verdict import Doubt, Judgement

_DOUBTS: dict[Doubt, str] = {
    "joined": "{count} of them touch a neighbour with no gap",
    "small_ones_touch": "some of the small ones touch a neighbour with no gap",
    "double": "{count} of them {look} like two or more groups",
    "group_in_noise": "a dense group of rows is in no cluster",
    "scattered": "{count:,} of them {are} scattered",
    "shallow": "the gaps are only slightly deeper than chance would give",
    "only_standardised": "the gaps show only once the columns are standardised",
    "dominant_column": "they overlap in the one column that dominates the distance",
    "mostly_noise": "most rows are noise",
    "mostly_untested": "most clusters are too small to test",
    "lopsided": "one cluster holds nearly all rows",
}


def verdict_evidence(result: EvaluationRecord) -> str:
    """Return a result's ``evidence``: the reason for its verdict, in words."""
    found, count = result._judgement, result.n_clusters
    match found.reason:
        case "too_few_clusters":
            return f"There {'is only one cluster' if count else 'are no clusters'}.{_about_the_data(found)}"
        case "too_few_rows":
            return f"Fewer than two clusters have enough rows to test for a gap.{_about_the_data(found)}"
        case "one_mass":
            return "Nearly all rows form one mass, and the rest could be its edge or outliers."
        case "no_gap":
            levels = " The step between two counts, ratings or categories does not count as a gap."
            return (
                f"No gap separates these {count:,} clusters: they are slices of one mass of rows."
                f"{levels * found.has_discrete_levels}{_about_the_data(found)}"
            )
        case "communities":
            return (
                f"These {count:,} clusters follow groups in the neighbour graph, but they touch, with no gap."
            )
        case "best_of_many":
            return "Its gaps could be due to chance, since it is the best of many candidates."
        case "doubts":
            doubts = [
                _DOUBTS[code].format(count=n, look="look" + "s" * (n == 1), are="is" if n == 1 else "are")
                for code, n in found.doubts.items()
            ]
            which = "some of the" if found.some_touch else "the"
            return f"Gaps separate {which} {count:,} clusters, but {listed(doubts)}."
        case "gaps":
            which = "all" if found.n_judged == count else f"the largest {found.n_judged:,} of the"
            which = "nearly all of the" if found.some_touch else which
            which = "the" if which == "all" and count == 2 else which
            return f"Low-density gaps separate {which} {count:,} clusters."


def _about_the_data(found: Judgement) -> str:
    if found.n_groups:
        return f" The data itself shows {found.n_groups} groups or more; use search to find them."
    if found.n_groups == 0:
        return " The data shows no separate groups at all."
    return " It is a close call: the data's deepest gap only just fails the test." * found.is_close_call
