"""Find what sets each cluster apart, in the user's own units and words."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array, Matrix
from ...data import summaries
from ...data.containers.arrays import is_sparse, stored_values
from ...data.containers.sources import ArraySource
from ...data.labels.codes import Partition
from ...data.metadata.features import Features
from ...geometry.space import Space, whole_array
from ..study import Study
from .describer import Describer
from .identities import FEWEST_SHARING, first_of_each
from .keywords import WordCounts
from .markers import Moments, group_codes
from .named_columns import MOST_TEXT_COLUMNS, are_named, named_columns
from .summary import NOTABLE, Summary
from .support import Support, are_shared, rare_features, rare_values

DESCRIBING = ("traits", "common_values", "keywords", "markers", "marker_stats")  # the lists in a record
MOST_DESCRIBED = 1000  # only this many of the largest clusters are described
TRAITS, MOST_RANKED = 3, 4  # the columns that describe a cluster: in a numeric table, and in a mixed one
_MOST_COLUMNS = 12  # a plot of profiles has room for this many
_AMONG_GENES = 0.75  # where there are markers, a trait must differ by this many standard deviations
_MOST_MOMENTS = 2**23  # clusters times features; each of some ten tables then takes 64 MB


def in_users_units(study: Study, clusters: Partition) -> Study:
    """Return the study in the user's own columns, if a pipeline or logarithms changed them."""
    source = study.dataset.source
    if study.logged:

        def as_given() -> Space:
            space = replace(study.space, source=source)
            return space if space.gower else replace(Space.euclidean(source), weights=space.weights)

        return replace(study, space=study.space.keep("without logs", as_given))
    if not study.steps or not source.shape[1]:
        return study
    values = whole_array(source)
    if not np.isfinite(stored_values(values)).all():
        if is_sparse(values):
            return study
        # A missing value that the pipeline filled takes its cluster's mean, so that mean is unchanged.
        table = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
        table = table.fillna(table.groupby(clusters.codes).transform("mean")).fillna(table.mean())
        values = table.fillna(0).to_numpy()
    space = replace(Space.euclidean(values), weights=study.space.weights)
    return replace(study, space=space, columns=study.dataset.columns, steps=())


@dataclass(frozen=True)
class Profiles:
    """What sets each described cluster apart. The largest cluster comes first, and any noise comes last."""

    study: Study  # in the columns that describe the clusters
    codes: Array  # -1 is the noise
    columns: list[str]  # the columns that set any cluster apart
    contrasts: Array  # (cluster mean - overall mean) / standard deviation, in each of those columns
    has_names: bool  # False for an embedding, whose columns describe nothing
    records: list[dict[str, Any]]
    table: pd.DataFrame | None  # means and shares, with a column for each cluster
    support: dict[int, Support]  # for every cluster, described or not, and for the noise
    describer: Describer  # Its groups are in the order of ``codes``.


def profiles_of(study: Study, clusters: Partition, centres: Array | None) -> Profiles:
    """Return the traits, common values, keywords and markers of the largest clusters and of the noise."""
    metadata, sample = study.dataset.metadata, study.sample()
    groups = Partition.of_codes(clusters.codes_at(sample.rows) + 1, clusters.n_clusters + 1)
    described = np.argsort(-clusters.sizes, kind="stable")[:MOST_DESCRIBED]
    described = np.append(described, -1) if clusters.n_left_out else described
    described = described[groups.sizes[described + 1] > 0]
    members = [groups.members(code + 1) for code in described.tolist()]
    own, is_mixed = _MeasuredColumns.of(study), study.space.kind.is_mixed
    places = np.full(clusters.n_clusters + 1, len(described), np.int32)
    places[described] = np.arange(len(described))
    placed = Partition.of_codes(places[groups.codes - 1], len(described) + 1)
    summary = Summary(named_columns(study), placed.with_weights(sample.space.weights))
    text, unmeasured = _text_columns(study), []
    if metadata.features:
        group_of_row = places[np.asarray(clusters.codes)]
        unmeasured = _metadata_moments(study, group_of_row, len(described), study.dataset.weights)
    # The rows of clusters that are not described still count as outside the described ones.
    rest = np.flatnonzero(~np.isin(groups.codes - 1, described))
    distinct = [first_of_each(study, rows) for rows in (*members, rest)]
    distinct_rows = [sample.rows[rows] for rows in distinct]
    amounts = [each for each in unmeasured if not each.features.are_gene_like]
    genes = [each for each in unmeasured if each.features.are_gene_like]
    marking = genes or [*amounts, *own.moments(members, sample.space.weights)]
    word_counts = WordCounts(metadata, distinct_rows) if metadata.prose else None
    describer = Describer(summary, word_counts, marking, placed.with_weights(sample.space.weights).masses)
    told = describer.describe([np.array([place]) for place in range(len(described))])

    records, tops, least_effect = list[dict[str, Any]](), [], _AMONG_GENES if genes else NOTABLE
    own_centres = [None if centres is None or code < 0 else centres[code] for code in described.tolist()]
    for place, (rows, centre) in enumerate(zip(members, own_centres, strict=True)):
        means, contrast = own.contrasts(rows, centre)
        tops.append(_largest(contrast * own.named if own.named.any() else contrast))
        ranked = [lines.record(place) for lines in summary.notable(place)[:_MOST_COLUMNS]] if is_mixed else []
        traits = _traits(own.name, means, own.overall, contrast * own.named)
        traits += [each for each in ranked if "mean" in each][:MOST_RANKED]
        for found in (each for each in amounts if place < each.n_known):
            traits += _traits(found.features.names.__getitem__, *found.contrasts(place), least_effect)
        title, words, markers = told[place]
        common = [each for each in ranked if "share" in each]
        common += [value for column in text if (value := column.commonest(rows))]
        lists = traits, common, words, [marker["name"] for marker in markers], markers
        records.append(dict(zip(DESCRIBING, lists, strict=True)) | {"title": title})
    width = len(own.overall)
    columns = np.array(list(dict.fromkeys(np.array(tops).T.ravel().tolist()))[:_MOST_COLUMNS], np.int64)
    columns = np.sort(columns) if width > _MOST_COLUMNS else np.arange(width)
    shown, names = own.only(columns), list(map(own.name, columns.tolist()))
    effects = [shown.contrasts(*each)[1] for each in zip(members, own_centres, strict=True)]
    contrasts = np.array(effects, np.float32).reshape(len(members), len(columns))
    if is_mixed:
        names, contrasts = summary.contrasts(len(described), _MOST_COLUMNS)
    # The table leaves out the noise, and lists the clusters in the order of their labels.
    real = [place for place in np.argsort(described).tolist() if described[place] >= 0]
    table = summary.table(real, clusters.names[described[real]].tolist())
    has_names = bool(names) if is_mixed else bool(own.named.any())
    if sum(map(len, distinct)) < len(sample.rows) or sample.space.weights is not None:
        # Whether a statement may be shared depends on the number of distinct rows, and not on their weights.
        if metadata.features:
            group_of_row = group_codes(distinct_rows, study.space.n_rows, -1)
            unmeasured = _metadata_moments(study, group_of_row, len(described), None)
        marking = [] if genes else own.moments(distinct[:-1], None)
    counted = [(each, dict(zip(each.features.names, itertools.count()))) for each in (*unmeasured, *marking)]
    is_shared = are_shared(study, clusters)
    support = {code: Support(bool(is_shared[code])) for code in range(-1, clusters.n_clusters)}
    for place, (code, rows, record) in enumerate(zip(described.tolist(), distinct, records, strict=False)):
        rare = set(rare_values(study, rows, record))
        rare.update(name for each in counted for name in rare_features(*each, place, record))
        rare.update(pair for column in text for pair in column.rare(rows, record))
        support[code] = Support(bool(is_shared[code]) and len(rows) >= FEWEST_SHARING, frozenset(rare))
    return Profiles(study, described, names, contrasts, has_names, records, table, support, describer)


@dataclass(frozen=True)
class _MeasuredColumns:
    """The measured columns of the study's sample.

    It is empty for precomputed distances, for coordinates, and for mixed tables, which ``Summary`` describes.
    """

    study: Study
    places: Array  # the positions of these columns in the space
    data: Matrix
    overall: Array
    spread: Array
    named: Array  # whether each column's name would tell a reader anything

    @classmethod
    def of(cls, study: Study) -> "_MeasuredColumns":
        space = study.sample().space
        if space.matrix is not None or space.kind.on_earth or space.kind.is_mixed:
            return cls(study, np.zeros(0, int), np.zeros((0, 0)), np.zeros(0), np.zeros(0), np.zeros(0, bool))
        places, data, factor = np.arange(space.n_columns), space.data, space.distance.embed.factor
        if space.is_sparse:  # most of a hashed matrix's columns are empty
            places = np.union1d(data.indices, places[: _MOST_COLUMNS + 1])
            data = data[:, places]
        overall, spread = summaries.mean_and_spread(ArraySource(data), factor, space.weights)
        return cls(study, places, data, overall / factor, spread / factor, are_named(study)[places])

    def only(self, columns: Array) -> "_MeasuredColumns":
        parts = (part[columns] for part in (self.overall, self.spread, self.named))
        return _MeasuredColumns(self.study, self.places[columns], self.data[:, columns], *parts)

    def name(self, column: int) -> str:
        return self.study.column_name(int(self.places[column]))

    def contrasts(self, rows: Array, centre: Array | None) -> tuple[Array, Array]:
        """Return some rows' means, and their distances from the overall means in standard deviations."""
        weights = self.study.sample().space.weights
        if not len(self.overall):
            means = self.overall
        elif centre is not None:
            means = centre[self.places]
        elif weights is None:
            means = self.data[rows].mean(axis=0, dtype=float)
        else:
            means = weights[rows] @ self.data[rows] / weights[rows].sum()
        return means, (means - self.overall) / np.where(self.spread > 0, self.spread, np.inf)

    def moments(self, members: list[Array], weights: Array | None) -> list[Moments]:
        """Return each group's moments of the named columns, unless the user gave features for markers."""
        study, metadata, named = self.study, self.study.dataset.metadata, np.flatnonzero(self.named)
        names = [study.columns[place] for place in self.places[named].tolist()] if study.columns else []
        if not names or all(map(str.isdigit, names)) or (metadata.is_given and metadata.features):
            return []
        groups = group_codes(members, len(study.sample().rows), len(members))
        features = Features(names, self.data if self.named.all() else self.data[:, named])
        return [_moments(features, groups, len(members), weights)]


def _metadata_moments(study: Study, groups: Array, count: int, weights: Array | None) -> list[Moments]:
    """Return the moments of each set of unmeasured features, given the group and weight of each used row."""
    groups = study.per_input_row(groups, -1)
    weights = None if weights is None else study.per_input_row(weights, 0)
    return [_moments(features, groups, count, weights) for features in study.dataset.metadata.features]


def _moments(features: Features, groups: Array, count: int, weights: Array | None) -> Moments:
    """Return the moments of the first ``count`` groups, or of as many as fit. The rest form one group."""
    count = min(count, max(_MOST_MOMENTS // len(features.names), 1))
    return Moments.of(features, np.minimum(groups, count), count + 1, weights)


def _largest(contrast: Array) -> Array:
    order = np.argsort(-np.abs(contrast), kind="stable")
    return order[:TRAITS].copy()  # a view would keep the whole order in memory


def _traits(
    name: Callable[[int], str], means: Array, overall: Array, contrast: Array, least: float = NOTABLE
) -> list[dict[str, Any]]:
    return [
        {"column": name(j), "mean": float(means[j]), "overall": float(overall[j])}
        for j in _largest(contrast).tolist()
        if abs(contrast[j]) >= least
    ]


@dataclass(frozen=True)
class _TextColumn:
    """An unmeasured column of text, factorised over the study's sample."""

    name: str
    weights: Array | None
    codes: Array
    values: pd.Index

    def rare(self, rows: Array, record: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """Yield (column, value) for each of the record's common values that too few of ``rows`` have."""
        codes, counts = np.unique(self.codes[rows], return_counts=True)
        common = {str(self.values[code]) for code in codes[(counts >= FEWEST_SHARING) & (codes >= 0)]}
        for each in record["common_values"]:
            if each["column"] == self.name and each["value"] not in common and "effect_size" not in each:
                yield self.name, each["value"]

    def commonest(self, rows: Array) -> dict[str, Any] | None:
        codes, counts = np.unique(self.codes[rows], return_counts=True)
        counts = np.where(codes >= 0, counts, 0)
        if not counts.any() or (counts.max() == 1 and len(rows) > 1):
            return None
        own = None if self.weights is None else self.weights[rows]
        masses = np.bincount(np.searchsorted(codes, self.codes[rows]), own)
        best = np.where(codes >= 0, masses, 0).argmax()
        share, value = masses[best] / masses.sum(), str(self.values[codes[best]])
        overall = np.average(self.codes == codes[best], weights=self.weights)
        return {"column": self.name, "value": value, "share": float(share), "overall": float(overall)}


def _text_columns(study: Study) -> list[_TextColumn]:
    text, rows, weights = study.dataset.metadata.text, study.sample().rows, study.sample().space.weights
    columns = [] if text is None else list(text.items())[:MOST_TEXT_COLUMNS]
    return [_TextColumn(str(name), weights, *pd.factorize(cells.iloc[rows])) for name, cells in columns]
