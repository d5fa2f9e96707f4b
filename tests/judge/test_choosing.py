"""compare() and search()."""

import json

import naive
import numpy as np
import pytest
import sklearn.cluster
from samples import birds, blobs, every_score, standardised, topics
from scipy import sparse
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.mixture import GaussianMixture

import clustergauge as cg
from clustergauge import InputError
from clustergauge.judge import study
from clustergauge.judge.choose import searching
from clustergauge.metrics import adjusted_rand_score, silhouette_score

LANES, TRUTH = cg.datasets.make_lanes(1500, rng=0)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(searching, "FITTED_ROWS", 1000)
    monkeypatch.setattr(study, "MULTIMODALITY_ROWS", 1000)


def test_a_labeling_that_loses_a_lane_does_not_win():
    lost = np.where(TRUTH == 2, -1, TRUTH)
    ranking = cg.compare(LANES, {"lost": lost, "true": TRUTH}, scale="standard")
    table = ranking.table.set_index("name")
    assert (ranking.best.name, ranking.verdict, ranking.ties) == ("true", "clear", [])
    assert table.loc["lost", "coverage"] == pytest.approx(np.mean(lost >= 0))
    assert table["shared_silhouette"].tolist() == pytest.approx(
        [silhouette_score(standardised(LANES), lost, noise="exclude")] * 2
    )
    assert "leaves 2 as noise" in ranking.findings[0].message


@pytest.mark.parametrize("spread", [0.05, 0.25])
def test_one_cluster_and_a_few_outliers_does_not_win(spread):
    X, sides = make_moons(500, noise=spread, random_state=0)
    X = np.vstack([X, [[30, 30], [30.1, 30], [30, 30.1], [30.1, 30.1], [30.2, 30]]])
    candidates = {"outliers": np.arange(505) >= 500, "moons": np.r_[sides, [0] * 5]}
    assert silhouette_score(X, candidates["outliers"]) > 0.9
    assert cg.compare(X, candidates).best.name == "moons"


def test_on_embeddings_k_means_beats_a_run_that_discards_most_rows():
    X, truth = topics()
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    closeness = np.sort(unit @ unit.T, axis=1)[:, -10]
    cores = np.where(closeness > np.quantile(closeness, 0.69), truth, -1)
    assert silhouette_score(X, cores, metric="cosine", noise="exclude") > silhouette_score(
        X, truth, metric="cosine"
    )
    candidates = {
        "cores": cores,
        "hdbscan": HDBSCAN(min_cluster_size=40, copy=True),
        "kmeans": KMeans(8, n_init=5),
    }
    assert cg.compare(X, candidates, metric="cosine").best.name == "kmeans"


def test_ties_are_reported():
    ranking = cg.compare(LANES, {"a": TRUTH, "b": np.where(TRUTH < 0, -1, 5 - TRUTH)})
    assert ranking.ties == ["b"] and "tied with b" in ranking.reason


def test_overlapping_intervals_are_a_tie(soon_estimated, small_samples):
    X, labels = blobs(30_000, 2, 3, spread=0.5)
    slip = np.where(np.arange(30_000) % 3000 == 0, (labels + 1) % 3, labels)
    ranking = cg.compare(X, {"a": labels, "b": slip}, scores=["silhouette"])
    assert ranking.table["silhouette_low"].max() < ranking.table["silhouette_high"].min()
    assert len(ranking.ties) == 1


def test_a_candidate_that_fails_or_is_undefined_is_listed_with_its_reason():
    ranking = cg.compare(LANES, {"broken": KMeans(10_000), "one": np.zeros(1500), "true": TRUTH})
    assert ranking.table["name"].tolist() == ["true", "one", "broken"]
    assert ranking.table["reason"].notna().tolist() == [False, True, True]
    assert "broken" in repr(ranking)


def test_search_finds_the_lanes_and_says_how_to_repeat_them():
    ranking = cg.search(LANES, scale="standard")
    best = ranking.best
    assert (ranking.verdict, best.n_clusters) == ("clear", 3)
    assert 0.02 < best.n_noise / 1500 < 0.1
    assert (best.clusters["stability"] > 0.9).all()
    again = eval(best.name, vars(sklearn.cluster) | {"GaussianMixture": GaussianMixture})
    assert np.array_equal(cg.evaluate(LANES, again, scale="standard").labels, best.labels)
    held = ranking.holds_over
    assert held["low"] <= best.parameters[held["parameter"]] <= held["high"] > held["low"]
    assert set(ranking.table["method"]) == {"dbscan", "hdbscan", "kmeans", "ward", "gmm", "leiden"}
    assert ranking.table["n_clusters"].max() >= 50 and ranking.table["same_as"].notna().any()
    assert max(adjusted_rand_score(best.labels, other.labels) for other in ranking.alternatives) < 0.95
    assert json.loads(json.dumps(ranking.to_dict(), allow_nan=False))["candidates"][0]["name"] == best.name


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_stray_rows_around_the_lanes_are_noise_and_not_more_groups(scale):
    X, _ = cg.datasets.make_lanes(1500, rng=1)
    best = cg.search(X, scale=scale, max_clusters=12, scores=[], stability=False).best
    assert best.n_clusters == 3 and 0.02 < best.n_noise / 1500 < 0.1


@pytest.mark.parametrize(
    ("data", "least"),
    [
        (make_moons(400, noise=0.06, random_state=0), 0.95),
        (load_iris(return_X_y=True), 0.85),
        (blobs(600, 8, 22), 0.99),
    ],
    ids=["moons", "iris", "22 blobs"],
)
def test_search_picks_well(data, least):
    X, truth = data
    assert adjusted_rand_score(truth, cg.search(X, stability=False).best.labels) >= least


def test_the_valleys_groups_are_an_alternative_where_gaussian_components_win():
    ranking = cg.search(load_iris().data, stability=False)
    assert ranking.reason.startswith("3 groups, possibly 2")
    (coarse,) = (each for each in ranking.alternatives if each.n_clusters == 2)
    assert adjusted_rand_score(load_iris().target == 0, coarse.labels) == 1


@pytest.mark.parametrize("X", [np.random.default_rng(0).random((400, 2)), np.ones((50, 2)), np.eye(3)[:2]])
def test_no_clusters_is_an_answer(X):
    ranking = cg.search(X, stability=False)
    assert ranking.verdict == ranking.best.verdict == "none"
    assert "none" in repr(ranking)


def test_limits_hold():
    limits = {"min_clusters": 4, "max_clusters": 6, "min_coverage": 0.9, "min_cluster_size": 20}
    ranking = cg.search(LANES, methods=["ward", "dbscan"], min_eps=0.5, max_eps=2, **limits)
    assert 4 <= ranking.best.n_clusters <= 6 and ranking.best.clusters["size"].min() >= 20
    assert set(ranking.table["method"]) == {"ward", "dbscan"}
    tried = [each["eps"] for each in ranking.table.query("method == 'dbscan'")["parameters"]]
    assert (min(tried), max(tried)) == (0.5, 2)
    with pytest.raises(InputError, match="Loosen"):
        cg.search(LANES, methods=["ward"], min_cluster_size=1000)


def test_the_users_own_estimator_and_grid():
    X, _ = blobs(200, 3, 3)
    ranking = cg.search(
        X, estimator=AgglomerativeClustering(linkage="average"), grid={"n_clusters": [2, 3, 4, 999]}
    )
    assert ranking.best.parameters == {"linkage": "average", "n_clusters": 3}
    assert len(ranking.table) == 4 and "failed" in ranking.table["reason"].iloc[-1]


@pytest.mark.parametrize("method", ["dbscan", "kmeans", "ward"])
def test_a_search_on_a_sample_labels_every_row(method, small_samples):
    X, truth = blobs(4000, 3, 4, spread=0.6)
    ranking = cg.search(X, methods=[method], max_clusters=8, stability=False)
    assert adjusted_rand_score(truth, ranking.best.labels) > 0.99
    assert "1,000 rows" in ranking.decisions[0].message


def test_the_model_that_won_on_the_sample_labels_the_rest_without_a_second_fit(small_samples):
    fits = []

    class Counted(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            fits.append(len(X))
            return super().fit(X)

    X, truth = blobs(1700, 3, 4, spread=0.6)
    ranking = cg.search(
        X, estimator=Counted(n_init=3), grid={"n_clusters": [2, 4]}, scores=[], stability=False
    )
    assert fits == [1000, 1000] and adjusted_rand_score(truth, ranking.best.labels) > 0.99


@pytest.mark.parametrize("form", ["sparse", "precomputed", "manhattan", "table"])
def test_search_in_other_spaces(form):
    X, _ = blobs(120, 3, 3)
    data, options = {
        "sparse": (sparse.csr_array(X), {"metric": "cosine"}),
        "precomputed": (naive.distances(X), {"metric": form}),
        "manhattan": (X, {"metric": form}),
        "table": (birds(), {"scale": "standard"}),
    }[form]
    ranking = cg.search(data, max_clusters=8, **options)
    assert ranking.best.n_clusters == 3
    assert not ranking.table["reason"].fillna("").str.contains("failed").any()


@pytest.mark.parametrize("seed", [0, 6, 7])
def test_the_curve_of_the_sphere_does_not_split_clusters(seed):
    X, truth = blobs(120, 3, 3, seed=seed)
    assert adjusted_rand_score(truth, cg.search(X, metric="cosine", stability=False).best.labels) > 0.95


def test_the_same_ranking_on_any_number_of_threads():
    X, _ = blobs(300, 4, 4, spread=2.5)
    first, second = (cg.search(X, max_clusters=8, n_jobs=count) for count in (1, 3))
    assert every_score(first.best) and first.to_dict() == second.to_dict()


def test_a_small_third_group_is_not_lost():
    X, truth = make_blobs([10_000, 9850, 150], centers=[[0, 0], [12, 0], [0, 20]], random_state=0)
    ranking = cg.compare(X, {"two": truth % 2, "three": truth}, scores=[])
    assert (ranking.best.name, ranking.ties) == ("three", [])


def test_dbscan_found_on_a_sample_is_named_as_it_runs_on_every_row(monkeypatch):
    monkeypatch.setattr(searching, "FITTED_ROWS", 3000)
    X, truth = make_moons(15_000, noise=0.08, random_state=0)
    best = cg.search(X, methods="dbscan", scores=[], stability=False).best
    assert np.array_equal(cg.DBSCAN(**best.parameters).fit_predict(X), best.labels)
    assert adjusted_rand_score(truth, best.labels) > 0.98


def test_the_users_dbscan_grid_means_what_it_says_on_large_data(small_samples):
    X, _ = make_blobs([2000, 1930, 70], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    grid = {"eps": [1.0, 1.5], "min_samples": [35]}
    best = cg.search(X, estimator=cg.DBSCAN(), grid=grid, scores=[], stability=False).best
    assert (best.n_clusters, best.parameters["min_samples"]) == (3, 35)
    assert np.array_equal(cg.DBSCAN(**best.parameters).fit_predict(X), best.labels)


def test_a_limit_on_eps_is_not_taken_for_a_lack_of_clusters():
    with pytest.raises(InputError, match=r"eps=5000.*one cluster.*Loosen"):
        cg.search(LANES, methods="dbscan", min_eps=5000)


def test_clusterers_must_share_a_metric():
    with pytest.raises(InputError, match="different metrics"):
        cg.compare(LANES, {"a": cg.DBSCAN(2), "b": cg.DBSCAN(0.1, metric="cosine")})
    with pytest.raises(InputError, match="different metrics"):
        cg.search(LANES, estimator=cg.DBSCAN(), grid={"metric": ["euclidean", "manhattan"]})
    mixed = {"a": cg.DBSCAN(0.001, metric="cosine"), "b": KMeans(3), "c": AgglomerativeClustering(3)}
    assert cg.compare(LANES, mixed, scores=[]).best.space["metric"] == "cosine"


def test_skipped_rows_name_the_labeling_that_lacks_them():
    ranking = cg.compare(LANES, {"whole": TRUTH, "holed": np.r_[np.nan, TRUTH[1:]]}, scores=[])
    assert any("no label in 'holed'" in note.message for note in ranking.best.decisions)
