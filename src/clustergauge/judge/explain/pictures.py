"""The few thousand numbers that plots need, so that drawing computes nothing."""

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ...data.labels.codes import Partition
from ...geometry.geography import EARTH_RADIUS_KM
from ...geometry.space import Space
from ...neighbors.index import NeighborIndex
from ...sampling import Stream, evenly_spaced, generator, uniform
from ..scoring import Scoring
from ..study import Study
from .examples import Rows, names_of, surest, texts_of
from .maps import Map, map_of
from .profiles import Profiles
from .tables import scored_rows
from .trust import Trust

_CURVE_POINTS, _MOST_CURVES = 100, 30  # more of each cannot be told apart in a figure
_BULK = (0.01, 0.99)  # quantiles, so that stray rows do not widen the close-up
_MARGIN = 0.15  # of the close-up's width, to leave room for names
_CROWDED = 5  # clusters within one part in so many of the map, both ways, are too small to see
_SEARCHED_ROWS, _FEWEST_NEIGHBOURS = 20_000, 50  # the k-distance curve is smooth with this many of either
_PROBES, _PROBING_WORK = (50, 400), 6.4e10  # the curve's points, as many as so many operations allow
_SORTED_NEIGHBOURS = 64  # past this, partitioning each row beats keeping its nearest in order


@dataclass(frozen=True)
class KDistances:
    """Each sampled row's distance to its ``min_samples``-th neighbour, in rising order."""

    distances: Array
    eps: float
    min_samples: int
    unit: str


@dataclass(frozen=True)
class Picture:
    map: Map
    mapped: Rows  # a code is a row of the table of clusters, and -1 is noise
    misfiled: Rows  # the surest few, outside scattered clusters
    adopted: int  # noise rows that sit inside a cluster
    silhouettes: dict[int, Array]  # evenly spaced quantiles for the largest clusters
    profile_codes: Array
    profile_columns: list[str]
    contrasts: Array
    has_named_profile: bool
    k_distances: KDistances | None
    close_up: Array | None  # two corners of the part of the map where clusters are too crowded to see


def picture_of(scoring: Scoring, profiles: Profiles, trust: Trust, k_distances: KDistances | None) -> Picture:
    study, clusters, curves = scoring.study, scoring.clusters, {}
    if scoring.widths is not None:
        members = Partition.of_codes(clusters.codes_at(scored_rows(scoring)), clusters.n_clusters)
        values = scoring.widths.silhouettes()
        for code in profiles.codes[profiles.codes >= 0][:_MOST_CURVES].tolist():
            curves[code] = np.quantile(values[members.members(code)], np.linspace(0, 1, _CURVE_POINTS))
    layout, scored = map_of(study), scored_rows(scoring)
    confidence, suggested = trust.votes or (np.full(len(scored), np.nan), np.full(len(scored), -1))

    def shown(rows: Array) -> Rows:
        places = np.searchsorted(scored, rows).clip(max=len(scored) - 1)
        is_known = scored[places] == rows
        known = np.where(is_known, suggested[places], -1), np.where(is_known, confidence[places], np.nan)
        return Rows(names_of(study, rows), texts_of(study, rows), clusters.codes_at(rows), *known)

    codes = clusters.codes_at(scored) if scoring.streamed else np.asarray(clusters.codes)
    stays_whole = np.array([each.status != "scattered" for each in trust.diagnoses] + [False])
    mapped = shown(layout.rows)
    return Picture(
        layout,
        mapped,
        shown(scored[surest(confidence, (suggested >= 0) & stays_whole[codes])]),
        int(np.sum((suggested >= 0) & (codes < 0))),
        curves,
        profiles.codes,
        profiles.columns,
        profiles.contrasts,
        profiles.has_names,
        k_distances,
        None if layout.kind == "neighbours" else _crowded_part(layout.points, mapped.codes),
    )


def _crowded_part(points: Array, codes: Array) -> Array | None:
    """A window on the nearer two thirds of the clusters, if they fill little of the map."""
    shown = np.unique(codes[codes >= 0])[:_MOST_CURVES]
    if len(shown) < 2:
        return None
    extent = np.maximum(np.ptp(points, axis=0), 1e-300)
    centres = np.array([np.median(points[codes == code], axis=0) for code in shown])
    remoteness = np.abs((centres - np.median(centres, axis=0)) / extent).max(axis=1)
    near = shown[np.argsort(remoteness, kind="stable")[: max(2, 2 * len(shown) // 3)]]
    low, high = np.quantile(points[np.isin(codes, near)], _BULK, axis=0)
    margin = _MARGIN * ((high - low) / extent).max() * extent
    return (
        np.array([low - margin, high + margin])
        if margin.all() and (high - low < extent / _CROWDED).all()
        else None
    )


def k_distances_of(study: Study, space: Space, eps: float, min_samples: int) -> KDistances | None:
    """``space`` is the one that DBSCAN ran in."""
    if min_samples > space.n_rows:
        return None
    # Among a share of the rows, the same distance holds the same share of the neighbours.
    share = min(1.0, max(_SEARCHED_ROWS / space.n_rows, _FEWEST_NEIGHBOURS / min_samples))
    rng = generator(study.seed, Stream.K_DISTANCES)
    rows = uniform(rng, space.n_rows, round(share * space.n_rows)) if share < 1 else np.arange(space.n_rows)
    count = min(max(round(share * min_samples), 1), len(rows))
    n_probes = int(np.clip(_PROBING_WORK / (len(rows) * space.distance.pair_work), *_PROBES))
    probes, targets = rows[evenly_spaced(len(rows), n_probes)], np.sort(rows)
    if count <= _SORTED_NEIGHBOURS:
        rdists = NeighborIndex(space, targets).query_rows(probes, count, exact=True).rdists[:, -1]
    else:
        rdists = np.partition(space.rdists(probes, targets), count - 1, axis=1)[:, count - 1]
    distances = np.sort(space.distance.lengths(rdists)) * space.distance.unit
    if study.options.in_degrees:
        return KDistances(distances * EARTH_RADIUS_KM, eps * EARTH_RADIUS_KM, min_samples, "km")
    return KDistances(distances, eps, min_samples, "" if space.scale == "none" else "scaled units")
