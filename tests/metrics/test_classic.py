"""The classic indices equal their definitions, under each policy for noise and in each layout of the rows."""

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from samples import blobs, labelled_rows, mixed
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine

import clustergauge as cg
from clustergauge import InputError, metrics
from clustergauge.metrics import pair_indices
from clustergauge.metrics.registry import INTERNAL, SCORES, by_default
from clustergauge.pairwise import pair_ranks

BY_CENTROIDS = ["inertia", "ball_hall", "pbm", "ratkowsky_lance", "ray_turi", "wemmert_gancarski"]
BY_PAIRS = ["c_index", "gamma", "mcclain_rao", "point_biserial"]
X, LABELS = blobs(150, 3, 4, spread=4, noise=0.1)


def scored(names, rows, labels, **options):
    return {name: getattr(metrics, f"{name}_score")(rows, labels, **options) for name in names}


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_the_values_that_r_gives_for_the_wines():
    """These come from clusterCrit, and the point-biserial from ``cor``."""
    expected = {
        "inertia": 5232632.36620655,
        "ball_hall": 28705.2176906291,
        "c_index": 0.176323804864112,
        "mcclain_rao": 0.442371322906892,
        "pbm": 147945.373141639,
        "ray_turi": 2.40273793022674,
        "wemmert_gancarski": 0.111910605378605,
        "ratkowsky_lance": 0.38219070171,
        "point_biserial": 0.420112082450393,
    }
    assert scored(expected, *load_wine(return_X_y=True)) == close(expected)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("width", [1, 3, 70])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_centroid_indices_equal_their_definitions(layout, width):
    rows, labels = blobs(200, width, 20, spread=3, seed=width)
    rows = np.column_stack([rows * (rows > -9), np.full(200, 0.1), np.zeros(200)])
    assert scored(BY_CENTROIDS, layout(rows), labels) == close(naive.centroid_indices(rows, labels))


@given(labelled_rows(), st.sampled_from([0, 3, 50, 10**6]))
def test_pair_indices_equal_a_direct_count_however_little_is_held(data, most):
    rows, labels = data
    rows[0, 0] += 9
    expected = naive.pair_indices(naive.distances(rows), labels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pair_ranks, "MOST_HELD", most)
        patch.setattr(pair_ranks, "MOST_SORTED", 5 + 10 * most if len(rows) > 20 else most)
        assert scored(BY_PAIRS, rows, labels) == close(expected)


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "sqeuclidean", "haversine", "canberra"])
def test_pair_indices_take_any_distance(metric):
    rows, labels = blobs(300, 2, 3, spread=4)
    D = naive.distances(rows := rows / 20, metric)
    expected = close(naive.pair_indices(D, labels))
    assert scored(BY_PAIRS, rows, labels, metric=metric) == expected
    for factor in (1, 1e-290, 1e290):
        assert scored(BY_PAIRS, D * factor, labels, metric="precomputed") == expected


def test_pair_indices_of_sparse_rows_and_mixed_tables():
    rows, (table, labels) = X * (X > -8), mixed(90)
    expected = naive.pair_indices(naive.distances(rows), LABELS)
    assert scored(BY_PAIRS, sparse.csr_array(rows), LABELS) == close(expected)
    expected = naive.pair_indices(naive.gower(table), labels)
    assert scored(BY_PAIRS, table, labels, metric="gower") == pytest.approx(expected, abs=1e-6)


def test_pair_indices_across_many_tiles(monkeypatch):
    rows, labels = blobs(2500, 4, 2, spread=6)
    rows, labels[:2480] = np.round(rows), np.arange(2480) // 4 + 2
    monkeypatch.setattr(pair_ranks, "MOST_HELD", 1000)
    first, second = np.triu_indices(2500, 1)
    lengths, same = naive.distances(rows)[first, second], labels[first] == labels[second]
    within, between, rising = lengths[same], np.sort(lengths[~same]), np.sort(lengths)
    least, most = rising[: same.sum()].sum(), rising[-same.sum() :].sum()
    longer, shorter = between.searchsorted(within).sum(), (-between[::-1]).searchsorted(-within).sum()
    assert list(scored(BY_PAIRS, rows, labels).values()) == close(
        [
            (within.sum() - least) / (most - least),
            (shorter - longer) / (shorter + longer),
            within.mean() / between.mean(),
            np.corrcoef(lengths, ~same)[0, 1],
        ]
    )


def test_separate_clusters_have_a_c_index_of_exactly_0():
    assert scored(["c_index", "gamma"], *blobs(900, 5, 3, spread=0.01)) == {"c_index": 0, "gamma": 1}


@pytest.mark.parametrize("noise", ["exclude", "singletons", "cluster"])
def test_each_policy_for_noise(noise):
    kept = (LABELS >= 0) | (noise != "exclude")
    labels = np.where((LABELS < 0) & (noise == "singletons"), 9 + np.arange(len(X)), LABELS)[kept]
    expected = naive.centroid_indices(X[kept], labels) | naive.pair_indices(naive.distances(X[kept]), labels)
    assert scored(expected, X, LABELS, noise=noise) == close(expected)
    result = cg.evaluate(X, LABELS, noise=noise, scores=list(expected))
    assert {name: score.value for name, score in result.scores.items()} == close(expected)
    assert {score.coverage for score in result.scores.values()} == {kept.mean()}


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("noise", ["exclude", "singletons"])
def test_a_whole_weight_is_that_many_copies(noise, layout, rng):
    weights = rng.integers(0, 4, len(X))
    names = [name for name in BY_CENTROIDS + BY_PAIRS if SCORES[name].takes_weights]
    if noise == "singletons":  # The copies of a noise row would share a centroid.
        names = [name for name in names if name not in ("ray_turi", "wemmert_gancarski")]
    expected = scored(names, X.repeat(weights, axis=0), LABELS.repeat(weights), noise=noise)
    assert scored(names, layout(X), LABELS, noise=noise, sample_weight=weights) == close(expected)


@pytest.mark.parametrize(
    ("rows", "names", "reason"),
    [
        (np.eye(6, 7), ["c_index", "gamma", "point_biserial"], "All the distances"),
        (np.ones((6, 2)), ["mcclain_rao"], "Every distance between clusters is 0"),
        (np.ones((6, 2)), ["ratkowsky_lance"], "no column has a variance"),
        (np.array([[0.0], [0], [0], [1], [1], [1]]), ["pbm"], "one repeated row"),
        (
            np.array([[-1.0], [0], [1], [-2], [0], [2]]),
            ["ray_turi"],
            "Clusters 0 and 1 have the same centroid",
        ),
    ],
)
def test_an_undefined_index_has_a_reason(rows, names, reason):
    labels = [0, 0, 0, 1, 1, 1]
    for name, score in cg.evaluate(rows, labels, scores=names).scores.items():
        assert score.value is None and reason in score.reason
        with pytest.raises(InputError, match=reason):
            scored([name], rows, labels)


def test_rows_on_a_shared_centroid_add_nothing_to_wemmert_gancarski():
    assert metrics.wemmert_gancarski_score([[0], [0], [0], [0], [9], [9]], [0, 0, 1, 1, 2, 2]) == 1 / 3


def test_all_gives_every_score_and_the_default_gives_none_of_these():
    assert list(cg.evaluate(X, LABELS).scores) == by_default(INTERNAL)
    assert not {*BY_CENTROIDS, *BY_PAIRS} & set(by_default(INTERNAL))
    result = cg.evaluate(X, LABELS, scores="all", truth=LABELS % 2)
    assert list(result.scores) == list(SCORES) and all(
        each.value is not None for each in result.scores.values()
    )
    assert list(cg.evaluate(X, LABELS, scores=["all"]).scores) == list(INTERNAL)
    assert np.average(result.clusters["wemmert_gancarski"], weights=result.clusters["size"]) == close(
        result.scores["wemmert_gancarski"].value
    )


def test_a_weighted_result_names_the_scores_that_ignore_the_weights():
    result = cg.evaluate(X, LABELS, scores=["gamma", "pbm"], sample_weight=1 + np.arange(len(X)) % 2)
    [note] = [each.message for each in result.decisions if each.code == "weighted"]
    assert "Gamma" in note and "PBM" not in note


@pytest.mark.parametrize("options", [{"metric": "sqeuclidean"}, {}])
def test_a_small_inertia_is_in_the_users_units_and_is_not_shown_as_0(options):
    result = cg.evaluate(X * 1e-30, LABELS, scores=["inertia"], **options)
    expected = metrics.inertia_score(X, LABELS, noise="exclude") * 1e-60
    assert result.scores["inertia"].value == pytest.approx(expected, rel=1e-12, abs=0)
    assert f"{expected:.2e}" in repr(result)


def test_a_measurement_named_like_an_index_is_still_measured():
    table = pd.DataFrame(X, columns=["gamma", "inertia", "conductance"]).assign(cluster=LABELS)
    assert cg.evaluate(table, "cluster", scores=[]).space["columns"] == ["gamma", "inertia", "conductance"]


@pytest.mark.parametrize("name", BY_CENTROIDS + BY_PAIRS)
def test_the_scorer_makes_higher_better(name):
    model = KMeans(4, n_init=1, random_state=0).fit(X)
    sign = 1 if SCORES[name].direction == "higher" else -1
    assert metrics.cluster_scorer(name)(model, X) == sign * scored([name], X, model.labels_)[name]


@pytest.mark.parametrize("spread", [1.2, 8])
def test_gammas_interval_holds_the_exact_value(spread, monkeypatch):
    rows, labels = blobs(1500, 3, 5, spread=spread)
    rows, exact = np.round(rows), metrics.gamma_score(np.round(rows), labels)
    monkeypatch.setattr(pair_indices, "EXACT_GAMMA_ROWS", 1000)
    result = cg.evaluate(rows, labels, scores=["gamma"])
    low, high = result.scores["gamma"].interval
    assert low < exact < high < low + 0.02 and "gamma_estimated" in [each.code for each in result.decisions]
    assert cg.evaluate(rows, labels, scores=["gamma"], exact=True).scores["gamma"] == cg.Score(
        exact, coverage=1
    )
    assert metrics.gamma_score(rows, labels) == exact


def test_light_weights_give_the_inertia_of_k_means(rng):
    weights = rng.random(len(X)) * (LABELS != 2)
    model = KMeans(4, n_init=1, tol=0, random_state=0).fit(X, sample_weight=weights)
    assert metrics.inertia_score(X, model.labels_, sample_weight=weights) == close(model.inertia_)
