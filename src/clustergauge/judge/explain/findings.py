"""The checks for what could mislead in a labeling or in the data, and the record of each finding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._base.notes import Finding
from ..._base.row_values import RowValue
from ..._base.types import Array
from ...data.columns.kinds import name_words
from ...data.containers.arrays import has_fractions
from ...data.labels.codes import Partition
from ...duplicates.copies import copies_of
from ...geometry.filling import filled_in
from ...geometry.space import Space
from ...metrics.score import Score
from ...pairwise.group_means.widths import Widths
from ...sampling import evenly_spaced
from ..scoring import Scoring
from ..study import Study

_CHECKED_ROWS = 20_000  # this many rows give shares and moments to about a hundredth
_CHECKED_VALUES, _FEWEST_CHECKED = 2**20, 1000  # moments use fewer rows if the rows are wide
_MANY_COLUMNS = 32  # past this, distances to neighbours vary too little to show density
_MUCH_NOISE = 0.25  # a score that leaves out this share of the rows describes different data
_DOMINANT_CLUSTER = 0.9  # if one cluster has this share of the rows, the others may be outliers
_MANY_MISPLACED = 0.1  # the borders of touching clusters hold a smaller share of the rows than this
_DISAGREEMENT = 0.2  # on a scale from -1 to 1, this is the step from a weak score to a fair one
_FAR_LOWER = 3  # a ratio; even on good clusters, density scores are somewhat below the silhouette
_MANY_COPIES = 0.1  # rounding alone repeats a smaller share of the rows than this
# A column dominates if it has this share of the variance. One of two columns needs more.
_DOMINANT_COLUMN, _DOMINANT_OF_TWO = 0.8, 0.95
_SKEWED = 2  # the skewness of an exponential tail; a longer tail breaks into false clusters
_FEW_VALUES = 5  # a rare flag or a short scale is skewed too, but has no tail for a logarithm to shorten
_UNSTABLE = 0.6  # Hennig advises against trusting a cluster whose mean Jaccard overlap is below this
# A column matches the labels if its share of equal pairs is this high within clusters and this low between
# them. Labelings that agree on 92% of the rows pass, and so do three classes that are each split in three.
_EQUAL_WITHIN, _EQUAL_BETWEEN = 0.85, 0.3
_WORTH_COUNTING = 0.6  # pairs are counted only if this share of a cluster's consecutive rows are equal
_MOST_LABEL_COLUMNS = 4  # if more columns match the labels, they show the data's own structure


@dataclass(frozen=True)
class LabelsInColumn(Finding):
    code = "labels_in_column"
    columns: list[str]
    has_column_weights: bool


@dataclass(frozen=True)
class Unstable(Finding):
    code = "unstable_clusters"
    clusters: Array


@dataclass(frozen=True)
class MuchNoise(Finding):
    code = "much_noise"
    share: float
    n_clusters: int


@dataclass(frozen=True)
class DominantCluster(Finding):
    code = "dominant_cluster"
    cluster: object
    share: float
    n_clusters: int


@dataclass(frozen=True)
class RowsNearerAnother(Finding):
    code = "rows_nearer_another"
    share: float


@dataclass(frozen=True)
class ScoresDisagree(Finding):
    code = "scores_disagree"
    density_is_higher: bool
    too_many_columns: int | None = None


@dataclass(frozen=True)
class DuplicateRows(Finding):
    code = "duplicate_rows"
    share: float
    in_a_sample: bool


@dataclass(frozen=True)
class FlatCoordinates(Finding):
    code = "flat_coordinates"


@dataclass(frozen=True)
class DominantColumn(Finding):
    code = "dominant_column"
    column: str
    share: float
    is_scaled: bool
    from_pipeline: bool


@dataclass(frozen=True)
class SkewedColumns(Finding):
    code = "skewed_columns"
    columns: list[str]
    keys: list[str] | None  # what log= would take, unless a pipeline made the columns


@dataclass(frozen=True)
class ClustererWarned(Finding):
    code = "clusterer_warning"
    candidate: str | None  # None if the warning came from this result's own clusterer
    warning: str


def quoted_warning(warning: str) -> RowValue:
    """Return a clusterer's warning, marked so that a report without rows leaves it out."""
    return RowValue(warning, "(A clusterer's warning can quote a row, so it is not shown.)")


def about_labels(scoring: Scoring, scores: dict[str, Score]) -> Iterator[Finding]:
    """Yield the findings about one labeling, such as much noise or a cluster that holds nearly all rows."""
    clusters, n_rows = scoring.clusters, scoring.space.n_rows
    yield from _labels_in_columns(scoring.study, clusters)
    if (noise := clusters.n_left_out / n_rows) >= _MUCH_NOISE:
        yield MuchNoise(noise, clusters.n_clusters)
    if clusters.n_clusters and (largest := clusters.sizes.max() / n_rows) >= _DOMINANT_CLUSTER:
        yield DominantCluster(clusters.names[clusters.sizes.argmax()], largest, clusters.n_clusters)
    if scoring.widths is not None and (misplaced := _misplaced(scoring.widths)) >= _MANY_MISPLACED:
        yield RowsNearerAnother(misplaced)
    yield from _disagreement(scoring, scores)
    if (is_unstable := scoring.by_cluster.get("stability", np.ones(0)) < _UNSTABLE).any():
        yield Unstable(clusters.names[is_unstable])


def _labels_in_columns(study: Study, clusters: Partition) -> Iterator[Finding]:
    """Yield a finding if a few measured columns nearly equal the labeling, as a class code would."""
    sample = study.sample(study.multimodality_rows())
    space = filled_in(sample.space)
    members = Partition.of_codes(clusters.codes_at(sample.rows), clusters.n_clusters)
    codes = members.codes[members.order]
    together = codes[1:] == codes[:-1]
    has_columns = space.matrix is None and not space.is_sparse and space.n_columns > 1
    if has_columns and 0 < together.sum() < len(together):
        rows = space.data[members.order]
        likely = np.flatnonzero((rows[1:] == rows[:-1])[together].mean(axis=0) >= _WORTH_COUNTING)
        found = [study.column_name(at) for at in likely.tolist() if _matches_labels(rows[:, at], codes)]
        if 0 < len(found) <= min(_MOST_LABEL_COLUMNS, space.n_columns - 1):
            yield LabelsInColumn(found, space.kind.is_mixed)


def _matches_labels(values: Array, codes: Array) -> bool:
    if has_fractions(values.astype(np.float64)):
        return False
    own = np.unique(values, return_inverse=True)[1]
    sizes = (np.unique(each, return_counts=True)[1] for each in (own * (codes.max() + 1) + codes, codes, own))
    both, within, equal = (int(each @ (each - 1)) // 2 for each in sizes)  # these count the equal pairs
    between = len(codes) * (len(codes) - 1) // 2 - within
    return both >= _EQUAL_WITHIN * within and equal - both <= _EQUAL_BETWEEN * between


def _misplaced(widths: Widths) -> float:
    values = widths.silhouettes()
    return float(np.sum(values < 0) / max(np.sum(~np.isnan(values)), 1))


def _disagreement(scoring: Scoring, scores: dict[str, Score]) -> Iterator[Finding]:
    silhouette, dbcv = (scores.get(name, Score(None)).value for name in ("silhouette", "dbcv"))
    disco, width = scoring.by_cluster.get("disco"), scoring.space.n_columns
    if silhouette is None or disco is None or scoring.space.kind.is_mixed:
        return
    density = float(np.average(disco, weights=scoring.clusters.sizes))
    if silhouette - density > _DISAGREEMENT and (density < silhouette / _FAR_LOWER or (dbcv or 0) < 0):
        yield ScoresDisagree(False, width if width > _MANY_COLUMNS else None)
    elif density - silhouette > _DISAGREEMENT:
        yield ScoresDisagree(True)


def about_data(study: Study) -> list[Finding]:
    """Return the findings that hold for every labeling, such as duplicate rows or a dominant column."""
    return study.space.keep("data findings", lambda: list(_about_data(study)))


def _about_data(study: Study) -> Iterator[Finding]:
    space = study.sample(_CHECKED_ROWS).space
    repeats = 1 - len(copies_of(space).firsts) / space.n_rows
    space = filled_in(space) if space.n_columns <= _MANY_COLUMNS else space
    if space.matrix is not None or space.is_sparse:
        return
    data, step = space.data, max(_CHECKED_VALUES // space.n_columns, 1)
    raw = np.asarray(data[evenly_spaced(len(data), max(step, _FEWEST_CHECKED))], np.float64)
    has_amounts = space.gower is None or not all(each.is_discrete for each in space.gower.coding.columns)
    if repeats >= _MANY_COPIES and has_amounts and space.weights is None:  # categories always repeat
        yield DuplicateRows(repeats, space.n_rows < study.space.n_rows)
    if space.kind.on_earth:
        return
    words = {word for name in study.columns or () for word in name_words(name)}
    if words & {"lat", "latitude"} and words & {"lon", "lng", "long", "longitude"}:
        yield FlatCoordinates()
    if space.gower is None:
        rows = study.space.distance.embed.scaled(raw)
        rows = rows - rows.mean(axis=0)
        rows /= max(float(np.abs(rows).max()), 1e-300)
        if share := _dominant_share(study.space, variances := (rows**2).mean(axis=0)):
            name = study.column_name(int(variances.argmax()))
            yield DominantColumn(name, share, study.space.scale != "none", bool(study.steps))
    if space.gower is not None or space.n_columns <= _MANY_COLUMNS:
        yield from _skewed(study, raw)


def _dominant_share(space: Space, variances: Array) -> float | None:
    """Return the widest column's share of the variance if that column dominates, and otherwise None."""
    share, width = float(variances.max() / max(variances.sum(), 1e-300)), len(variances)
    dominates = width > 1 and share >= (_DOMINANT_OF_TWO if width == 2 else _DOMINANT_COLUMN)
    return share if dominates and space.kind.whitens != "covariance" else None


def _skewed(study: Study, raw: Array) -> Iterator[Finding]:
    gower, skewed = study.space.gower, []
    for place, column in enumerate(raw.T):
        is_amount = gower is None or (gower.schema[place].kind == "number" and gower.weights[place] > 0)
        values = column[~np.isnan(column)]
        has_tail = is_amount and len(np.unique(values)) > _FEW_VALUES and values.min() >= 0
        if has_tail and place not in study.logged:
            values = values / values.max()
            skewness = np.mean(((values - values.mean()) / values.std()) ** 3)
            if skewness > _SKEWED:
                skewed.append(place)
    if skewed:
        keys = [study.columns[at] if study.columns else str(at) for at in sorted([*study.logged, *skewed])]
        yield SkewedColumns(list(map(study.column_name, skewed)), None if study.steps else keys)
