"""Choosing on data of many dimensions, where groups touch and come at several levels."""

import naive
import numpy as np
import pytest
import sklearn.cluster
from samples import notes_of, topics
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import clustergauge as cg
from clustergauge import InputError
from clustergauge.judge import study
from clustergauge.judge.choose import searching
from clustergauge.metrics import adjusted_rand_score, silhouette_score
from clustergauge.neighbors import graph

TOPICS, TRUTH = topics(600, 12, 80)
NAMES = vars(sklearn.cluster) | {
    "Leiden": cg.Leiden,
    "LeidenConsensus": cg.LeidenConsensus,
    "GaussianMixture": GaussianMixture,
    "PCA": PCA,
    "make_pipeline": make_pipeline,
}


@pytest.fixture(scope="module")
def ranking():
    return cg.search(TOPICS, stability=False)


@pytest.fixture(scope="module")
def families():
    """Three families of four groups."""
    rng, groups = np.random.default_rng(0), np.arange(720) % 12
    centres = np.repeat(rng.normal(0, 1.2, (3, 30)), 4, axis=0) + rng.normal(0, 0.75, (12, 30))
    return cg.search(centres[groups] + rng.normal(size=(720, 30)), stability=False), groups


def test_search_finds_topics_and_says_what_it_left_out(ranking):
    assert adjusted_rand_score(TRUTH, ranking.best.labels) > 0.95
    assert "hdbscan" in notes_of(ranking)["methods_left_out"]
    assert set(ranking.table["method"]) == {"dbscan", "kmeans", "ward", "leiden", "consensus"}


def test_the_reason_holds_a_figure_that_a_user_can_check(ranking):
    kept = naive.neighbours_kept(naive.distances(TOPICS), ranking.best.labels, 15)
    assert ranking.table["neighbours_kept"].iloc[0] == pytest.approx(kept)
    assert f"{kept:.0%} of a clustered row's" in ranking.reason


def test_silhouettes_that_were_found_together_are_each_exact(ranking):
    for row in ranking.table.dropna(subset="rating").groupby("method").tail(1).itertuples():
        labels = eval(row.name, NAMES).fit_predict(TOPICS)
        assert row.silhouette == pytest.approx(silhouette_score(TOPICS, labels, noise="exclude"), abs=1e-12)


@pytest.mark.filterwarnings("ignore:The default value of `copy`")
@pytest.mark.parametrize("method", ["kmeans", "ward", "gmm", "hdbscan"])
def test_a_winner_on_principal_axes_is_repeated_by_its_name(method):
    found = cg.search(TOPICS, methods=method, min_clusters=11, max_clusters=12, scores=[], stability=False)
    assert adjusted_rand_score(eval(found.best.name, NAMES).fit_predict(TOPICS), found.best.labels) == 1
    assert "principal axes" in notes_of(found)["principal_axes"]


def test_leiden_is_repeated_by_its_parameters():
    found = cg.search(TOPICS[:300], methods="leiden", metric="cosine", scores=[], stability=False, rng=3)
    for result in (found.best, *found.alternatives):
        assert np.array_equal(cg.Leiden(**result.parameters).fit_predict(TOPICS[:300]), result.labels)
    assert found.holds_over["low"] <= found.best.parameters["resolution"] <= found.holds_over["high"]


def test_leiden_on_a_sample_labels_every_row_if_the_whole_graph_would_be_slow(monkeypatch):
    monkeypatch.setattr(graph, "_GRAPH_WORK", 1e6)
    monkeypatch.setattr(searching, "FITTED_ROWS", 400)
    monkeypatch.setattr(study, "MULTIMODALITY_ROWS", 400)
    X, truth = topics(1500, 4, 60)
    found = cg.search(X, methods="leiden", metric="manhattan", scores=[], stability=False)
    assert adjusted_rand_score(truth, found.best.labels) > 0.9
    assert "nearest sampled rows" in notes_of(found)["searched_sample"]


@pytest.mark.parametrize("data", [(TOPICS, TRUTH), cg.datasets.make_lanes(600, rng=0)], ids=["wide", "lanes"])
@pytest.mark.filterwarnings("ignore:.*only -1 is noise")
def test_no_candidate_changes_the_rating_of_another(data, rng):
    X, truth = data
    few = {"merged": truth // 2, "holed": np.where(rng.random(600) < 0.3, -1, truth)}
    more = {"true": truth, "random": rng.integers(5, size=600), "halved": truth * 2 + (X[:, 0] > 0)} | few
    before, after = (cg.compare(X, each, scores=[]).table.set_index("name")["rating"] for each in (few, more))
    assert before.to_dict() == after[list(few)].to_dict()
    assert (after.index[0], after.index[-1]) == ("true", "random")


def test_groups_that_valleys_merge_are_still_told_apart():
    X, _ = topics(400, 4, 60)
    assert cg.search(X, scores=[], stability=False).best.n_clusters == 4


def test_far_apart_groups_still_show_their_families(rng):
    groups = np.arange(600) % 12
    centres = np.repeat(rng.normal(0, 9, (3, 20)), 4, axis=0) + rng.normal(0, 3, (12, 20))
    found = cg.search(centres[groups] + rng.normal(size=(600, 20)), scores=[], stability=False)
    assert found.best.n_clusters == 12 and 3 in [result.n_clusters for result in found.alternatives[:2]]


def test_the_first_three_are_at_different_levels(families):
    found, groups = families
    leaders = sorted([found.best, *found.alternatives[:2]], key=lambda result: result.n_clusters)
    counts = np.array([result.n_clusters for result in leaders])
    assert len(counts) == 3 and (counts[1:] >= 4 / 3 * counts[:-1]).all()
    for truth in (groups, groups // 4):
        assert max(adjusted_rand_score(truth, result.labels) for result in leaders) > 0.85
    assert "From coarse to fine" in repr(found)


def test_the_plot_of_levels_has_a_bar_for_each_cluster(families):
    found = families[0]
    (ax,) = found.plot("levels").axes
    leaders = sorted([found.best, *found.alternatives[:2]], key=lambda result: result.n_clusters)
    for place, (result, bars) in enumerate(zip(leaders, ax.containers, strict=True)):
        heights = np.sort([bar.get_height() for bar in bars])[-result.n_clusters :]
        assert heights == pytest.approx(np.sort(result.clusters["size"]) / 720)
        assert ax.get_xticklabels()[place].get_text().startswith(f"{result.n_clusters} clusters")
    with pytest.raises(InputError, match="no levels"):
        cg.search(np.ones((30, 2))).plot("levels")


@pytest.mark.parametrize(("count", "n_columns"), [(12, 2), (15, 40)])
def test_two_halves_that_each_hold_many_groups_are_not_clear(count, n_columns, rng):
    groups = np.arange(80 * count) % (2 * count)
    centres = rng.normal(0, 2, (2 * count, n_columns)) if n_columns > 2 else 10 * np.argwhere(np.ones((6, 4)))
    X = centres[groups] + rng.normal(size=(len(groups), n_columns))
    X[groups >= count, 0] += 300
    halves, whole = (cg.evaluate(X, labels, scores=[]) for labels in (groups >= count, groups))
    assert (halves.verdict, whole.verdict) == ("weak", "clear")
    assert "looks_like_two" in notes_of(halves, "findings")


@pytest.mark.parametrize("metric", ["hamming", "jaccard", "precomputed"])
def test_flags_that_flip_by_chance_are_not_groups_within_a_cluster(metric):
    rng, groups = np.random.default_rng(2), np.arange(300) % 3
    flags = (rng.random((3, 60)) < 0.5)[groups] ^ (rng.random((300, 60)) < 0.05)
    X = naive.distances(flags) if metric == "precomputed" else flags
    assert cg.evaluate(X, groups, metric=metric, scores=[]).verdict == "clear"


def test_one_group_of_flags_is_none_as_a_matrix_too():
    flags = np.random.default_rng(1).random((300, 20)) < 0.1
    labels = sklearn.cluster.KMeans(3, random_state=0).fit_predict(flags)
    assert cg.evaluate(naive.distances(flags), labels, metric="precomputed", scores=[]).verdict == "none"


def test_a_sparse_matrix_gets_the_ratings_of_its_table():
    X, candidates = np.maximum(TOPICS[:300], 0), {"true": TRUTH[:300], "merged": TRUTH[:300] // 2}
    dense, held = (
        cg.compare(each, candidates, scores=[]).table["rating"] for each in (X, sparse.csr_array(X))
    )
    assert held.tolist() == pytest.approx(dense.tolist())


@pytest.mark.parametrize("count", [6, 9, 17])
def test_leiden_reaches_a_count_that_its_grid_of_resolutions_skips(count):
    X, limits = load_digits().data[:400], {"min_clusters": count, "max_clusters": count}
    found = cg.search(naive.distances(X), metric="precomputed", methods="leiden", scores=[], **limits)
    assert found.best.n_clusters == count
