"""What each cluster is, in the user's own units and words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..._base.words import number, percent
from ...data import summaries
from ...data.arrays import is_sparse, stored_values
from ...data.column_names import are_anonymous
from ...data.features import Features
from ...data.labels import Partition
from ...geometry.centroids import dense_centroids
from ...geometry.embedding import Embedding
from ...geometry.geography import EARTH_RADIUS_KM, place_of
from ...geometry.space import Space, whole_array
from ...metrics.dunn import diameter_keys
from ..study import Study
from .keywords import keywords_of
from .markers import MARKERS, Moments

DESCRIBING = ("traits", "common_values", "keywords", "markers", "marker_stats")  # the lists in a record
MOST_DESCRIBED = 500  # only this many of the largest clusters get words
_TRAITS, _NOTABLE = 3, 0.25  # a column is a trait if the cluster is this many standard deviations off
_MOST_COLUMNS = 12  # what a plot of profiles has room for
MOST_TEXT_COLUMNS = 20  # each is counted for every cluster, and a table's telling ones come early
_TELLING, _COMMON_VALUES = 0.15, 2  # a value is named if its share is this far above that in all rows
_BESIDE_GENES = 0.75  # standard deviations that make a trait worth a mention where there are markers
_WORDS = 5  # keywords or markers in a description
_MOST_MOMENTS = 2**23  # clusters times features; each of some ten tables then takes 64 MB


def in_users_units(study: Study, clusters: Partition) -> Study:
    """The same rows in the user's own columns, where a pipeline made others from them."""
    source = study.dataset.source
    if not study.steps or not source.shape[1]:
        return study
    values = whole_array(source)
    if not np.isfinite(stored_values(values)).all():
        if is_sparse(values):
            return study
        # A gap that the pipeline filled takes its cluster's mean, which leaves that mean as it is.
        table = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
        table = table.fillna(table.groupby(clusters.codes).transform("mean")).fillna(table.mean())
        values = table.fillna(0).to_numpy()
    return replace(study, space=Space.euclidean(values), columns=study.dataset.columns, steps=())


def centres_of(study: Study, clusters: Partition) -> Array | None:
    """The exact mean of each cluster's rows as the user gave them; on the Earth, the place under it."""
    space = study.space
    if space.matrix is not None or space.is_sparse or not clusters.n_clusters:
        return None
    embed = space.distance.embed
    if space.kind.on_earth:
        return place_of(dense_centroids(space.source, embed, clusters).means) / embed.factor
    return dense_centroids(space.source, Embedding(embed.factor), clusters).means / embed.factor


def spans_km(study: Study, clusters: Partition) -> Array:
    """The greatest distance within each cluster, among the sampled rows if the data is not in memory."""
    space = study.space
    if study.dataset.streamed:
        sample = study.sample()
        space, clusters = (
            sample.space,
            Partition.of_codes(np.asarray(clusters.codes[sample.rows]), clusters.n_clusters),
        )
    return space.distance.lengths(diameter_keys(space, clusters)) * EARTH_RADIUS_KM


@dataclass(frozen=True)
class Profiles:
    """The described clusters by size, then the noise if there is any."""

    study: Study  # whose columns they are described by
    codes: Array  # -1 is the noise
    columns: Array  # the columns that set any of them apart
    contrasts: Array  # each one's mean less the overall mean in those columns, in standard deviations
    has_names: bool  # or else those columns are an embedding's, and describe nothing
    records: list[dict[str, Any]]


def profiles_of(study: Study, clusters: Partition, centres: Array | None) -> Profiles:
    beside, sample = study.dataset.beside, study.sample()
    groups = Partition.of_codes(np.asarray(clusters.codes[sample.rows]) + 1, clusters.n_clusters + 1)
    described = np.argsort(-clusters.sizes, kind="stable")[:MOST_DESCRIBED]
    described = np.append(described, -1) if clusters.n_left_out else described
    described = described[groups.sizes[described + 1] > 0]
    members = [groups.members(code + 1) for code in described.tolist()]
    own = _OwnColumns.of(study)
    text = _text_columns(beside.text, sample.rows)
    sides = _side_moments(study, clusters, described)
    # The rows of clusters that are not described still stand outside those that are.
    rest = np.flatnonzero(~np.isin(groups.codes - 1, described))
    keywords = keywords_of(beside, [sample.rows[rows] for rows in (*members, rest)]) if beside.prose else None
    amounts = [side for side in sides if not side.features.are_many]
    genes = [side for side in sides if side.features.are_many]
    marking = genes or [*amounts, *own.moments(members, beside.is_given)]

    records, tops, all_contrasts = [], [], []
    for place, (code, rows) in enumerate(zip(described.tolist(), members, strict=True)):
        means, contrast = own.contrasts(rows, centres[code] if centres is not None and code >= 0 else None)
        tops.append(_largest(contrast * own.named if own.named.any() else contrast))
        all_contrasts.append(contrast.astype(np.float32))
        traits = _traits(study.column_name, means, own.overall, contrast * own.named)
        for side in (side for side in amounts if place < side.n_known):
            traits += _traits(
                side.features.names.__getitem__, *side.contrasts(place), _BESIDE_GENES if genes else _NOTABLE
            )
        markers = [marker for each in marking if place < each.n_known for marker in each.markers(place)]
        markers = sorted(markers, key=lambda marker: -marker["effect_size"])[:MARKERS]
        record: dict[str, Any] = {
            "traits": traits,
            "common_values": [value for column in text if (value := column.commonest(rows))],
            "keywords": keywords[place] if keywords else [],
            "markers": [marker["name"] for marker in markers],
            "marker_stats": markers,
        }
        records.append(record | {"description": sentence_of(record, beside.prose_names)})
    width = len(own.overall)
    columns = np.array(list(dict.fromkeys(np.array(tops).T.ravel().tolist()))[:_MOST_COLUMNS], np.int64)
    columns = np.sort(columns) if width > _MOST_COLUMNS else np.arange(width)
    contrasts = np.array([each[columns] for each in all_contrasts]).reshape(len(all_contrasts), len(columns))
    return Profiles(study, described, columns, contrasts, bool(own.named.any()), records)


@dataclass(frozen=True)
class _OwnColumns:
    """The measured columns, over the study's sample. Distances and places on the Earth have none."""

    study: Study
    overall: Array
    spread: Array
    named: Array  # whether each column's name would tell a reader anything

    @classmethod
    def of(cls, study: Study) -> "_OwnColumns":
        space = study.sample().space
        if space.matrix is not None or space.kind.on_earth:
            return cls(study, np.zeros(0), np.zeros(0), np.zeros(0, bool))
        factor, names = space.distance.embed.factor, study.columns
        overall, spread = summaries.mean_and_spread(space.source, factor)
        named = np.zeros(space.n_columns, bool)
        if names is not None and study.dataset.representation is None:
            named = ~are_anonymous(names, not space.is_sparse and space.data.min(axis=0) < 0)
            named &= not (study.dataset.beside.is_given and names[0] == "0")
        return cls(study, overall / factor, spread / factor, named)

    def contrasts(self, rows: Array, centre: Array | None) -> tuple[Array, Array]:
        """The means of some rows of the sample, and how many standard deviations they are off."""
        if centre is None or not len(self.overall):
            data = self.study.sample().space.data
            centre = data[rows].mean(axis=0, dtype=float) if len(self.overall) else self.overall
        return centre, (centre - self.overall) / np.where(self.spread > 0, self.spread, np.inf)

    def moments(self, members: list[Array], has_others: bool) -> list[Moments]:
        """Markers come from what the user gave to describe by, if that has numbers, and else from here."""
        study, named = self.study, np.flatnonzero(self.named)
        names = [study.columns[place] for place in named.tolist()] if study.columns else []
        if not names or all(map(str.isdigit, names)) or (has_others and study.dataset.beside.features):
            return []
        data, groups = study.sample().space.data, np.full(len(study.sample().rows), len(members))
        for place, rows in enumerate(members):
            groups[rows] = place
        return [_moments(Features(names, data if self.named.all() else data[:, named]), groups, len(members))]


def _side_moments(study: Study, clusters: Partition, described: Array) -> list[Moments]:
    dataset = study.dataset
    if not dataset.beside.features:
        return []
    places = np.full(clusters.n_clusters + 1, len(described))
    places[described] = np.arange(len(described))
    groups = np.full(len(dataset.index), -1)
    groups[dataset.used] = places[np.asarray(clusters.codes)]
    return [_moments(features, groups, len(described)) for features in dataset.beside.features]


def _moments(features: Features, groups: Array, count: int) -> Moments:
    """The groups past ``count``, or past as many as there is room for, become one."""
    count = min(count, max(_MOST_MOMENTS // len(features.names), 1))
    return Moments.of(features, np.minimum(groups, count), count + 1)


def _largest(contrast: Array) -> Array:
    return np.argsort(-np.abs(contrast), kind="stable")[:_TRAITS]


def _traits(
    name: Callable[[int], str], means: Array, overall: Array, contrast: Array, least: float = _NOTABLE
) -> list[dict[str, Any]]:
    return [
        {"column": name(j), "mean": float(means[j]), "overall": float(overall[j])}
        for j in _largest(contrast).tolist()
        if abs(contrast[j]) >= least
    ]


@dataclass(frozen=True)
class _TextColumn:
    name: str
    codes: Array
    values: pd.Index

    def commonest(self, rows: Array) -> dict[str, Any] | None:
        codes, counts = np.unique(self.codes[rows], return_counts=True)
        counts = np.where(codes >= 0, counts, 0)
        if not counts.any() or (counts.max() == 1 and len(rows) > 1):
            return None
        code = codes[counts.argmax()]
        shares = float(counts.max() / len(rows)), float(np.mean(self.codes == code))
        return {
            "column": self.name,
            "value": str(self.values[code]),
            "share": shares[0],
            "overall": shares[1],
        }


def _text_columns(text: pd.DataFrame | None, rows: Array) -> list[_TextColumn]:
    if text is None:
        return []
    return [
        _TextColumn(str(key), *pd.factorize(column.iloc[rows]))
        for key, column in list(text.items())[:MOST_TEXT_COLUMNS]
    ]


def sentence_of(record: dict[str, Any], prose: list[str]) -> str:
    traits = record["traits"]
    markers = (
        [] if {trait["column"] for trait in traits} & set(record["markers"][:_TRAITS]) else record["markers"]
    )
    parts = [", ".join(words[:_WORDS]) for words in (record["keywords"], markers) if words]
    common = [
        value for value in record["common_values"] if not (record["keywords"] and value["column"] in prose)
    ]
    for trait in traits[: _TRAITS if len(parts) < 2 else 0]:
        gap = abs(trait["mean"] - trait["overall"])
        own, overall = number(trait["mean"], beside=gap), number(trait["overall"], beside=gap)
        parts.append(
            f"{'high' if trait['mean'] > trait['overall'] else 'low'} {trait['column']} ({own} vs {overall})"
        )
    telling = [value for value in common if value["share"] - value["overall"] >= _TELLING]
    for value in sorted(telling, key=lambda value: value["overall"] - value["share"])[:_COMMON_VALUES]:
        parts.append(f"{value['column']} {value['value']} ({percent(value['share'])})")
    return "; ".join(parts)
