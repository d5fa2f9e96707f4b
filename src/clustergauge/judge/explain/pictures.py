"""Compute the numbers that a result's plots need, so that the views only draw them."""

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ...cluster.methods.dbscan import Dbscan
from ...geometry.geography import EARTH_RADIUS_KM
from ...geometry.space import Space
from ...neighbors.index import NeighborIndex
from ...sampling import Stream, evenly_spaced, generator, uniform
from ..scoring import Scoring
from ..study import Study
from .held_rows import HeldRows, held_rows_of
from .maps import Map, WholeMap, map_of, whole_map_of
from .profiles import Profiles
from .trust import Trust

_CURVE_POINTS, _MOST_CURVES = 100, 30  # a figure cannot show more points on a curve, or more curves
_BULK = (0.01, 0.99)  # the close-up spans these quantiles, so that outliers do not widen it
_MARGIN = 0.15  # this share of the close-up's width is added on each side, to leave room for names
_CROWDED = 5  # clusters get a close-up if the map is this many times as wide and as high as they are
_SEARCHED_ROWS, _FEWEST_NEIGHBOURS = 20_000, 50  # either is enough for a smooth k-distance curve
_PROBES, _PROBING_WORK = (50, 400), 6.4e10  # the least and most points on that curve, and their operations
_SORTED_NEIGHBOURS = 64  # for more neighbours than this, partitioning the distances beats the index


@dataclass(frozen=True)
class KDistances:
    """Each sampled row's distance to its ``min_samples``-th neighbour, in rising order."""

    distances: Array
    eps: float
    min_samples: int
    unit: str


@dataclass(frozen=True)
class Picture:
    """Everything that the plots of one evaluation draw."""

    map: Map
    map_codes: Array  # A code is a row of the table of clusters, and -1 is noise.
    whole_map: Map | WholeMap  # with more rows, for a reader who can zoom
    rows: HeldRows
    adopted: int  # the number of noise rows that lie inside a cluster
    silhouettes: dict[int, Array]  # evenly spaced quantiles for each of the largest clusters
    profile_codes: Array
    profile_columns: list[str]
    contrasts: Array
    has_named_profile: bool
    k_distances: KDistances | None
    close_up: Array | None  # two corners of the part of the map where clusters are too crowded to see


def picture_of(scoring: Scoring, profiles: Profiles, trust: Trust, k_distances: KDistances | None) -> Picture:
    """Return the map, silhouette curves, profiles and single rows that an evaluation shows."""
    study, clusters, members, curves = scoring.study, scoring.clusters, scoring.held_clusters, {}
    if scoring.widths is not None:
        values = scoring.widths.silhouettes()
        for code in profiles.codes[profiles.codes >= 0][:_MOST_CURVES].tolist():
            curves[code] = np.quantile(values[members.members(code)], np.linspace(0, 1, _CURVE_POINTS))
    layout, whole = map_of(study), whole_map_of(study)
    codes, suggested = clusters.codes_at(layout.rows), trust.votes.suggested if trust.votes else -1
    return Picture(
        layout,
        codes,
        whole,
        held_rows_of(scoring, trust, whole.rows),
        int(np.sum((suggested >= 0) & (members.codes < 0))),
        curves,
        profiles.codes,
        profiles.columns,
        profiles.contrasts,
        profiles.has_names,
        k_distances,
        None if layout.kind == "neighbours" else _crowded_part(layout.points, codes),
    )


def _crowded_part(points: Array, codes: Array) -> Array | None:
    """Return a box around the central two thirds of the clusters, or None unless they are crowded."""
    shown = np.unique(codes[codes >= 0])[:_MOST_CURVES]
    if len(shown) < 2:
        return None
    extent = np.maximum(np.ptp(points, axis=0), 1e-300)
    centres = np.array([np.median(points[codes == code], axis=0) for code in shown])
    remoteness = np.abs((centres - np.median(centres, axis=0)) / extent).max(axis=1)
    near = shown[np.argsort(remoteness, kind="stable")[: max(2, 2 * len(shown) // 3)]]
    low, high = np.quantile(points[np.isin(codes, near)], _BULK, axis=0)
    margin = _MARGIN * ((high - low) / extent).max() * extent
    is_crowded = margin.all() and (high - low < extent / _CROWDED).all()
    return np.array([low - margin, high + margin]) if is_crowded else None


def k_distances_of(study: Study, space: Space, dbscan: Dbscan) -> KDistances | None:
    """Return the k-distance curve of a DBSCAN that ran in ``space``, or None if there are too few rows."""
    eps, min_samples = dbscan.radius(space), dbscan.min_samples
    if min_samples > space.n_rows:
        return None
    # In a sample with a share p of the rows, the (p k)-th neighbour is as far as the k-th is among all rows.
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
