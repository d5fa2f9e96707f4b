"""The columns that have meaningful names, with their values for the study's sample in the user's units."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array
from ...data.columns.categories import coded, kind_of_text
from ...data.columns.names import are_anonymous
from ...data.containers.schema import Column
from ..study import Study
from .identities import FEWEST_SHARING, first_of_each

MOST_TEXT_COLUMNS = 20  # each is counted for every cluster, and the useful ones tend to come first
_MOST_MEASURED = 200  # a wider table holds genes or words, which markers describe better
_MOST_LEVELS = 200  # only the commonest levels are kept, since each is counted for every cluster


@dataclass(frozen=True)
class NamedColumn:
    """One column that can describe clusters, with its values for the study's sample."""

    column: Column
    values: Array  # NaN marks a missing value
    distinct: Array  # the places of the rows that repeat no earlier one
    is_measured: bool = True
    is_logged: bool = False
    key: str | None = None  # its name in ``DataFrame.query``, if that differs

    @functools.cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.values).any())

    @property
    def common_levels(self) -> Array:
        """The sorted codes of the levels that occur in enough distinct rows to be named in a report."""
        values = self.values[self.distinct]
        counts = np.bincount(values[~np.isnan(values)].astype(np.intp))
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return np.sort(commonest[counts[commonest] >= FEWEST_SHARING])


def are_named(study: Study) -> Array:
    """Return whether each measured column's name would tell a reader anything."""
    space, names = study.sample().space, study.columns
    if names is None or study.dataset.representation is not None or space.kind.on_earth:
        return np.zeros(space.n_columns, bool)
    named = ~are_anonymous(names, not space.is_sparse and np.fmin.reduce(space.data) < 0)
    return named & (not (study.dataset.metadata.is_given and names[0] == "0"))


def named_columns(study: Study) -> list[NamedColumn]:
    """Return the measured columns, then the unmeasured categories. The study must be in the user's units."""

    def gather() -> list[NamedColumn]:
        sample, text = study.sample(), study.dataset.metadata.text
        space, places = sample.space, np.flatnonzero(are_named(study)).tolist()
        if space.is_sparse or (len(places) > _MOST_MEASURED and space.gower is None):
            places = []
        distinct = first_of_each(study, np.arange(space.n_rows))
        keys = set(() if study.dataset.frame is None else study.dataset.frame.columns)
        found = [
            NamedColumn(
                replace(space.gower.schema[at] if space.gower else Column(""), name=study.column_name(at)),
                np.array(space.data[:, at], np.float64),
                distinct,
                is_measured=space.gower is None or bool(space.gower.weights[at]),
                is_logged=at in study.logged,
                key=name if (name := (study.columns or [])[at]) in keys else None,
            )
            for at in places[:_MOST_MEASURED]
        ]
        for _, cells in [] if text is None else list(text.items())[:MOST_TEXT_COLUMNS]:
            if kind_of_text(cells := cells.iloc[sample.rows]) == "category":
                found.append(NamedColumn(*coded(cells), distinct, is_measured=False))
        return found

    return study.space.keep("named columns", gather)
