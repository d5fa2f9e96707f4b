"""Which results are laid out as a page, and the page of each."""

from typing import TypeAlias

from ..judge.results import Assessment, Division, Recommendation
from ..monitoring.results import Placement
from . import drift_content, group_content
from .pages import Page

Paged: TypeAlias = Placement | Division
Result: TypeAlias = Assessment | Recommendation | Paged
_IN_A_SUMMARY, _IN_A_REPORT = 30, 300  # lines of a table


def page_of(result: Paged, wide: bool = False) -> Page:
    most = _IN_A_REPORT if wide else _IN_A_SUMMARY
    if isinstance(result, Placement):
        return drift_content.page_of(result, most, wide)
    return group_content.page_of(result, most, wide)
