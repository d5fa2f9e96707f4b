"""The sentences on which number of clusters was chosen, and on what each rule says."""

from ..._base.words import listed
from ...judge.choose.counts.curves import ELBOW, GAP, OURS, STRENGTH, Curves, EdgeOfRange
from ...judge.choose.counts.rules import STRONG
from ...metrics.registry import SCORES

_TITLES = {
    OURS: "Our rating",
    ELBOW: "Elbow of the inertia",
    GAP: "Gap statistic",
    STRENGTH: "Prediction strength",
}
_HOW = {
    OURS: "agrees best with the groups that the data itself shows",
    ELBOW: "lies farthest below the line between the curve's ends",
    GAP: "is the first within a standard error of the next",
    STRENGTH: f"is the last at {STRONG} or more",
}
_NO_COUNT = {ELBOW: "The curve has no bend.", STRENGTH: f"No count reaches {STRONG}."}
_STEPS = 30  # A suggested range has about this many counts.


def title_of(rule: str) -> str:
    return _TITLES.get(rule) or SCORES[rule].title


def remark_on(curves: Curves, rule: str) -> str:
    """Return how the rule found its count, or why it has none."""
    if (count := curves.votes[rule]) is None or rule in curves.reasons:
        return curves.reasons.get(rule) or _NO_COUNT.get(rule, "No count has a value.")
    if rule == OURS and count == 1:
        return "The data shows no separate groups."
    if rule == OURS and curves.are_segments:
        return "It gives the best segments, although the data shows no separate groups."
    if rule == GAP and count == curves.counts[-1]:
        return "No count is within a standard error of the next, so it takes the edge of the range."
    how = _HOW.get(rule) or f"has the {'highest' if SCORES[rule].direction == 'higher' else 'lowest'} value"
    return f"It {how}{', at the edge of the range' * curves.is_at_edge(count)}."


def votes_sentence(curves: Curves) -> str:
    """Return the sentence on how many of the other rules choose our count."""
    others = {rule: count for rule, count in curves.votes.items() if rule != OURS and count is not None}
    differing = sorted(set(others.values()) - {curves.votes[OURS]})
    same = sum(count == curves.votes[OURS] for count in others.values())
    if not differing:
        return "Every classic rule that has an answer agrees." * bool(others)
    if not same:
        return f"The classic rules say {listed(differing)}."
    agree = "agrees" if same == 1 else "agree"
    return f"Of {len(others)} classic rules, {same} {agree}; the rest say {listed(differing)}."


def edge_sentence(edge: EdgeOfRange) -> str:
    if edge.chosen > edge.lowest:
        low, high = edge.highest // 2, 2 * max(edge.highest, edge.n_groups)
        place = f"{'near ' * (edge.chosen < edge.highest)}the highest count that was tried, so a higher"
    else:
        low, high, place = 1, edge.lowest + 1, "the lowest count that was tried, so a lower"
    step = max((high - low) // _STEPS, 1)
    python, flag = (f", {step}", f":{step}") if step > 1 else ("", "")
    groups = f" The data shows about {edge.n_groups:,} groups." * (
        edge.lowest < edge.chosen and edge.highest < edge.n_groups
    )
    return (
        f"{edge.chosen:,} is {place} one may be better.{groups} "
        f"Try counts=range({low}, {high + 1}{python}) (--counts {low}-{high}{flag})."
    )
