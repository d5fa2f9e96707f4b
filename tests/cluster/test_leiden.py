import naive
import numpy as np
import pytest
from samples import blobs, rays, topics
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import clustergauge as cg
from clustergauge import InputError, Leiden
from clustergauge.geometry import axes

TOPICS, TRUTH = topics(400, 5, 60)


@parametrize_with_checks([Leiden(n_neighbors=10, resolution=0.5)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_each_resolution_gives_the_best_labels_by_its_own_modularity(rng):
    X, resolutions = rng.random((300, 2)), (0.25, 0.5, 1, 2, 4)
    weights = naive.fuzzy_graph(naive.distances(X), 15)
    found = [Leiden(resolution).fit_predict(X) for resolution in resolutions]
    for own, resolution in zip(found, resolutions, strict=True):
        values = [naive.modularity(weights, labels, resolution) for labels in found]
        assert naive.modularity(weights, own, resolution) >= max(values) - 0.003
    assert found[0].max() + 1 < found[2].max() < found[4].max()


@pytest.mark.parametrize("whiten", [False, True])
def test_it_finds_topics_and_numbers_them_from_the_largest(whiten):
    labels = Leiden(whiten=whiten, metric="cosine").fit_predict(TOPICS)
    assert adjusted_rand_score(TRUTH, labels) > 0.9
    assert (np.diff(np.bincount(labels)) <= 0).all()


def test_the_same_labels_from_any_container_unit_and_number_of_threads():
    labels = Leiden(3, n_jobs=1).fit_predict(TOPICS)
    assert labels.max() > TRUTH.max()  # Some borders are arbitrary, so they would show any difference.
    for X, options in [
        (TOPICS, {"n_jobs": 3}),
        (TOPICS * 1e-9 + 1e-9, {}),
        (sparse.csr_array(TOPICS), {}),
        (naive.distances(TOPICS), {"metric": "precomputed"}),
    ]:
        assert np.array_equal(Leiden(3, **options).fit_predict(X), labels)
    assert not np.array_equal(Leiden(3, random_state=1).fit_predict(TOPICS), labels)


def test_evaluate_takes_its_metric():
    X, truth = rays()
    result = cg.evaluate(X, Leiden(0.2, metric="cosine"), scores=[], stability=True)
    assert adjusted_rand_score(truth, result.labels) == 1 and result.space["metric"] == "cosine"
    assert (result.clusters["stability"] == 1).all()


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("X", [[[1.0]], [[0.0], [1.0]], np.ones((12, 3))], ids=["one", "two", "copies"])
def test_the_smallest_inputs_are_one_cluster(X, whiten):
    assert not Leiden(0.5, whiten=whiten).fit_predict(X).any()


@pytest.mark.parametrize("n_columns", [2, 40])
def test_copies_of_a_row_stay_together(n_columns, rng):
    which = rng.permutation(np.arange(600) % 5)
    labels = Leiden(5).fit_predict(rng.normal(size=(5, n_columns))[which])
    assert adjusted_rand_score(which, labels) == 1


@pytest.mark.parametrize(
    "setting",
    [
        {"resolution": 0},
        {"resolution": np.nan},
        {"resolution": "1"},
        {"n_neighbors": 0},
        {"n_neighbors": 2.5},
        {"whiten": "yes"},
        {"random_state": 0.5},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    X = blobs(30, 2, 2)[0]
    for run in (Leiden(**setting).fit, lambda X: cg.evaluate(X, Leiden(**setting))):
        with pytest.raises(InputError, match=next(iter(setting))):
            run(X)


@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_many_rows_are_whitened_on_the_axes_of_a_sample(holder, monkeypatch):
    for name in ("_MOST_FITTED", "_MOST_SCALED", "_LANDMARKS"):
        monkeypatch.setattr(axes, name, 200)
    X, truth = topics(600, 4, 720)
    assert adjusted_rand_score(truth, Leiden(0.3, whiten=True).fit_predict(holder(X))) > 0.95
