"""How the report shows which cluster a line or a card is about."""

from ...judge.results import EvaluationRecord
from ..blocks import Mark
from ..plots.style import ON_DARK, colours
from ..text import clipped


def marks_of(result: EvaluationRecord) -> list[Mark]:
    """Return each cluster's mark by code. The last, at -1, is the noise's."""
    clusters = result.clusters
    titles = clusters["title"].where(clusters["named"], "") if "named" in clusters else [""] * len(clusters)
    names = [*(title and clipped(title, 120) for title in titles), ""]
    return list(map(Mark, [*range(len(clusters)), -1], colours(result), colours(result, ON_DARK), names))
