"""The levels of the neighbour graph, their figures, and the majority cut."""

import naive
import numpy as np
import pytest
from samples import sized_groups
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from clustergauge import LeidenConsensus
from clustergauge.cluster.communities import Graph
from clustergauge.geometry.space import Space
from clustergauge.hierarchy.agreement import Ensemble
from clustergauge.hierarchy.building import hierarchy_of, levels_in
from clustergauge.hierarchy.coefficients import OfLevel
from clustergauge.hierarchy.figures import level_at

X, TRUTH = sized_groups([15] * 80)


def alone(labels):
    return np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)


@parametrize_with_checks([LeidenConsensus()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_an_ensemble_gives_each_weight_times_the_adjusted_rand_index(rng):
    first, second, codes = (rng.integers(-1, 5, 200) // step for step in (1, 2, 1))
    codes[:100] = first[:100]
    expected = [naive.label_scores(alone(each), alone(codes))["adjusted_rand"] for each in (first, second)]
    assert Ensemble([(first, 3), (second, 1)]).credits(codes) == pytest.approx(
        np.multiply(expected, [0.75, 0.25])
    )


def test_a_levels_figures_match_their_twin(rng):
    points = rng.random((150, 2))
    codes = (points[:, 0] ** 0.5 * 4).astype(np.int32)
    weights, sizes = naive.rank_weights(naive.distances(points)), np.bincount(codes)
    weights = weights + weights.T
    graph = Graph.of(sparse.csr_array(weights))
    level = level_at(1, [(0.1, codes * 0), (1.0, codes)], graph, points, (points**2).sum(axis=1))
    conductances, silhouettes = naive.cluster_figures(points, weights, codes)
    figures = OfLevel(*level.figures)
    shares = np.bincount(codes, weights.sum(axis=1)) / weights.sum()
    assert figures.silhouette == pytest.approx(np.minimum(silhouettes, 0.5)[codes].mean())
    assert figures.modularity == pytest.approx((1 - conductances - shares)[codes].mean())
    assert figures.near_persistence == pytest.approx(np.average(sizes / 150, weights=sizes**2))
    assert figures.unevenness == pytest.approx(np.log(sizes)[codes].var())
    assert level.silhouettes == pytest.approx(silhouettes)


def test_the_levels_run_from_two_groups_to_groups_of_a_few_rows():
    rows, _ = sized_groups([100] * 12, apart=20)  # The graph has twelve parts, which Leiden never joins.
    counts = [level.codes.max() + 1 for level in levels_in(Space.of(rows), 0)]
    assert min(counts) == 2 and 12 in counts and 3 < len(rows) / max(counts) < 8


@pytest.mark.parametrize(
    "sizes", [[2500, 600, 150, 40, 12], [2000] + [15] * 60, [8] * 150], ids=["graded", "giant", "tiny"]
)
def test_groups_of_very_different_sizes_stand_in_one_answer(sizes):
    rows, truth = sized_groups(sizes)
    labels = LeidenConsensus().fit_predict(rows)
    is_found = [
        np.array_equal(truth == group, labels == labels[truth == group].max()) for group in range(len(sizes))
    ]
    assert np.mean(is_found) >= 0.85
    assert adjusted_rand_score(truth, alone(labels)) > 0.95


def test_rows_that_belong_nowhere_are_noise(rng):
    labels = LeidenConsensus().fit_predict(np.vstack([X, rng.normal(0, 2.7, (60, 24))]))
    assert np.mean(labels[-60:] < 0) > 0.6 and adjusted_rand_score(TRUTH, labels[:-60]) > 0.98


def test_repeats_threads_and_units_change_no_label():
    rows, _ = sized_groups(
        [15] * 40, apart=0.7
    )  # Some borders are arbitrary, so they would show any difference.
    labels = LeidenConsensus(n_jobs=1).fit_predict(rows)
    assert np.array_equal(labels, LeidenConsensus(n_jobs=3).fit_predict(rows * 2.0**-40))
    repeated = LeidenConsensus().fit_predict(np.vstack([rows, rows[:50].repeat(40, axis=0)]))
    assert np.array_equal(repeated, np.r_[labels, labels[:50].repeat(40)])


@pytest.mark.parametrize("width", [1, 2, 5, 12, 100])
@pytest.mark.parametrize("draw", ["normal", "random", "exponential"])
def test_slices_of_one_mass_are_not_many_groups(draw, width, rng):
    assert not hierarchy_of(Space.of(getattr(rng, draw)(size=(1500, width))), 0).shows_many_groups()
