"""What every kind of result can do. A new kind is a record that subclasses ``Result``, and a page."""

import os
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

from .._base.atomic import check_writable
from .._base.errors import InputError
from ..metrics.score import Score
from ..views.page import Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..monitoring.following import Clustering

PlotKind = TypeVar("PlotKind", bound=str)


class Condition(Protocol):
    """A condition given to --require, such as silhouette>=0.2."""

    name: str  # the figure that the condition tests
    sign: str

    def failure(self, figure: Score | float | str) -> str | None: ...


class Result(ABC, Generic[PlotKind]):
    """The base of every result. A subclass builds a ``Page``, and gets its summary, report and plots."""

    @abstractmethod
    def _page(self, has_rows: bool = True) -> Page: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return everything but the values for each row, as strict JSON would hold it."""

    def to_html(self, path: str | os.PathLike[str], *, rows: bool = True) -> None:
        """Write a report: one file that needs no network, and is complete without JavaScript.

        It holds the ids and texts of as many rows as fit in 6.5 MB, unless ``rows`` is False.
        """
        from ..views.render.html import write_report

        check_writable(path)
        write_report(self._page(rows), path, rows)

    def plot(self, kind: PlotKind | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw an overview, or one ``kind`` of plot. The result's own docstring lists the kinds.

        An ``ax`` holds one plot, so there the default is the first kind.
        """
        from ..views.plots.figures import plot

        return plot(self._page(), kind, ax)

    def __repr__(self) -> str:
        from ..views.render.terminal import as_text

        return as_text(self._page())

    def _repr_html_(self) -> str:
        from ..views.render.html import for_notebook

        return for_notebook(self._page())

    def _failure(self, condition: Condition) -> str | None:
        """Return why this result fails the condition, or None if it holds."""
        return condition.failure(getattr(self, condition.name))

    def _as_clustering(self) -> "Clustering":
        """Return this result as one side of a match."""
        raise InputError(f"{type(self).__name__} results cannot be matched. Give the labels, or a model.")

    @property
    def _labelled(self) -> Any:
        """Return the result whose labels the command line writes: this one, or a ranking's best."""
        return self

    def _with_labelled(self, **changes: Any) -> Self:
        """Return a copy of this result, with ``changes`` made to the fields of its ``_labelled`` result."""
        return replace(self, **changes)  # type: ignore[type-var]
