"""Describe new groups and moved clusters, and put the original and the later rows on one map."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array, Matrix
from ...data.columns.saved import SavedColumns
from ...data.containers.arrays import stack
from ...data.dataset import Dataset
from ...data.labels.codes import Partition
from ...data.metadata.record import Metadata
from ...geometry.saved_space import SavedSpace
from ...judge.explain.centres import centres_of
from ...judge.explain.examples import texts_of
from ...judge.explain.maps import Map, map_of
from ...judge.explain.named_columns import named_columns
from ...judge.explain.other_labelings import with_labelings_as_categories
from ...judge.explain.profiles import DESCRIBING, in_users_units, profiles_of
from ...judge.explain.summary import NOTABLE, Lines
from ...judge.explain.support import Support
from ...judge.explain.tables import OF_RULES, rule_columns
from ...judge.options import Options
from ...judge.study import Study
from ...sampling import evenly_spaced
from .statistics import squared_distances

GROUP_COLUMNS = ("title", *OF_RULES, *DESCRIBING, "typical_rows", "examples")
MAPPED_ROWS = 2500  # from each sample
_EXAMPLES, _TRIED_AS_EXAMPLES, _CHANGED_COLUMNS = 3, 200, 3


@dataclass(frozen=True, eq=False)
class Describer:
    """A model's columns and space, which let the code that explains clusters work on any rows."""

    columns: SavedColumns
    space: SavedSpace

    def study_of(self, rows: Matrix, index: Any = None, metadata: Metadata | None = None) -> Study:
        columns, source, space = self.columns, self.space.source_of(rows), self.space.around(rows)
        dataset = Dataset(
            source,
            list(columns.names) if columns.names else None,
            columns.are_named,
            index=pd.RangeIndex(rows.shape[0]) if index is None else index,
            metadata=metadata or Metadata(),
            ids=None if metadata is None else metadata.ids,
            unskipped=source,
            representation=columns.representation,
            given_names=list(columns.keys) if columns.are_named else None,
        )
        return Study(dataset, space, dataset.columns, space.scale, (), Options(), [], [], self.space.logged)

    def changed_columns(self, first: Matrix, later: Matrix) -> list[dict[str, Any]]:
        """Return the columns in which two sets of rows differ most, with their means or shares in each."""
        study, found = self.study_of(stack([first, later])), []
        sides = Partition.of_codes((np.arange(study.space.n_rows) >= first.shape[0]).astype(np.int32), 2)
        for source in named_columns(in_users_units(study, sides)):
            if not source.is_measured or np.isnan(source.values).all():
                continue
            lines = Lines.of(source, sides)
            effects = (lines.effects[:, 1] - lines.effects[:, 0]) * ~np.isnan(lines.inside).any(axis=1)
            effects = np.abs(effects) if lines.levels is None else effects  # A category must have grown.
            if effects.max(initial=0) >= NOTABLE:
                then, now = lines.inside[line := int(effects.argmax())].tolist()
                value = None if lines.levels is None else str(lines.levels[line])
                record = {"column": lines.name, "value": value, "then": then, "now": now}
                found.append((effects.max(), record))
        return [record for _, record in sorted(found, key=lambda pair: -pair[0])[:_CHANGED_COLUMNS]]


def describe_groups(study: Study, groups: Array) -> tuple[dict[str, list[Any]], list[Support]]:
    """Return the table columns that contrast each new group with all later rows, and its ``Support``."""
    study = with_labelings_as_categories(study)
    clusters = Partition.of_codes(groups.astype(np.int32), int(groups.max()) + 1)
    described, codes = in_users_units(study, clusters), range(clusters.n_clusters)
    centres = centres_of(described, clusters)
    profiles = profiles_of(described, clusters, centres)
    by_code = dict(zip(profiles.codes.tolist(), profiles.records, strict=True))
    records = [by_code[code] | _examples(study, clusters.members(code)) for code in codes]
    rules = rule_columns(profiles, clusters)
    columns = {key: rules.get(key) or [record[key] for record in records] for key in GROUP_COLUMNS}
    columns["centre"] = [None] * len(records) if centres is None else centres.tolist()
    return columns, [profiles.support[code] for code in codes]


def _examples(study: Study, members: Array) -> dict[str, Any]:
    """Return the names and the texts of the most central of a group's rows."""
    tried = members[evenly_spaced(len(members), _TRIED_AS_EXAMPLES)]
    totals = squared_distances(study.space.subset(tried)).sum(axis=1)
    rows = tried[np.argsort(totals, kind="stable")[:_EXAMPLES]]
    texts = list(filter(None, texts_of(study, rows)))
    return {"typical_rows": study.dataset.row_names(rows).tolist(), "examples": texts}


@dataclass(frozen=True, eq=False)
class ThenAndNow:
    """Samples of the original and the later rows, to be drawn on one map."""

    describer: Describer
    rows: tuple[Matrix, Matrix] = field(repr=False)
    codes: Array  # each row's outcome, or k + 2 + g for a row of new group g, with the original rows first

    @functools.cached_property
    def map(self) -> Map:
        """Return the layout of both samples. It is computed on first use, as most results are never drawn."""
        return map_of(self.describer.study_of(stack(self.rows)))
