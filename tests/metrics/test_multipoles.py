"""Multipoles give the direct answers on narrow rows, within their stated bound."""

import dask.array as da
import naive
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import blobs
from scipy.spatial.distance import cdist
from scipy.special import eval_gegenbauer, eval_legendre

import clustergauge as cg
from clustergauge import metrics
from clustergauge.compute.jit import choice
from clustergauge.geometry.space import Space
from clustergauge.metrics.dbcv import _canonical_order
from clustergauge.metrics.inputs import prepare
from clustergauge.metrics.silhouette import exact, measure
from clustergauge.pairwise import backends, boruvka, inverse_powers, prim
from clustergauge.pairwise.group_means.by_multipoles import Work, work_of
from clustergauge.pairwise.multipoles import flat
from clustergauge.pairwise.multipoles.forest import forest_of
from clustergauge.pairwise.multipoles.laws import PLANE, SPACE, SPHERE, Law
from clustergauge.pairwise.multipoles.sums import new_queue, sum_to_cluster

KINDS = [
    "blobs", "interleaved", "rings", "many clusters", "large and tiny", "copies", "one place", "grid",
    "far outliers", "heavy tails", "every scale", "large offsets", "a line", "huge", "minute",
]  # fmt: skip
NO_PAIRS = prim.TieRule(canonical=True, affords_pairs=False)


@pytest.fixture
def by_multipoles(monkeypatch):
    """Send even a few rows down the routes for many."""
    monkeypatch.setattr("clustergauge.geometry.space.PLAIN_ROWS", 0)
    monkeypatch.setattr(backends, "work_of", lambda space, partition: Work(0.0, 1.0))
    monkeypatch.setattr(inverse_powers, "_FEWEST_SHARING", 2)
    monkeypatch.setattr(inverse_powers, "_FEWEST_FOR_MULTIPOLES", {PLANE: 2, SPACE: 2})
    monkeypatch.setattr(boruvka, "FEWEST_ROWS", 2)


@numba.njit
def summed(forest, batch, panels, top, budgets, queue, sums):
    sum_to_cluster(forest, batch, panels, top, budgets, queue, sums)


def hard_rows(kind, n, d, rng):
    labels = rng.integers(3, size=n)
    X = rng.normal(size=(n, d)) + 3 * rng.normal(size=(3, d))[labels]
    if kind == "interleaved":
        labels = rng.integers(4, size=n)
    elif kind == "rings":
        X = rng.normal(size=(n, d))
        X *= (labels + 1 + 0.01 * rng.random(n))[:, None] / np.linalg.norm(X, axis=1, keepdims=True)
    elif kind == "many clusters":
        labels = cdist(X, X[: n // 3]).argmin(axis=1)
    elif kind == "large and tiny":
        labels[: n // 5] = 3 + rng.integers(n // 8, size=n // 5)
    elif kind == "copies":
        X = X[np.minimum(rng.zipf(1.3, n), n) - 1]
    elif kind == "one place":
        X[labels > 0] = X[0]
    elif kind == "grid":
        X = 0.1 * np.round(3 * X)
    elif kind == "far outliers":
        X[:6] *= np.array([1e3, 1e6, 1e9, -1e12, 1e15, 1e30])[:, None]
    elif kind == "heavy tails":
        X += rng.standard_cauchy((n, d))
    elif kind == "every scale":
        X *= 2.0 ** rng.integers(-60, 60, (n, 1))
    elif kind == "large offsets":
        X += np.array([1.79e9, 1.79e9, -4e14])[labels, None]
    elif kind == "a line":
        X = X[:, :1] * rng.normal(size=d)
    return X * {"huge": 1e140, "minute": 1e-140}.get(kind, 1), labels


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_each_rows_silhouette(kind, d, by_multipoles, rng):
    X, labels = hard_rows(kind, 2500, d, rng)
    expected = naive.silhouettes(cdist(X, X), labels)
    assert_allclose(metrics.silhouette_samples(X, labels), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("kind", ["blobs", "interleaved", "large and tiny", "copies", "grid", "heavy tails"])
@pytest.mark.parametrize(
    ("where", "size"), [((0.9, 0.2), 1e-4), ((0.5, 3.1), 0.03), ((1.5, 0), 0.1), ((0, 0), 0.6)]
)
def test_places_in_a_city_across_the_date_line_at_a_pole_and_all_over(kind, where, size, by_multipoles, rng):
    X, labels = hard_rows(kind, 1500, 2, rng)
    latitudes, longitudes = (where + size * X).T
    X = np.column_stack([np.arcsin(np.sin(latitudes)), (longitudes + np.pi) % (2 * np.pi) - np.pi])
    expected = naive.silhouettes(naive.distances(X, "haversine"), labels)
    assert_allclose(metrics.silhouette_samples(X, labels, metric="haversine"), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("size", [1e-15, 1e-12, 1e-10, 1e-8, 1e-5, 1e-2])
def test_tight_clusters_at_antipodes_get_the_direct_routes_values(size, rng, request):
    X = size * rng.normal(size=(1500, 2)) + np.array([[0.4, 1], [-0.4, 1 - np.pi]])[np.arange(1500) % 2]
    labels = np.where(np.arange(1500) < 900, np.arange(1500) % 2, 2)
    direct = metrics.silhouette_samples(X, labels, metric="haversine")
    request.getfixturevalue("by_multipoles")
    assert_allclose(metrics.silhouette_samples(X, labels, metric="haversine"), direct, atol=1e-10, rtol=0)


@pytest.mark.parametrize("size", [1e-16, 1e-14, 1e-12, 1e-10, 1e-9])
@pytest.mark.parametrize("n_spread", [0, 300])
def test_places_that_differ_by_little_more_than_rounding(size, n_spread, rng, request):
    X, labels = hard_rows("blobs", 3000, 2, rng)
    X = np.array([0.7, -1.3]) + X * np.where(np.arange(3000) < n_spread, 1e-4, size)[:, None]
    direct = metrics.silhouette_samples(X, labels, metric="haversine")
    request.getfixturevalue("by_multipoles")
    assert_allclose(metrics.silhouette_samples(X, labels, metric="haversine"), direct, atol=1e-10, rtol=0)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", ["blobs", "far outliers", "large and tiny"])
@pytest.mark.parametrize("spread", [1, 30])
def test_weights(kind, d, spread, by_multipoles, rng):
    X, labels = hard_rows(kind, 2000, d, rng)
    weights = (
        1 + np.exp(spread * rng.normal(size=2000)) if spread == 1 else 10 ** rng.uniform(-spread, 3, 2000)
    )
    members = weights[:, None] * (labels[:, None] == np.unique(labels))
    own, sums = np.unique(labels, return_inverse=True)[1], cdist(X, X) @ members
    others = members.sum(axis=0)[own] - np.minimum(weights, 1)
    a = sums[range(2000), own] / np.where(others > 0, others, np.nan)
    b = np.where(members > 0, np.inf, sums / members.sum(axis=0)).min(axis=1)
    found = metrics.silhouette_samples(X, labels, sample_weight=weights)
    assert_allclose(found, np.nan_to_num((b - a) / np.maximum(a, b)), atol=1e-10, rtol=0)


def test_weights_too_small_to_invert(request):
    X, labels = blobs(3000, 2, 3, spread=4)
    weights = np.where(X[:, 0] > np.median(X[:, 0]), 1e-320, 1)
    direct = metrics.silhouette_samples(X, labels, sample_weight=weights)
    request.getfixturevalue("by_multipoles")
    assert_allclose(metrics.silhouette_samples(X, labels, sample_weight=weights), direct, atol=1e-10, rtol=0)


@pytest.mark.parametrize("noise", ["exclude", "singletons"])
def test_the_means_and_the_nearest_cluster_behind_each_value(noise, by_multipoles):
    X, labels = blobs(3000, 2, 6)
    X[labels == 0] += 1e7
    labels[::9] = -1
    space, partition = prepare(X, labels, noise, "euclidean", {})
    widths, rows = exact.exact_widths(space, partition), np.flatnonzero(labels >= 0)
    sums = cdist(X[rows], X) @ (partition.codes[:, None] == np.arange(partition.n_clusters))
    own = np.arange(len(rows)), partition.codes[rows]
    assert_allclose(widths.own[rows], sums[own] / (partition.sizes[own[1]] - 1), rtol=4e-10)
    sums[own] = np.inf
    assert_allclose(widths.other[rows], (sums / partition.sizes).min(axis=1), rtol=4.5e-11)
    assert np.array_equal(widths.nearest[rows], (sums / partition.sizes).argmin(axis=1))


@pytest.mark.parametrize("power", [1, -1, -2, -3, -4, -6])
def test_the_bound_on_the_omitted_terms_is_true_and_reached(power):
    largest, growth = flat.omitted_terms(power)
    degrees = np.arange(flat.ORDER + 1, 120)
    n, cosines = degrees[:, None], np.linspace(-1, 1, 4001)
    if power == 1:  # SciPy has no Gegenbauer polynomials for λ = −1/2.
        terms = np.abs((eval_legendre(n - 2, cosines) - eval_legendre(n, cosines)) / (2 * n - 1)).max(axis=1)
    else:
        terms = np.abs(eval_gegenbauer(n, -power / 2, cosines)).max(axis=1)
    ratios = terms / (largest * growth ** (degrees - degrees[0]))
    assert ratios[0] == pytest.approx(1) and ratios.max() < 1 + 1e-9


@pytest.mark.parametrize(
    ("shape", "power"), [(PLANE, 1), (SPACE, 1), (SPHERE, 1), (PLANE, -4), (SPACE, -3), (SPACE, -6)]
)
def test_a_sum_errs_by_no_more_than_its_budget_on_the_worst_cell(shape, power, rng):
    """All of the cell's rows are at the two ends of a diameter, and each panel is one point."""
    width, metric = (2, "haversine") if shape == SPHERE else (shape, "euclidean")
    cell = np.outer(np.arange(96) % 2 - 0.5, np.full(width, 0.1))
    directions = rng.normal(size=(160, width))
    points = directions / np.linalg.norm(directions, axis=1, keepdims=True) * rng.uniform(0.1, 0.5, (160, 1))
    X = np.vstack([cell, points.repeat(16, axis=0)])
    starts = np.r_[0, np.arange(96, len(X) + 1, 16)]
    forest = forest_of(Space.of(X, metric), np.arange(len(X)), None, starts, Law(choice(shape), power))
    expected, used = (naive.distances(np.vstack([cell, points]), metric)[96:, :96] ** power).sum(axis=1), []
    for panel, value in enumerate(expected, 6):
        for budget in value * np.logspace(-12, -3, 28):
            sums, (batch, i) = np.zeros((16, 16)), divmod(panel, 16)
            summed(forest, batch, 1 << i, 0, np.full(16, budget), new_queue(forest), sums)
            used.append(abs(sums[i, 0] - value) / budget)
    assert 1e-3 < max(used) <= 0.1  # One cell may use a tenth of the budget.


@pytest.mark.parametrize(("d", "metric"), [(2, "euclidean"), (3, "euclidean"), (2, "haversine")])
def test_the_bits_do_not_depend_on_the_threads(d, metric, by_multipoles):
    X, labels = blobs(30_000, d, 3)
    found = [metrics.silhouette_samples(X / 50, labels, metric=metric, n_jobs=count) for count in (1, 3)]
    assert np.array_equal(*found)
    if metric == "euclidean":
        assert metrics.dbcv_score(X, labels, n_jobs=1) == metrics.dbcv_score(X, labels, n_jobs=3)


def test_the_route_follows_the_work():
    def work(X, labels):
        return work_of(*prepare(X, labels, "cluster", "euclidean", {}))

    assert work(*blobs(10_000, 2, 3)) is None and work(*blobs(20_000, 4, 3)) is None
    places, labels = blobs(200_000, 2, 3, spread=1e-12)
    rough = work_of(*prepare(places / 10, labels, "cluster", "haversine", {}))
    assert rough.by_multipoles > 200_000**2 / 3  # Each cluster is too small for the sphere's expansions.
    few, many = work(*blobs(15_000, 3, 2)), work(*blobs(300_000, 3, 2))
    assert few.by_pairs < few.by_multipoles and many.by_multipoles < many.by_pairs / 2
    assert work(*blobs(400_000, 2, 3)).by_multipoles < 11 * work(*blobs(40_000, 2, 3)).by_multipoles


@pytest.mark.parametrize(("d", "squared"), [(1, False), (2, True), (2, False), (3, True)])
@pytest.mark.parametrize("kind", ["blobs", "large and tiny", "copies", "one place", "grid", "large offsets"])
def test_dbcv(kind, d, squared, by_multipoles, rng):
    X, labels = hard_rows(kind, 330, d, rng)
    expected = naive.dbcv(X, cdist(X, X, "sqeuclidean" if squared else "euclidean"), labels)
    assert metrics.dbcv_score(X, labels, squared=squared) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("d", "squared"), [(2, True), (3, True), (3, False)])
@pytest.mark.parametrize("kind", ["blobs", "rings", "copies", "grid", "far outliers", "every scale"])
def test_a_large_clusters_core_distances_and_tree_are_the_direct_ones(kind, d, squared, by_multipoles, rng):
    space = Space.of(hard_rows(kind, 4000, d, rng)[0])
    rows, delta = _canonical_order(space, np.arange(4000)), prim.Delta(space.distance, squared)
    [cores] = inverse_powers.cores_on_panels(space, [rows], delta, d, NO_PAIRS)
    [direct] = inverse_powers.cores_by_tiles(space, [rows], delta, d)
    assert_allclose(cores, direct, rtol=4.5e-11 / d)
    trees = (
        boruvka.cluster_tree(space, rows, cores, squared),
        prim.cluster_tree(space, rows, direct, delta, True, True),
    )
    edges = [sorted(np.sort(ends).tolist()) for ends, _ in trees]
    assert edges[0] == edges[1]


@pytest.mark.parametrize("ties", ["canonical", "row-order"])
def test_a_lattice_whose_ties_form_chains_gets_the_value_from_all_pairs(ties, monkeypatch):
    X = np.vstack(
        [np.indices((3000, 3)).reshape(2, -1).T, np.indices((2, 2)).reshape(2, -1).T / 10 + [500, 20]]
    )
    labels = np.repeat([0, 1], [9000, 4])
    found = metrics.dbcv_score(X, labels, ties=ties)
    monkeypatch.setattr(inverse_powers, "_MOST_EXPANDED_POWER", 0)
    monkeypatch.setattr(boruvka, "FEWEST_ROWS", np.inf)
    assert found == metrics.dbcv_score(X, labels, ties=ties)


def test_only_the_rows_whose_sums_overflow_are_measured_again(by_multipoles, monkeypatch, rng):
    X = np.vstack([rng.normal(size=(3000, 2)), [[0, 0], [1e-90, 0], [1e80, 0]]])
    space, rows = Space.of(X), [np.arange(len(X))]
    delta, counts, measure_again = prim.Delta(space.distance, True), [], inverse_powers._on_own_scales
    direct = inverse_powers.cores_by_tiles(space, rows, delta, 2)
    monkeypatch.setattr(
        inverse_powers, "_on_own_scales", lambda *given: counts.append(len(given[1])) or measure_again(*given)
    )
    assert_allclose(inverse_powers.cores_on_panels(space, rows, delta, 2, NO_PAIRS), direct, rtol=1e-10)
    assert counts == [3]


def test_many_narrow_rows_get_every_score_exactly(monkeypatch):
    monkeypatch.setattr(measure, "ESTIMATE_PAST", 1e6)
    monkeypatch.setattr("clustergauge.judge.scoring.LEAVE_OUT_PAST", 1e6)
    X, labels = cg.datasets.make_lanes(40_000, rng=0)
    scores = cg.evaluate(X, labels).scores
    assert all(score.value is not None and score.interval is None for score in scores.values())
    assert scores["dbcv"].value == metrics.dbcv_score(X, labels)


def test_a_mapped_file_that_is_too_large_to_hold_is_still_estimated(monkeypatch, tmp_path):
    monkeypatch.setattr("clustergauge.data.containers.sources.MEMORY_ROWS", 1000)
    monkeypatch.setattr(measure, "ESTIMATE_PAST", 1e8)
    X, labels = blobs(40_000, 2, 3)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    low, high = cg.evaluate(mapped, labels, scores=["silhouette"]).scores["silhouette"].interval
    assert low < metrics.silhouette_score(mapped, labels) < high


def test_narrow_rows_in_blocks_are_loaded_for_an_exact_value():
    X, labels = blobs(70_000, 2, 3)
    rows, names = da.from_array(X, chunks=(30_000, 2)), da.from_array(labels, chunks=25_000)
    assert metrics.silhouette_score(rows, names) == metrics.silhouette_score(X, labels)
    assert np.array_equal(metrics.silhouette_samples(rows, names), metrics.silhouette_samples(X, labels))
