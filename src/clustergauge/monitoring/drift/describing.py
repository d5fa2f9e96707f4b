"""New groups and moved clusters in words, and first and later rows on one map."""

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
from ...judge.explain.examples import names_of, texts_of
from ...judge.explain.maps import Map, map_of
from ...judge.explain.named_columns import named_columns
from ...judge.explain.profiles import DESCRIBING, in_users_units, profiles_of
from ...judge.explain.summary import NOTABLE, Lines
from ...judge.explain.support import Support
from ...judge.explain.tables import OF_RULES, rule_columns
from ...judge.options import Options
from ...judge.study import Study
from ...sampling import evenly_spaced
from .statistics import squares_among

WORDS_OF_GROUPS = ("title", *OF_RULES, *DESCRIBING, "typical_rows", "examples")
_EXAMPLES, _TRIED_AS_EXAMPLES = 3, 200
_CHANGED_COLUMNS = 3
MAPPED = 2500  # rows on each side


@dataclass(frozen=True, eq=False)
class Setting:
    """What makes a study of any rows that are in the user's units."""

    columns: SavedColumns
    space: SavedSpace

    def study_of(
        self, rows: Matrix, index: pd.Index | None = None, metadata: Metadata | None = None
    ) -> Study:
        columns, names = self.columns, self.columns.names and list(self.columns.names)
        source = self.space.source_of(rows)
        dataset = Dataset(
            source,
            names or None,
            columns.are_named,
            index=pd.RangeIndex(rows.shape[0]) if index is None else index,
            metadata=metadata or Metadata(),
            unskipped=source,
            representation=columns.representation,
            given_names=list(columns.keys) if columns.are_named else None,
        )
        space = self.space.around(rows)
        return Study(dataset, space, dataset.columns, space.scale, (), Options(), [], [], self.space.logged)


def words_of_groups(study: Study, groups: Array) -> tuple[dict[str, list[Any]], list[Support]]:
    """As a table of clusters has them, with each group against all of the later rows."""
    clusters = Partition.of_codes(groups.astype(np.int32), int(groups.max()) + 1)
    described = in_users_units(study, clusters)
    centres = centres_of(described, clusters)
    profiles = profiles_of(described, clusters, centres)
    by_code = dict(zip(profiles.codes.tolist(), profiles.records, strict=True))
    records = [
        by_code[code] | _examples(study, clusters.members(code)) for code in range(clusters.n_clusters)
    ]
    rules = rule_columns(profiles, clusters)
    words = {key: rules.get(key) or [record[key] for record in records] for key in WORDS_OF_GROUPS}
    words = {"centre": [None] * len(records) if centres is None else centres.tolist(), **words}
    return words, [profiles.support[code] for code in range(len(records))]


def _examples(study: Study, members: Array) -> dict[str, Any]:
    tried = members[evenly_spaced(len(members), _TRIED_AS_EXAMPLES)]
    rows = tried[np.argsort(squares_among(study.space.subset(tried)).sum(axis=1), kind="stable")[:_EXAMPLES]]
    return {
        "typical_rows": names_of(study, rows).tolist(),
        "examples": list(filter(None, texts_of(study, rows))),
    }


def changed_columns(study: Study, n_then: int) -> list[dict[str, Any]]:
    """The named columns in which the study's first rows differ most from its others."""
    sides = Partition.of_codes((np.arange(study.space.n_rows) >= n_then).astype(np.int32), 2)
    found = []
    for source in named_columns(in_users_units(study, sides)):
        if not source.is_measured or np.isnan(source.values).all():
            continue
        lines = Lines.of(source, sides)
        effects = (lines.effects[:, 1] - lines.effects[:, 0]) * ~np.isnan(lines.inside).any(axis=1)
        effects = np.abs(effects) if lines.levels is None else effects  # a category is named for what grew
        if effects.max(initial=0) >= NOTABLE:
            then, now = lines.inside[line := int(effects.argmax())].tolist()
            value = None if lines.levels is None else str(lines.levels[line])
            found.append((effects.max(), {"column": lines.name, "value": value, "then": then, "now": now}))
    return [record for _, record in sorted(found, key=lambda pair: -pair[0])[:_CHANGED_COLUMNS]]


@dataclass(frozen=True, eq=False)
class ThenAndNow:
    """A code here is an outcome, and the new groups follow the novel rows."""

    setting: Setting
    rows: tuple[Matrix, Matrix] = field(repr=False)
    codes: Array  # of the first rows, then the later ones

    @functools.cached_property
    def map(self) -> Map:
        """It waits until it is drawn, as most results never are."""
        return map_of(self.setting.study_of(stack(self.rows)))
