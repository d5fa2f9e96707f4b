"""Duplicate rows count once, and a blank row is no other row's neighbour."""

import naive
import numpy as np
import pandas as pd
import pytest
from hard_use import answers, codes, embeddings, far_blobs, reloaded
from samples import model_of, notes_of
from sklearn.cluster import KMeans

import clustergauge as cg


def test_a_fix_a_few_metres_from_an_often_visited_address_gets_its_cluster():
    """Sixty addresses with 25 visits each; later fixes lie some 5 m from them, and eps is 5 km."""
    rng = np.random.default_rng(0)
    towns = np.array([[48.14, 11.58], [50.11, 8.68], [52.52, 13.40]])
    addresses = towns[np.arange(60) % 3] + rng.normal(0, 0.015, (60, 2))
    visits = pd.DataFrame(np.repeat(addresses, 25, axis=0), columns=["lat", "lon"])
    first = cg.evaluate(visits, cg.DBSCAN("5km"), lat="lat", lon="lon")
    assert (first.n_clusters, first.n_noise) == (3, 0)
    picked = rng.integers(len(visits), size=200)
    later = reloaded(first).assign(visits.iloc[picked] + rng.normal(0, 5e-5, (200, 2)))
    right = np.mean(np.asarray(later.labels) == np.asarray(first.labels)[picked])
    assert right >= 0.95, f"{right:.0%} got their town, and {later.novel['share']:.0%} are novel"


def test_copies_that_differ_by_rounding_do_not_make_every_topic_split():
    """Each text was embedded four times, with differences of 1e-7; exact copies leave all topics sound."""
    rows, labels = (np.repeat(each, 4, axis=0) for each in embeddings(200, 0))
    assert cg.evaluate(rows, labels, metric="cosine").status_counts["sound"] == 4
    perturbed = (rows + 1e-7 * np.random.default_rng(1).normal(size=rows.shape)).astype(np.float32)
    result = cg.evaluate(perturbed, labels, metric="cosine")
    assert (result.verdict, result.status_counts["split"]) == ("clear", 0)


def test_copies_that_differ_by_rounding_do_not_make_every_later_row_novel():
    """Fresh texts on the same four topics are given to a model whose texts were each embedded four times."""
    rows, labels = (np.repeat(each, 4, axis=0) for each in embeddings(200, 0))
    perturbed = (rows + 1e-7 * np.random.default_rng(1).normal(size=rows.shape)).astype(np.float32)
    fresh, topics = embeddings(300, 2)
    later = reloaded(cg.evaluate(perturbed, labels, metric="cosine")).assign(fresh)
    right = np.mean(np.asarray(later.labels) == topics)
    assert right >= 0.9, f"{right:.0%} got their topic, and {later.novel['share']:.0%} are novel"


def test_a_few_zero_embeddings_do_not_make_the_whole_batch_a_new_group():
    """Ten failed embeddings among 500 ordinary ones are a group of ten at most, not of 500."""

    def embeddings(n_rows, seed):
        rows, labels = far_blobs(n_rows, 384, seed, k=10, apart=0.5)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True), labels

    model, later = model_of(*embeddings(2000, 0)), embeddings(500, 1)[0]
    assert not model.assign(later).drifted
    later[:10] = 0
    result = model.assign(later)
    assert result.points["new_group"].iloc[10:].count() <= 25
    assert "mostly_new" not in codes(result.findings)


def test_a_few_nearly_empty_rows_do_not_merge_sound_clusters_under_gower():
    """Fifteen of 600 customers of whom only the region is known leave the four kinds sound."""
    table, kinds = cg.datasets.make_customers(600, rng=0)
    table = table.drop(columns=["customer_id", "joined"]).astype({"orders": float, "newsletter": object})
    options = {"metric": "gower", "scores": ["silhouette"]}
    assert set(cg.evaluate(table, kinds, **options).clusters["status"]) == {"sound"}
    table.loc[:14, table.columns != "region"] = np.nan
    assert set(cg.evaluate(table, kinds, **options).clusters["status"]) == {"sound"}


def test_a_few_nearly_empty_rows_do_not_hide_misfiled_rows_under_gower():
    """Wrong labels on whole rows are still found when 5% of the other rows hold only a region."""
    table, kinds = cg.datasets.make_customers(600, rng=0)
    table = table.drop(columns=["customer_id", "joined"]).astype({"orders": float, "newsletter": object})
    labels, wrong = np.unique(kinds, return_inverse=True)[1], np.arange(300, 600, 10)
    labels[wrong] = (labels[wrong] + 1) % 4

    def found():
        result = cg.evaluate(table, labels, metric="gower", scores=["silhouette"])
        return int(result.points["misfiled"].iloc[wrong].sum())

    assert found() >= 20
    table.loc[:29, table.columns != "region"] = np.nan
    assert found() >= 15


def test_a_wrong_label_is_misfiled_though_its_row_is_there_three_times():
    """Copies of a row deep inside another cluster must not vote for each other."""
    rows, labels = far_blobs(900, 5, 0, k=3)
    labels[0] = (labels[0] + 1) % 3
    assert cg.evaluate(rows, labels, scores=["silhouette"]).points["misfiled"].iloc[0]
    order = np.r_[np.arange(900), 0, 0]
    assert cg.evaluate(rows[order], labels[order], scores=["silhouette"]).points["misfiled"].iloc[0]


@pytest.mark.parametrize("kind", ["embeddings", "float16", "lanes", "customers", "one mass", "distances"])
def test_repeating_every_row_changes_no_status_and_no_misfiled_row(kind):
    options = {"customers": {"metric": "gower"}, "distances": {"metric": "precomputed"}}.get(kind, {})
    rows, labels = embeddings(120, 0)
    if kind in ("lanes", "customers"):
        rows, labels = getattr(cg.datasets, f"make_{kind}")(160, rng=0)
    elif kind == "one mass":
        labels = KMeans(3, random_state=0).fit_predict(rows := np.random.default_rng(0).normal(size=(120, 3)))
    labels[:3] = np.roll(labels[:3], 1)
    order = np.random.default_rng(0).permutation(np.repeat(np.arange(len(labels)), 16))
    again = rows.iloc[order] if kind == "customers" else rows[order]
    if kind == "distances":
        rows, again = naive.distances(rows), naive.distances(again)
    elif kind != "customers":
        again = again * (
            1 + np.random.default_rng(1).normal(0, 3e-4 if kind == "float16" else 3e-8, again.shape)
        )
    once, often = (
        cg.evaluate(rows, labels, scores=[], **options),
        cg.evaluate(again, labels[order], scores=[], **options),
    )
    is_judged = once.clusters["size"] >= 10
    assert (often.verdict, often.clusters["status"][is_judged].tolist()) == (
        once.verdict,
        once.clusters["status"][is_judged].tolist(),
    )
    assert np.array_equal(often.points["misfiled"], once.points["misfiled"].to_numpy()[order])


def test_one_copy_with_another_label_is_misfiled_alone():
    rows, labels = (np.repeat(each, 16, axis=0) for each in far_blobs(120, 5, 0, apart=12))
    labels[::160] = (labels[::160] + 1) % 4
    assert np.flatnonzero(cg.evaluate(rows, labels, scores=[]).points["misfiled"]).tolist() == list(
        range(0, 1920, 160)
    )


def test_addresses_that_are_each_a_cluster_are_sound_and_claim_only_their_surroundings():
    homes, labels = np.random.default_rng(0).uniform(0, 100, (40, 2)), np.repeat(np.arange(40), 25)
    result = cg.evaluate(homes[labels], labels, scores=[])
    assert (result.verdict, result.status_counts["sound"], result.points["misfiled"].sum()) == (
        "clear",
        40,
        0,
    )
    model = reloaded(result)
    assert np.array_equal(model.assign(homes + 0.01).labels, np.arange(40))
    assert model.assign(np.random.default_rng(1).uniform(0, 100, (200, 2))).novel["share"] > 0.8
    assert not model.assign(homes[labels]).drifted


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_zero_vectors_among_the_first_rows_mislead_no_other(metric):
    rows, labels = embeddings(400, 0, width=128, spread=2)
    rows[:40] = 0
    result = cg.evaluate(rows, labels, metric=metric, scores=[])
    assert result.status_counts["sound"] == 4 and not result.points["misfiled"].any()
    assert result.points["confidence"][:40].isna().all() and "40 rows" in notes_of(result)["blank_rows"]
    later, topics = embeddings(200, 1, width=128, spread=2)
    assert np.mean(reloaded(result).assign(later).labels == topics) > 0.95


@pytest.fixture(scope="module")
def topics():
    return model_of(*embeddings(800, 0), metric="cosine")


@pytest.mark.parametrize("jitter", [0, 1e-7])
@pytest.mark.parametrize("counts", [np.full(300, 8), np.r_[200, np.ones(299, int)], 300 // np.arange(1, 301)])
def test_repeats_in_a_batch_are_no_drift(counts, jitter, topics):
    later = np.repeat(embeddings(300, 1)[0], counts, axis=0)
    found = topics.assign(later + jitter * np.random.default_rng(0).normal(size=later.shape))
    assert not found.drifted and not found.findings and found.n_rows == counts.sum()


def test_repeats_hide_no_drift_and_many_failed_embeddings_are_drift(topics):
    later, labels = embeddings(600, 1)
    fallen = np.repeat(later[(labels > 0) | (np.arange(600) % 4 == 0)], 5, axis=0)
    assert codes(topics.assign(fallen).findings) == ["share_changed"]
    later[:150] = 0
    assert codes(topics.assign(later).findings) == ["more_novel"]
    assert codes(topics.assign(np.repeat(later[-5:], 40, axis=0)).findings) == ["few_rows"]


def test_short_answers_count_each_time_but_one_that_floods_a_batch_does_not():
    model, (later, kinds) = model_of(*answers(600, 0)), answers(600, 1)
    assert not model.assign(later.iloc[np.r_[:600, [3] * 100]]).drifted
    assert not model.assign(later.iloc[np.repeat(np.arange(200), 9)]).drifted
    assert model.assign(later[(kinds > 0) | (np.arange(600) % 4 == 0)]).clusters["share_changed"][0]
