"""What each cluster is, in the user's own units and words."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..._base.words import number, percent
from ...data import summaries
from ...data.arrays import is_sparse, stored_values
from ...data.labels import Partition
from ...geometry.centroids import dense_centroids
from ...geometry.embedding import Embedding
from ...geometry.geography import EARTH_RADIUS_KM, place_of
from ...geometry.space import Space, whole_array
from ...metrics.dunn import diameter_keys
from ..study import Study

MOST_DESCRIBED = 500  # only this many of the largest clusters get words
_TRAITS, _NOTABLE = 3, 0.25  # a column is a trait if the cluster is this many standard deviations off
_MOST_COLUMNS = 12  # what a plot of profiles has room for
_MOST_TEXT_COLUMNS = 20  # each is counted for every cluster, and a table's telling ones come early
_TELLING, _COMMON_VALUES = 0.15, 2  # a value is named if its share is this far above that in all rows
_NAME_ROWS, _MOSTLY_DISTINCT = 2000, 0.5  # names seldom repeat among the first rows; categories do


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
    records: list[dict[str, Any]]


def profiles_of(study: Study, clusters: Partition, centres: Array | None) -> Profiles:
    dataset, sample = study.dataset, study.sample()
    codes = np.asarray(clusters.codes[sample.rows])
    groups = Partition.of_codes(codes + 1, clusters.n_clusters + 1)
    described = np.argsort(-clusters.sizes, kind="stable")[:MOST_DESCRIBED]
    described = np.append(described, -1) if clusters.n_left_out else described
    described = described[groups.sizes[described + 1] > 0]
    measured = sample.space.matrix is None and not sample.space.kind.on_earth
    factor = sample.space.distance.embed.factor
    overall, spread = (
        summaries.mean_and_spread(sample.space.source, factor) if measured else (np.zeros(0),) * 2
    )
    overall, spread = overall / factor, spread / factor
    text = _text_columns(dataset.text, sample.rows)

    records, tops, all_means = [], [], []
    for code in described.tolist():
        rows = groups.members(code + 1)
        traits: list[dict[str, Any]] = []
        if measured:
            own = (
                centres[code]
                if centres is not None and code >= 0
                else sample.space.data[rows].mean(axis=0, dtype=float)
            )
            contrast = (own - overall) / np.where(spread > 0, spread, np.inf)
            top = np.argsort(-np.abs(contrast), kind="stable")[:_TRAITS]
            tops.append(top)
            all_means.append(contrast.astype(np.float32))
            traits = [
                {"column": study.column_name(j), "mean": float(own[j]), "overall": float(overall[j])}
                for j in top.tolist()
                if abs(contrast[j]) >= _NOTABLE
            ]
        common = [value for column in text if (value := column.commonest(rows))]
        records.append({"traits": traits, "common_values": common, "description": _sentence(traits, common)})
    columns = np.array(list(dict.fromkeys(np.array(tops).T.ravel().tolist()))[:_MOST_COLUMNS], np.int64)
    columns = (
        np.sort(columns)
        if sample.space.n_columns > _MOST_COLUMNS or not measured
        else np.arange(sample.space.n_columns)
    )
    contrasts = np.array([means[columns] for means in all_means]).reshape(len(all_means), len(columns))
    return Profiles(study, described, columns, contrasts, records)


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
        for key, column in list(text.items())[:_MOST_TEXT_COLUMNS]
    ]


def _sentence(traits: list[dict[str, Any]], common: list[dict[str, Any]]) -> str:
    parts = []
    for trait in traits:
        gap = abs(trait["mean"] - trait["overall"])
        own, overall = number(trait["mean"], beside=gap), number(trait["overall"], beside=gap)
        parts.append(
            f"{'high' if trait['mean'] > trait['overall'] else 'low'} {trait['column']} ({own} vs {overall})"
        )
    telling = [value for value in common if value["share"] - value["overall"] >= _TELLING]
    for value in sorted(telling, key=lambda value: value["overall"] - value["share"])[:_COMMON_VALUES]:
        parts.append(f"{value['column']} {value['value']} ({percent(value['share'])})")
    return "; ".join(parts)


def example_names(study: Study, rows: list[int]) -> list[str]:
    """What a column of names or places calls these rows, if the table has such a column."""
    text = study.dataset.text
    if text is None or text.empty:
        return []

    def choose() -> int | None:
        head = text.iloc[:_NAME_ROWS, :_MOST_TEXT_COLUMNS]
        varied = [
            at
            for at, (_, column) in enumerate(head.items())
            if column.nunique() > _MOSTLY_DISTINCT * len(column)
        ]
        # Names and places have spaces more often than codes do.
        return max(varied, key=lambda at: head.iloc[:, at].astype(str).str.contains(" ").mean(), default=None)

    place = study.space.keep("name column", choose)
    return [] if place is None else [str(name) for name in text.iloc[rows, place].dropna()]
