import numpy as np
import pytest
from samples import blobs, notes_of
from sklearn.metrics import adjusted_mutual_info_score

import clustergauge as cg
from clustergauge.data.labels.codes import encode
from clustergauge.judge.explain.batches import check_batches

X, LABELS = blobs(600, 2, 6, spread=0.3)


def checked(batch, labels=LABELS):
    sites = encode(batch, allow_missing=True)
    return check_batches(sites, "site", encode(labels).partition("exclude"), sites.counts >= 5)


def test_a_planted_effect_is_found_for_the_whole_and_comes_first():
    batch = np.where(LABELS < 2, "lab A", "lab B")
    best = cg.compare(X, {"six": LABELS, "three": LABELS // 2}, batch=batch, scores=[]).best
    assert best.to_dict()["batch"] == {"name": "batch", "n_batches": 2, "strength": 1, "follows": True}
    assert best.clusters["follows_batch"].all() and best.actions[0].code == "check_batch"
    assert (
        "Cluster 0 has 100% of its rows from batch lab A, against 33%"
        in notes_of(best, "findings")["follows_batch"]
    )


def test_one_cluster_from_a_small_batch_is_named_alone(rng):
    batch = rng.choice(3, 600, p=[0.8, 0.15, 0.05]).astype(float)
    batch[(LABELS == 4) & (rng.random(600) < 0.85)], batch[:9] = 2, np.nan
    found = checked(batch)
    assert found.columns["follows_batch"].tolist() == [False] * 4 + [True, False]
    assert found.columns["main_batch"].tolist() == [0, 0, 0, 0, 2, 0]
    assert found.record["strength"] == pytest.approx(
        adjusted_mutual_info_score(batch[9:], LABELS[9:], average_method="min")
    )


def test_a_cluster_from_a_few_of_many_batches_follows_and_one_that_lacks_a_few_does_not(rng):
    batch = np.select(
        [LABELS == 0, LABELS == 1],
        [rng.integers(3, size=600), rng.integers(2, 12, 600)],
        rng.integers(12, size=600),
    )
    assert checked(batch).columns["follows_batch"].tolist() == [True] + [False] * 5


@pytest.mark.parametrize("shares", [[1, 1], [95, 5], [598, 2], [80, 15, 4, 1], [1] * 150])
def test_a_shuffled_batch_is_not_found_whatever_its_sizes(shares, rng):
    sizes = np.where(np.arange(600) < 560, LABELS, 6 + np.arange(600) % 10)  # with ten tiny clusters
    batches = (rng.choice(len(shares), 600, p=np.divide(shares, sum(shares))) for _ in range(40))
    assert sum(bool(checked(batch, sizes).findings) for batch in batches) <= 1


def test_the_summary_says_when_the_batch_is_harmless_or_cannot_be_checked(rng):
    assert "do not follow 'batch'" in repr(cg.evaluate(X, LABELS, batch=rng.integers(2, size=600), scores=[]))
    assert "cannot be checked" in repr(cg.evaluate(X, LABELS, batch=["one"] * 600, scores=[]))
    assert checked(np.arange(600)).record["strength"] is None
